// Walks the files that make a model: one GGUF file, or settings, a tokenizer and safetensors.
#include "hub/needs.h"

#include <string.h>

#include "base/json.h"
#include "base/sizes.h"
#include "format/gguf_split.h"
#include "hub/tags.h"

static const char CONFIG[] = "config.json";
static const char WEIGHTS[] = "model.safetensors";
static const char INDEX[] = "model.safetensors.index.json";
static const char ADAPTER_CONFIG[] = "adapter_config.json";
static const char ADAPTER_WEIGHTS[] = "adapter_model.safetensors";
static const char TOKENIZER[] = "tokenizer.json";
static const char VOCABULARY[] = "vocab.json";
static const char MERGES[] = "merges.txt";
static const char ADDED_TOKENS[] = "added_tokens.json";

// Each is taken if the repository has it.
static const char *const SETTINGS[] = {CONFIG,
                                       "generation_config.json",
                                       "tokenizer_config.json",
                                       "special_tokens_map.json",
                                       "chat_template.jinja",
                                       "additional_chat_templates/tool_use.jinja"};

static bool has(const needs *self, const char *name) {
    return listing_find(self->files, name) != NULL;
}

static tl_status obtain(location *path, const needs *self, const char *name, tl_error *error) {
    const listed_file *file = listing_find(self->files, name);
    if (!file) {
        return FAIL(error, TL_ERR_IO, "%.*s is missing", LONGEST_PATH, name);
    }
    return self->obtain(path, self->user, file, error);
}

static tl_status obtain_mapped_shards(const needs *self, json_t *map, tl_error *error) {
    if (json_object_size(map) == 0) {
        return FAIL(error, TL_ERR_FORMAT, "%s: \"weight_map\" names no file", INDEX);
    }
    const char *previous = NULL;
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (map, name, value) {
        const char *shard = json_string_value(value);
        if (!shard) {
            return FAIL(error, TL_ERR_FORMAT, "%s: %s has no file name", INDEX, name);
        }
        if (!previous || strcmp(shard, previous) != 0) {
            location path;
            TRY(obtain(&path, self, shard, error));
        }
        previous = shard;
    }
    return TL_OK;
}

static tl_status obtain_weights(const needs *self, tl_error *error) {
    location path;
    if (has(self, WEIGHTS)) {
        return obtain(&path, self, WEIGHTS, error);
    }
    json_t *index = NULL;
    TRY(obtain(&path, self, INDEX, error));
    TRY(json_read_object(&index, path.text, error));
    const tl_status status =
        obtain_mapped_shards(self, json_object_get(index, "weight_map"), error);
    json_decref(index);
    return status;
}

static tl_status obtain_folder(const needs *self, tl_error *error) {
    location path;
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        if (has(self, SETTINGS[i])) {
            TRY(obtain(&path, self, SETTINGS[i], error));
        }
    }
    if (has(self, TOKENIZER)) {
        TRY(obtain(&path, self, TOKENIZER, error));
    } else {
        TRY(obtain(&path, self, VOCABULARY, error));
        TRY(obtain(&path, self, MERGES, error));
        TRY(has(self, ADDED_TOKENS) ? obtain(&path, self, ADDED_TOKENS, error) : TL_OK);
    }
    return self->skip_weights ? TL_OK : obtain_weights(self, error);
}

// What keeps the files from being a model folder, or NULL.
static const char *folder_lacks(const needs *self) {
    if (!self->skip_weights && !has(self, WEIGHTS) && !has(self, INDEX)) {
        return "there is no model.safetensors, nor a GGUF file";
    }
    if (!self->skip_weights && !has(self, CONFIG)) {
        return "there is no config.json";
    }
    if (!has(self, TOKENIZER) && !(has(self, VOCABULARY) && has(self, MERGES))) {
        return "there is no tokenizer.json, nor vocab.json with merges.txt";
    }
    return NULL;
}

static tl_status obtain_adapter(const needs *self, tl_error *error) {
    if (self->tag) {
        return FAIL(error, TL_ERR_ARGUMENT, "an adapter has no tags");
    }
    if (!has(self, ADAPTER_CONFIG) || !has(self, ADAPTER_WEIGHTS)) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "there is no %s with %s", ADAPTER_CONFIG,
                    ADAPTER_WEIGHTS);
    }
    location path;
    TRY(obtain(&path, self, ADAPTER_CONFIG, error));
    return obtain(&path, self, ADAPTER_WEIGHTS, error);
}

tl_status needs_meet(const char **gguf, const needs *self, tl_error *error) {
    *gguf = NULL;
    const char *lack = folder_lacks(self);
    const bool only_adapter =
        lack && !self->skip_weights && has(self, ADAPTER_WEIGHTS) && !tags_any_model(self->files);
    if (self->adapter || only_adapter) {
        return obtain_adapter(self, error);
    }
    if (!self->tag && !lack) {
        return obtain_folder(self, error);
    }
    if (!self->tag && !tags_any_model(self->files)) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "%s", lack);
    }
    const listed_file *file = NULL;
    location path;
    TRY(tags_pick(&file, self->files, self->tag, error));
    *gguf = file->path;
    TRY(self->obtain(&path, self->user, file, error));
    location name = location_of("%s", file->path);
    for (int number = 2; !self->skip_weights && number <= gguf_part_of(file->path).count;
         number++) {
        gguf_rename_part(name.text, number);
        TRY(obtain(&path, self, name.text, error));
    }
    return TL_OK;
}

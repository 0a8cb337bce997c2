// Opens a Hugging Face folder or a GGUF file, and says what else a path turned out to be.
#include "model/source.h"

#include <stdlib.h>

#include "base/file.h"

typedef enum folder_file {
    CONFIG,
    GENERATION_CONFIG,
    WEIGHTS,
    WEIGHTS_INDEX,
    PICKLE,
    PICKLE_INDEX,
    ADAPTER,
    FOLDER_FILE_COUNT,
} folder_file;

static const char *const FILE_NAMES[FOLDER_FILE_COUNT] = {
    [CONFIG] = "config.json",          [GENERATION_CONFIG] = "generation_config.json",
    [WEIGHTS] = "model.safetensors",   [WEIGHTS_INDEX] = "model.safetensors.index.json",
    [PICKLE] = "pytorch_model.bin",    [PICKLE_INDEX] = "pytorch_model.bin.index.json",
    [ADAPTER] = "adapter_config.json",
};

// Leaves NULL for the files that the folder lacks.
static tl_status find_files(model_source *self, const char **paths, tl_error *error) {
    for (int i = 0; i < FOLDER_FILE_COUNT; i++) {
        char *path = path_join(self->path, FILE_NAMES[i]);
        const char *kept = path ? arena_copy(&self->memory, path, strlen(path)) : NULL;
        free(path);
        if (!kept) {
            return FAIL_MEMORY(error);
        }
        paths[i] = path_kind_of(kept) == PATH_MISSING ? NULL : kept;
    }
    return TL_OK;
}

static tl_status open_weights(model_source *self, const char *const *paths, tl_error *error) {
    if (paths[WEIGHTS]) {
        return safetensors_open(&self->shards, paths[WEIGHTS], error);
    }
    if (paths[WEIGHTS_INDEX]) {
        return safetensors_open_index(&self->shards, paths[WEIGHTS_INDEX], self->path, error);
    }
    if (paths[PICKLE] || paths[PICKLE_INDEX]) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "%s: pytorch_model.bin is not supported; load the model in transformers and "
                    "call save_pretrained to get model.safetensors",
                    self->path);
    }
    return FAIL(error, TL_ERR_IO,
                "%s: no weights: expected model.safetensors or model.safetensors.index.json",
                self->path);
}

static tl_status open_folder(model_source *self, tl_error *error) {
    self->format = SOURCE_FOLDER;
    self->tensors = &self->shards.tensors;
    const char *paths[FOLDER_FILE_COUNT];
    TRY(find_files(self, paths, error));
    self->has_adapter = paths[ADAPTER] != NULL;
    if (self->has_adapter && !paths[WEIGHTS] && !paths[WEIGHTS_INDEX]) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "%s: this is an adapter, not a whole model; give its base model, and this as "
                    "the option lora",
                    self->path);
    }
    if (!paths[CONFIG]) {
        return FAIL(error, TL_ERR_IO,
                    "%s: no config.json in this folder; give a Hugging Face model folder, or the "
                    "path of a GGUF file itself",
                    self->path);
    }
    self->config.path = paths[CONFIG];
    TRY(json_read_object(&self->config.values, self->config.path, error));
    if (paths[GENERATION_CONFIG]) {
        self->generation.path = paths[GENERATION_CONFIG];
        TRY(json_read_object(&self->generation.values, self->generation.path, error));
    }
    return open_weights(self, paths, error);
}

static tl_status open_file(model_source *self, tl_error *error) {
    self->format = SOURCE_GGUF;
    self->tensors = &self->split.tensors;
    const tl_status status = gguf_open(&self->gguf, self->path, error);
    if (status == TL_ERR_FORMAT && (path_has_extension(self->path, ".safetensors") ||
                                    path_has_extension(self->path, ".json"))) {
        return FAIL(error, TL_ERR_FORMAT,
                    "%s: this is only part of a model; give the folder that holds config.json and "
                    "model.safetensors",
                    self->path);
    }
    TRY(status);
    TRY(gguf_split_open(&self->split, &self->gguf, error));
    if (self->tensors->count == 0) {
        return FAIL(error, TL_ERR_FORMAT,
                    "%s: holds no weights; a vocabulary-only GGUF file serves only as a tokenizer",
                    self->path);
    }
    self->config.path = self->path;
    return metadata_from_gguf(&self->config.values, &self->gguf, error);
}

tl_status source_open(model_source *out, const char *path, tl_error *error) {
    *out = (model_source){.path = path, .config.prefix = "", .generation.prefix = ""};
    TRY(path_kind_of(path) == PATH_FOLDER ? open_folder(out, error) : open_file(out, error));
    if (!out->generation.values) {
        out->generation = out->config;
        json_incref(out->generation.values);
    }
    return TL_OK;
}

void source_close(model_source *self) {
    json_decref(self->config.values);
    json_decref(self->generation.values);
    gguf_split_close(&self->split);
    gguf_close(&self->gguf);
    safetensors_close(&self->shards);
    arena_free(&self->memory);
}

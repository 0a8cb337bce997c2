// Writes a Hugging Face folder: the other files of the input if that is one too, or else files made
// from its GGUF keys.
#include <stdlib.h>

#include "base/json_checked.h"
#include "base/sizes.h"
#include "format/safetensors_writer.h"
#include "model/convert/conversion.h"

enum { SHORT_DIGITS = 15, EXACT_DIGITS = 17 };

typedef struct folder_writer {
    conversion *job;
    const char *folder;  // where the files go until all are there
    json_t *config;
} folder_writer;

static tl_status write_file(const folder_writer *self, const char *name, const void *bytes,
                            size_t size) {
    char *path = path_join(self->folder, name);
    const tl_status status =
        path ? disk_write(path, bytes, size, self->job->error) : FAIL_MEMORY(self->job->error);
    free(path);
    return status;
}

static tl_status write_json(const folder_writer *self, const char *name, const json_t *root) {
    const bool copied = self->job->plan.source.format == SOURCE_FOLDER;
    const size_t flags = JSON_INDENT(2) | JSON_REAL_PRECISION(copied ? EXACT_DIGITS : SHORT_DIGITS);
    char *text = json_text(root, flags);
    if (!text) {
        return FAIL_MEMORY(self->job->error);
    }
    const size_t size = strlen(text);
    text[size] = '\n';
    const tl_status status = write_file(self, name, text, size + 1);
    free(text);
    return status;
}

// Takes `root` over, and fails if it is NULL.
static tl_status write_new_json(const folder_writer *self, const char *name, json_t *root) {
    const tl_status status = write_json(self, name, root);
    json_decref(root);
    return status;
}

static bool goes_with_a_model(const char *name) {
    static const char *const starts[] = {
        "generation_config.json",
        "tokenizer.",
        "tokenizer_config.json",
        "special_tokens_map.json",
        "added_tokens.json",
        "vocab.",
        "merges.txt",
        "chat_template.",
        "additional_chat_templates/",
        "LICENSE",
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (strncmp(name, starts[i], strlen(starts[i])) == 0) {
            return true;
        }
    }
    return false;
}

static tl_status copy_file(void *user, const char *name, tl_error *error) {
    const folder_writer *self = user;
    if (!goes_with_a_model(name)) {
        return TL_OK;
    }
    char *path = path_join(self->job->plan.source.path, name);
    mapped_file file = {0};
    tl_status status = path ? file_map(&file, path, error) : FAIL_MEMORY(error);
    if (status == TL_OK) {
        status = write_file(self, name, file.data, file.size);
    }
    file_unmap(&file);
    free(path);
    return status;
}

// Adds the fields of `more`, which it takes over, to `root`. Gives NULL if either is.
static json_t *joined(json_t *root, json_t *more) {
    if (json_object_update_new(root, more) != 0) {
        json_decref(root);
        return NULL;
    }
    return root;
}

static json_t *token_ids(const generation_settings *settings) {
    json_t *ends = json_array();
    for (size_t i = 0; ends && i < settings->end_token_count; i++) {
        if (json_array_append_new(ends, json_integer(settings->end_tokens[i])) != 0) {
            json_decref(ends);
            return NULL;
        }
    }
    json_t *end = settings->end_token_count == 1 ? json_array_get(ends, 0) : ends;
    json_t *ids =
        json_pack("{so sO}", "bos_token_id",
                  settings->start_token >= 0 ? json_integer(settings->start_token) : json_null(),
                  "eos_token_id", settings->end_token_count > 0 ? end : json_null());
    json_decref(ends);
    return ids;
}

static json_t *generation_config(const generation_settings *settings) {
    json_t *root = joined(token_ids(settings),
                          json_pack("{sf}", "repetition_penalty", settings->repetition_penalty));
    if (settings->temperature == 0) {
        return root;
    }
    return joined(root, json_pack("{sb sf si sf sf}", "do_sample", true, "temperature",
                                  settings->temperature, "top_k", settings->top_k, "top_p",
                                  settings->top_p, "min_p", settings->min_p));
}

static tl_status write_tokenizer(const folder_writer *self, const tl_model *model) {
    char *path = path_join(self->folder, "tokenizer.json");
    const tl_status status =
        path ? tl_tokenizer_export(NULL, model->tokenizer, path, self->job->error)
             : FAIL_MEMORY(self->job->error);
    free(path);
    TRY(status);
    json_t *root = json_pack("{ss s[ss] sb}", "tokenizer_class", "PreTrainedTokenizerFast",
                             "model_input_names", "input_ids", "attention_mask",
                             "clean_up_tokenization_spaces", false);
    return write_new_json(self, "tokenizer_config.json",
                          joined(root, json_incref(model->chat.special_tokens)));
}

static tl_status write_text(const folder_writer *self) {
    const tl_model *model = self->job->plan.model;
    TRY(write_new_json(self, "generation_config.json", generation_config(&model->generation)));
    for (chat_variant_name which = 0; which < VARIANT_COUNT; which++) {
        const chat_variant *variant = &model->chat.variants[which];
        if (variant->source) {
            TRY(write_file(self, chat_variant_file(which), variant->source, variant->source_size));
        }
    }
    return model->tokenizer ? write_tokenizer(self, model) : TL_OK;
}

static tl_status fill_folder(void *user, const char *folder, tl_error *error) {
    folder_writer *self = user;
    const model_source *source = &self->job->plan.source;
    self->folder = folder;
    TRY(write_json(self, "config.json", self->config));
    TRY(source->format == SOURCE_FOLDER ? disk_walk(source->path, copy_file, self, error)
                                        : write_text(self));
    char *path = path_join(folder, "model.safetensors");
    const tl_status status =
        path ? disk_fill(path, conversion_stream, self->job, error) : FAIL_MEMORY(error);
    free(path);
    return status;
}

// A wrapped model keeps the token ids that stand around its own settings.
static json_t *copied_config(const model_plan *plan) {
    const wrapper *outer = plan->config.wrapper;
    if (!outer) {
        return json_deep_copy(plan->source.config.values);
    }
    const architecture *row = plan->config.architecture;
    json_t *root = json_deep_copy(metadata_get(&plan->source.config, outer->settings));
    root = joined(
        root, json_pack("{ss s[s]}", "model_type", row->name, "architectures", row->class_name));
    return joined(root, token_ids(&plan->model->generation));
}

static tl_status make_config(folder_writer *self) {
    static const char *const types[] = {
        [BLOCK_F32] = "float32", [BLOCK_F16] = "float16", [BLOCK_BF16] = "bfloat16"};
    conversion *job = self->job;
    const tl_model *model = job->plan.model;
    if (job->plan.source.format == SOURCE_FOLDER) {
        self->config = copied_config(&job->plan);
    } else {
        TRY(conversion_read_text(job));
        self->config = token_ids(&model->generation);
        TRY(conversion_set_config(job, self->config));
    }
    if (job->untied) {
        self->config = joined(self->config, json_pack("{sb}", "tie_word_embeddings", false));
    }
    // The key has a new name from transformers 4.56 on.
    const char *type = types[model->layers[0].query.weight.type];
    self->config = joined(self->config, json_pack("{ss ss}", "torch_dtype", type, "dtype", type));
    return self->config ? TL_OK : FAIL_MEMORY(job->error);
}

tl_status conversion_write_folder(conversion *self) {
    TRY(safetensors_header(&self->header, &self->tensors, self->error));
    folder_writer writer = {.job = self};
    tl_status status = make_config(&writer);
    if (status == TL_OK) {
        status = disk_fill_folder(self->path, fill_folder, &writer, self->error);
    }
    json_decref(writer.config);
    return status;
}

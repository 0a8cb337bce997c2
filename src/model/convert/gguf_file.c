// Writes a GGUF file: the keys of the input if that is one too, or else those made from its folder.
#include "base/sizes.h"
#include "model/convert/conversion.h"
#include "model/text.h"
#include "tokenizer/encode.h"
#include "tokenizer/to_gguf.h"

enum { QUANTIZATION_VERSION = 2, MIXED_FILE_TYPE = 15 };

static const char FILE_TYPE_KEY[] = "general.file_type";

// The numbers that llama.cpp gives files of mostly one type.
static int file_type_of(const conversion *self) {
    static const int numbers[BLOCK_TYPE_COUNT] = {
        [BLOCK_F32] = 0,  [BLOCK_F16] = 1,  [BLOCK_Q4_0] = 2,  [BLOCK_Q4_1] = 3,  [BLOCK_Q8_0] = 7,
        [BLOCK_Q5_0] = 8, [BLOCK_Q5_1] = 9, [BLOCK_Q4_K] = 14, [BLOCK_Q6_K] = 18, [BLOCK_BF16] = 32,
    };
    return self->settings.rule == WEIGHTS_MIXED
               ? MIXED_FILE_TYPE
               : numbers[self->plan.model->layers[0].query.weight.type];
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// All but those that say how the input's tensors were stored.
static void copy_keys(const conversion *self, gguf_writer *keys) {
    const gguf_file *file = &self->plan.source.gguf;
    const bool retyped = self->settings.rule != WEIGHTS_STORED;
    for (size_t i = 0; i < file->entry_count; i++) {
        const char *key = file->entries[i].key;
        const bool names_types = strcmp(key, FILE_TYPE_KEY) == 0 || starts_with(key, "quantize.") ||
                                 strcmp(key, "general.quantization_version") == 0;
        if (!starts_with(key, "split.") && strcmp(key, "general.alignment") != 0 &&
            !(retyped && names_types)) {
            gguf_put_copy(keys, &file->entries[i]);
        }
    }
}

static void put_sampling(const generation_settings *settings, gguf_writer *keys) {
    if (settings->temperature > 0) {
        gguf_put_float(keys, "general.sampling.temp", settings->temperature);
        gguf_put_integer(keys, "general.sampling.top_k", GGUF_TYPE_INT32, settings->top_k);
        gguf_put_float(keys, "general.sampling.top_p", settings->top_p);
        gguf_put_float(keys, "general.sampling.min_p", settings->min_p);
    }
    if (settings->repetition_penalty != 1) {
        gguf_put_float(keys, "general.sampling.penalty_repeat", settings->repetition_penalty);
    }
}

// The token that templates know by `variable`, or else `otherwise`.
static tl_token named_token(const tl_model *model, const char *variable, tl_token otherwise) {
    const json_t *spelling = json_object_get(model->chat.special_tokens, variable);
    tl_token token = 0;
    const bool found = model->tokenizer && json_is_string(spelling) &&
                       tokenizer_find(&token, model->tokenizer, json_string_value(spelling),
                                      json_string_length(spelling));
    return found && token < model->shape.vocabulary_size ? token : otherwise;
}

static void put_token(gguf_writer *keys, const char *key, tl_token token) {
    if (token >= 0) {
        gguf_put_integer(keys, key, GGUF_TYPE_UINT32, token);
    }
}

// There are two keys beside that of EOS. Tokens that readers know by their spelling can do without.
static tl_status put_other_end_tokens(const conversion *self, gguf_writer *keys, tl_token end) {
    static const char *const names[] = {"tokenizer.ggml.eot_token_id",
                                        "tokenizer.ggml.eom_token_id"};
    const tl_model *model = self->plan.model;
    size_t used = 0;
    for (int known = 0; known <= 1; known++) {
        for (size_t i = 0; i < model->generation.end_token_count; i++) {
            const tl_token token = model->generation.end_tokens[i];
            if (token == end || model_ends_by_spelling(model, token) != known) {
                continue;
            }
            if (used < COUNT_OF(names)) {
                put_token(keys, names[used++], token);
            } else if (!known) {
                return FAIL_CANNOT_HOLD(
                    self, "GGUF holds three end tokens, and has no room for eos_token_id %d",
                    token);
            }
        }
    }
    return TL_OK;
}

static tl_status put_special_tokens(const conversion *self, gguf_writer *keys,
                                    const gguf_vocabulary *around) {
    const tl_model *model = self->plan.model;
    const generation_settings *settings = &model->generation;
    const tl_token first_end = settings->end_token_count > 0 ? settings->end_tokens[0] : -1;
    const tl_token start = named_token(model, "bos_token", settings->start_token);
    const tl_token end =
        around->suffix >= 0 ? around->suffix : named_token(model, "eos_token", first_end);
    put_token(keys, chat_token_key("bos_token"), around->prefix >= 0 ? around->prefix : start);
    put_token(keys, chat_token_key("eos_token"), end);
    const char *variable = NULL;
    const json_t *spelling = NULL;
    json_object_foreach (model->chat.special_tokens, variable, spelling) {
        if (chat_token_key(variable) && strcmp(variable, "bos_token") != 0 &&
            strcmp(variable, "eos_token") != 0) {
            put_token(keys, chat_token_key(variable), named_token(model, variable, -1));
        }
    }
    return put_other_end_tokens(self, keys, end);
}

static tl_status put_text(conversion *self, gguf_writer *keys) {
    const tl_model *model = self->plan.model;
    gguf_vocabulary around = {.prefix = -1, .suffix = -1};
    TRY(conversion_read_text(self));
    if (!model->tokenizer) {
        gguf_put_string(keys, "tokenizer.ggml.model", "none");
    } else {
        const tl_status status = tokenizer_to_gguf(
            &around, keys, model->tokenizer, (size_t)model->shape.vocabulary_size, self->error);
        if (status != TL_OK) {
            error_prefix(self->error, "%s: the tokenizer", self->plan.source.path);
            return status;
        }
    }
    if (around.note) {
        conversion_note(self, around.note);
    }
    for (chat_variant_name which = 0; which < VARIANT_COUNT; which++) {
        const chat_variant *variant = &model->chat.variants[which];
        if (variant->source) {
            gguf_put_bytes(keys, chat_variant_key(which),
                           (gguf_string){variant->source, variant->source_size});
        }
    }
    return put_special_tokens(self, keys, &around);
}

static tl_status put_keys(conversion *self, gguf_writer *keys) {
    const bool from_gguf = self->plan.source.format == SOURCE_GGUF;
    if (from_gguf) {
        copy_keys(self, keys);
    } else {
        gguf_put_string(keys, "general.architecture", self->plan.config.architecture->gguf_name);
        gguf_put_string(keys, "general.type", "model");
        put_sampling(&self->plan.model->generation, keys);
        TRY(conversion_put_settings(self, keys));
        TRY(put_text(self, keys));
    }
    if (!from_gguf || self->settings.rule != WEIGHTS_STORED) {
        gguf_put_integer(keys, FILE_TYPE_KEY, GGUF_TYPE_UINT32, file_type_of(self));
        gguf_put_integer(keys, "general.quantization_version", GGUF_TYPE_UINT32,
                         QUANTIZATION_VERSION);
    }
    return gguf_finish(&self->header, keys, &self->tensors, self->error);
}

tl_status conversion_write_gguf(conversion *self) {
    gguf_writer keys = {.prefix = ""};
    const tl_status status = put_keys(self, &keys);
    buffer_free(&keys.entries);
    TRY(status);
    return disk_fill(self->path, conversion_stream, self, self->error);
}

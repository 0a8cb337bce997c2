// Reads sampling defaults and special tokens, and notes the settings that are not applied.
#include "model/generation.h"

#include <limits.h>
#include <math.h>

#include "base/sizes.h"

enum { MAX_END_TOKENS = 256, TRANSFORMERS_TOP_K = 50, MAX_FACTOR = 1000 };

typedef struct sampling_keys {
    const char *prefix;
    const char *temperature;
    const char *repetition_penalty;
    const char *start_token;
    const char *end_tokens[3];
} sampling_keys;

static const sampling_keys KEYS[SOURCE_FORMAT_COUNT] = {
    [SOURCE_FOLDER] = {"", "temperature", "repetition_penalty", "bos_token_id", {"eos_token_id"}},
    [SOURCE_GGUF] = {"general.sampling.",
                     "temp",
                     "penalty_repeat",
                     "tokenizer.ggml.bos_token_id",
                     {"tokenizer.ggml.eos_token_id", "tokenizer.ggml.eot_token_id",
                      "tokenizer.ggml.eom_token_id"}},
};

static const neutral_key UNAPPLIED[] = {
    // generation_config.json
    {"max_length", 20},
    {"max_new_tokens", NAN},
    {"max_time", NAN},
    {"min_length", 0},
    {"min_new_tokens", 0},
    {"stop_strings", NAN},
    {"num_beams", 1},
    {"num_return_sequences", 1},
    {"penalty_alpha", 0},
    {"dola_layers", NAN},
    {"guidance_scale", 1},
    {"typical_p", 1},
    {"epsilon_cutoff", 0},
    {"eta_cutoff", 0},
    {"frequency_penalty", 0},
    {"presence_penalty", 0},
    {"encoder_repetition_penalty", 1},
    {"exponential_decay_length_penalty", NAN},
    {"no_repeat_ngram_size", 0},
    {"bad_words_ids", NAN},
    {"force_words_ids", NAN},
    {"forced_bos_token_id", NAN},
    {"forced_eos_token_id", NAN},
    {"suppress_tokens", NAN},
    {"begin_suppress_tokens", NAN},
    {"sequence_bias", NAN},
    {"token_healing", 0},
    {"watermarking_config", NAN},
    // GGUF
    {"sequence", NAN},
    {"xtc_probability", 0},
    {"penalty_last_n", -1},
    {"mirostat", 0},
};

static tl_status add_note(tl_model *model, const metadata *keys, const char *key,
                          const char *remark, tl_error *error) {
    tl_error line;  // formatted as an error is, to be one clean line
    error_set(&line, TL_OK, "the model's generation setting %s %s", metadata_quote(keys, key).text,
              remark);
    const char *note = arena_copy(&model->memory, line.message, strlen(line.message));
    return note ? model_add_note(model, note, error) : FAIL_MEMORY(error);
}

static tl_status read_sampling(generation_settings *out, const metadata *keys, source_format format,
                               tl_error *error) {
    const sampling_keys *names = &KEYS[format];
    TRY(metadata_number(keys, names->repetition_penalty, 1.0 / MAX_FACTOR, MAX_FACTOR,
                        &out->repetition_penalty, error));
    bool samples = false;
    if (format == SOURCE_GGUF) {
        samples = metadata_get(keys, names->temperature) || metadata_get(keys, "top_k") ||
                  metadata_get(keys, "top_p") || metadata_get(keys, "min_p");
    } else {
        TRY(metadata_bool(keys, "do_sample", &samples, error));
        // A null, unlike an absent key, turns top-k off.
        out->top_k = samples && !json_object_get(keys->values, "top_k") ? TRANSFORMERS_TOP_K : 0;
    }
    if (!samples) {
        return TL_OK;
    }
    out->temperature = 1;
    TRY(metadata_number(keys, names->temperature, 0, MAX_FACTOR, &out->temperature, error));
    TRY(metadata_integer(keys, "top_k", -1, INT_MAX, &out->top_k, error));
    out->top_k = MAX(out->top_k, 0);
    TRY(metadata_number(keys, "top_p", 0, 1, &out->top_p, error));
    return metadata_number(keys, "min_p", 0, 1, &out->min_p, error);
}

tl_status generation_add_end_token(tl_model *model, tl_token token, const char *path,
                                   tl_error *error) {
    generation_settings *settings = &model->generation;
    if (model_ends_at(model, token)) {
        return TL_OK;
    }
    if (settings->end_token_count == MAX_END_TOKENS) {
        return FAIL(error, TL_ERR_LIMIT, "%s: more than %d end tokens", path, MAX_END_TOKENS);
    }
    settings->end_tokens[settings->end_token_count++] = token;
    return TL_OK;
}

// The key holds an id or a list of them. Writers use -1, signed or not, for "none".
static tl_status add_end_tokens(tl_model *model, const metadata *keys, const char *key,
                                tl_error *error) {
    const json_t *value = metadata_get(keys, key);
    const size_t listed = json_is_array(value) ? json_array_size(value) : value != NULL;
    bool beyond = false;
    for (size_t i = 0; i < listed; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        if (!json_is_integer(item)) {
            return FAIL(error, TL_ERR_FORMAT, "%s: %s: expected a token id or a list of them",
                        keys->path, metadata_quote(keys, key).text);
        }
        const json_int_t token = json_integer_value(item);
        if (token >= model->shape.vocabulary_size) {
            beyond |= token != UINT32_MAX;
        } else if (token >= 0) {
            TRY(generation_add_end_token(model, (tl_token)token, keys->path, error));
        }
    }
    return beyond ? add_note(model, keys, key, "names a token beyond the vocabulary", error)
                  : TL_OK;
}

static tl_status read_tokens(tl_model *model, const metadata *keys, const sampling_keys *names,
                             tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(names->end_tokens); i++) {
        TRY(add_end_tokens(model, keys, names->end_tokens[i], error));
    }
    const json_t *start = metadata_get(keys, names->start_token);
    if (start && !json_is_integer(start)) {
        return FAIL(error, TL_ERR_FORMAT, "%s: %s: expected a token id", keys->path,
                    metadata_quote(keys, names->start_token).text);
    }
    const json_int_t token = start ? json_integer_value(start) : -1;
    if (token >= 0 && token < model->shape.vocabulary_size) {
        model->generation.start_token = (tl_token)token;
    }
    return TL_OK;
}

tl_status generation_read(tl_model *model, const model_source *source, tl_error *error) {
    const sampling_keys *names = &KEYS[source->format];
    tl_token *end_tokens = arena_allocate(&model->memory, MAX_END_TOKENS, sizeof *end_tokens);
    if (!end_tokens) {
        return FAIL_MEMORY(error);
    }
    model->generation = (generation_settings){
        .top_p = 1, .repetition_penalty = 1, .end_tokens = end_tokens, .start_token = -1};
    TRY(read_tokens(model, &source->config, names, error));
    if (source->generation.values != source->config.values) {
        TRY(read_tokens(model, &source->generation, names, error));
    }
    metadata keys = source->generation;
    keys.prefix = names->prefix;
    TRY(read_sampling(&model->generation, &keys, source->format, error));
    for (size_t i = 0; i < COUNT_OF(UNAPPLIED); i++) {
        if (!metadata_is_neutral(&keys, UNAPPLIED[i])) {
            TRY(add_note(model, &keys, UNAPPLIED[i].key, "is not applied", error));
        }
    }
    return TL_OK;
}

// Settles a request's sampling from its options and the model's own settings.
#include "decode/chooser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system.h"
#include "decode/guide_options.h"
#include "decode/tools.h"
#include "guide/guide.h"
#include "sample/settings.h"

// Each byte of a repeat meets each breaker.
enum { MAX_BREAKERS = 256, MAX_BREAKER_SIZE = 256 };

static const char *const FILTERS[] = {
    "top_n_sigma",    "top_k",      "top_p",           "min_p",        "typical_p",
    "epsilon_cutoff", "eta_cutoff", "xtc_probability", "mirostat_tau", "mirostat_eta",
};

static const char *const DEFAULT_BREAKERS[] = {"\n", ":", "\"", "*"};

// A filter would do nothing under greedy choice, so giving one asks for sampling.
static double default_temperature(const generation_settings *own, const tl_options *options) {
    for (size_t i = 0; i < COUNT_OF(FILTERS) && own->temperature <= 0; i++) {
        if (option_given(options, FILTERS[i])) {
            return 1;
        }
    }
    return own->temperature;
}

static tl_status read_biases(chooser *self, const tl_engine *engine, const json_t *map,
                             tl_error *error) {
    if (json_object_size(map) == 0) {
        return TL_OK;
    }
    self->biases = calloc(json_object_size(map), sizeof *self->biases);
    if (!self->biases) {
        return FAIL_MEMORY(error);
    }
    self->sampling.logit_bias = self->biases;
    const char *id = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)map, id, value) {
        const tl_token token = (tl_token)strtol(id, NULL, 10);
        if (engine_check_tokens(engine, &token, 1, error) != TL_OK) {
            error_prefix(error, "logit_bias");
            return TL_ERR_ARGUMENT;
        }
        const double bias = fmax(-100, fmin(json_number_value(value), 100));
        self->biases[self->sampling.logit_bias_count++] = (tl_logit_bias){token, (float)bias};
    }
    return TL_OK;
}

// A drawn seed stays below 2^53, so that it survives readers who hold JSON numbers as doubles.
static tl_status read_seed(int64_t *seed, const tl_options *options, tl_error *error) {
    uint64_t bits = 0;
    if (!option_given(options, "seed")) {
        TRY(system_entropy(&bits, error));
    }
    *seed = option_integer(options, "seed", (int64_t)(bits >> 11));
    return TL_OK;
}

static tl_status copy_breakers(chooser *self, const json_t *given, tl_error *error) {
    const size_t count = json_array_size(given);
    if (count > MAX_BREAKERS) {
        return FAIL(error, TL_ERR_LIMIT, "dry_sequence_breakers: %zu texts, but the limit is %d",
                    count, MAX_BREAKERS);
    }
    const char **breakers = arena_allocate(&self->memory, count, sizeof *breakers);
    if (!breakers) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        const char *text = json_string_value(json_array_get(given, i));
        const size_t size = json_string_length(json_array_get(given, i));
        if (size > MAX_BREAKER_SIZE || strlen(text) != size) {
            return FAIL(error, TL_ERR_LIMIT,
                        "dry_sequence_breakers: each must have at most %d bytes, and no NUL",
                        MAX_BREAKER_SIZE);
        }
        breakers[i] = arena_copy(&self->memory, text, size);
        if (!breakers[i]) {
            return FAIL_MEMORY(error);
        }
    }
    self->sampling.dry_sequence_breakers = breakers;
    self->sampling.dry_sequence_breaker_count = count;
    return TL_OK;
}

static tl_status read_breakers(chooser *self, const tl_model *model, const json_t *given,
                               tl_error *error) {
    const size_t count = given ? json_array_size(given) : COUNT_OF(DEFAULT_BREAKERS);
    if (self->sampling.dry_multiplier == 0 || count == 0 ||
        (count == 1 && strcmp(json_string_value(json_array_get(given, 0)), "none") == 0)) {
        return TL_OK;
    }
    if (!model->tokenizer) {
        return FAIL(error, model->tokenizer_error.status,
                    "dry_sequence_breakers needs a tokenizer, unless it is none: %s",
                    model->tokenizer_error.message);
    }
    self->sampling.dry_tokenizer = model->tokenizer;
    self->sampling.dry_sequence_breakers = DEFAULT_BREAKERS;
    self->sampling.dry_sequence_breaker_count = count;
    return given ? copy_breakers(self, given, error) : TL_OK;
}

// The settings that are numbers.
static void read_numbers(chooser *self, const generation_settings *own, const tl_options *options) {
    const bool mirostat =
        option_given(options, "mirostat_tau") || option_given(options, "mirostat_eta");
    // A guided answer copies from its prompt and repeats its punctuation.
    const bool guided = guide_option(options) || tools_are_required(options);
    const double repetition = guided ? 1 : own->repetition_penalty;
    const int64_t dry_window = option_integer(options, "dry_penalty_last_n", -1);
    self->sampling = (tl_sampling){
        .size = sizeof(tl_sampling),
        .repetition_penalty = option_number(options, "repetition_penalty", repetition),
        .frequency_penalty = option_number(options, "frequency_penalty", 0),
        .presence_penalty = option_number(options, "presence_penalty", 0),
        .penalty_window = (size_t)option_integer(options, "penalty_window", 0),
        .dry_multiplier = dry_window == 0 ? 0 : option_number(options, "dry_multiplier", 0),
        .dry_base = option_number(options, "dry_base", 1.75),
        .dry_allowed_length = (size_t)option_integer(options, "dry_allowed_length", 2),
        .dry_window = (size_t)MAX(dry_window, 0),
        .min_tokens = (size_t)option_integer(options, "min_tokens", 0),
        .no_repeat_ngram_size = (size_t)option_integer(options, "no_repeat_ngram_size", 0),
        .temperature = option_number(options, "temperature", default_temperature(own, options)),
        .top_n_sigma = option_number(options, "top_n_sigma", 0),
        .top_k = (size_t)option_integer(options, "top_k", mirostat ? 0 : own->top_k),
        .top_p = option_number(options, "top_p", mirostat ? 1 : own->top_p),
        .min_p = option_number(options, "min_p", mirostat ? 0 : own->min_p),
        .typical_p = option_number(options, "typical_p", 1),
        .epsilon_cutoff = option_number(options, "epsilon_cutoff", 0),
        .eta_cutoff = option_number(options, "eta_cutoff", 0),
        .xtc_probability = option_number(options, "xtc_probability", 0),
        .xtc_threshold = option_number(options, "xtc_threshold", 0.1),
        .mirostat_mu = mirostat ? &self->mu : NULL,
        .mirostat_tau = option_number(options, "mirostat_tau", mirostat ? 5 : 0),
        .mirostat_eta = option_number(options, "mirostat_eta", mirostat ? 0.1 : 0),
    };
    self->mu = 2 * self->sampling.mirostat_tau;
}

void chooser_start_alone(chooser *self, const tl_options *options) {
    read_numbers(self, &(generation_settings){0}, options);
    if (self->sampling.dry_multiplier > 0 && !option_given(options, "dry_sequence_breakers")) {
        self->sampling.dry_sequence_breakers = DEFAULT_BREAKERS;
        self->sampling.dry_sequence_breaker_count = COUNT_OF(DEFAULT_BREAKERS);
    }
}

tl_status chooser_check(const tl_options *options, tl_error *error) {
    const long long least = option_integer(options, "min_tokens", 0);
    const long long most = option_integer(options, "max_tokens", least);
    if (least > most) {
        return FAIL(error, TL_ERR_ARGUMENT, "min_tokens is %lld, but max_tokens is only %lld",
                    least, most);
    }
    chooser trial = {0};
    read_numbers(&trial, &(generation_settings){0}, options);
    return settings_check(&trial.sampling, 0, error);
}

static bool has_penalty(const generation_settings *own, const tl_options *options) {
    return own->repetition_penalty != 1 || option_given(options, "repetition_penalty") ||
           option_given(options, "frequency_penalty") || option_given(options, "presence_penalty");
}

tl_status chooser_start(chooser *self, const tl_engine *engine, const tl_options *options,
                        tl_error *error) {
    TRY(chooser_check(options, error));
    const generation_settings *own = &engine->model->generation;
    if (option_given(options, "penalty_window") && !has_penalty(own, options)) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "penalty_window needs repetition_penalty, frequency_penalty or "
                    "presence_penalty, as the model sets none");
    }
    read_numbers(self, own, options);
    const tl_guide *guide = option_guide(options);
    self->sampling.end_tokens = guide ? guide->end_tokens : own->end_tokens;
    self->sampling.end_token_count = guide ? guide->end_token_count : own->end_token_count;
    self->sampling.processor = option_processor(options).function;
    self->sampling.processor_user = option_processor(options).context;
    TRY(read_breakers(self, engine->model, option_given(options, "dry_sequence_breakers"), error));
    bool marks = false;
    self->watermark.size = sizeof self->watermark;
    TRY(tl_watermark_from_options(&self->watermark, &marks, options, error));
    self->sampling.watermark = marks ? &self->watermark : NULL;
    TRY(read_biases(self, engine, option_given(options, "logit_bias"), error));
    TRY(read_seed(&self->seed, options, error));
    self->random = tl_random_start((uint64_t)self->seed);
    return TL_OK;
}

void chooser_free(chooser *self) {
    free(self->biases);
    arena_free(&self->memory);
}

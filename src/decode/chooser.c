// Settles a request's sampling from its options and the model's own settings.
#include "decode/chooser.h"

#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "base/system.h"
#include "decode/guide_options.h"
#include "decode/tools.h"

static const char *const FILTERS[] = {"top_k", "top_p", "min_p"};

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

tl_status chooser_start(chooser *self, const tl_engine *engine, const tl_options *options,
                        tl_error *error) {
    const generation_settings *own = &engine->model->generation;
    // A guided answer copies from its prompt and repeats its punctuation.
    const bool guided = guide_option(options) || tools_are_required(options);
    const double repetition = guided ? 1 : own->repetition_penalty;
    self->sampling = (tl_sampling){
        .size = sizeof(tl_sampling),
        .repetition_penalty = option_number(options, "repetition_penalty", repetition),
        .frequency_penalty = option_number(options, "frequency_penalty", 0),
        .presence_penalty = option_number(options, "presence_penalty", 0),
        .penalty_window = (size_t)option_integer(options, "penalty_window", 0),
        .temperature = option_number(options, "temperature", default_temperature(own, options)),
        .top_k = (size_t)option_integer(options, "top_k", own->top_k),
        .top_p = option_number(options, "top_p", own->top_p),
        .min_p = option_number(options, "min_p", own->min_p),
    };
    if (tl_watermark_from_options(&self->watermark, options)) {
        self->sampling.watermark = &self->watermark;
    }
    TRY(read_biases(self, engine, option_given(options, "logit_bias"), error));
    TRY(read_seed(&self->seed, options, error));
    self->random = tl_random_start((uint64_t)self->seed);
    return TL_OK;
}

void chooser_free(chooser *self) {
    free(self->biases);
}

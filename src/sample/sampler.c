// From logits to a token: penalties and bias, then the best token, or the filters and a draw.
#include "sample/sampler.h"

#include <float.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/sizes.h"
#include "sample/candidates.h"
#include "sample/filters.h"
#include "sample/penalties.h"
#include "sample/row.h"
#include "sample/watermark.h"

struct tl_sampler {
    arena memory;
    uint32_t *tallies;  // [vocabulary_size], for the penalties
    candidates tokens;
    green_list green;
};

static const tl_history NO_HISTORY = {0};

tl_random tl_random_start(uint64_t seed) {
    return (tl_random){random_start(seed)};
}

double tl_random_next(tl_random *random) {
    return random_uniform(&random->state);
}

tl_status tl_sampler_new(tl_sampler **out, size_t vocabulary_size, tl_error *error) {
    if (!out) {
        return FAIL(error, TL_ERR_ARGUMENT, "tl_sampler_new: out must not be NULL");
    }
    *out = NULL;
    TRY(row_check_size(vocabulary_size, error));
    tl_sampler *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    self->tallies = arena_allocate(&self->memory, vocabulary_size, sizeof *self->tallies);
    if (!self->tallies || !candidates_allocate(&self->tokens, vocabulary_size, &self->memory) ||
        !green_list_allocate(&self->green, vocabulary_size, &self->memory)) {
        tl_sampler_free(self);
        return FAIL_MEMORY(error);
    }
    *out = self;
    return TL_OK;
}

void tl_sampler_free(tl_sampler *sampler) {
    if (sampler) {
        arena_free(&sampler->memory);
        free(sampler);
    }
}

// `logits` with the penalties, bias and watermark: the row itself if there are none, else a copy.
static const float *adjusted(tl_sampler *self, const float *logits, const tl_sampling *sampling,
                             const tl_history *history) {
    float *copy = self->tokens.scores;
    if (penalties_wanted(sampling)) {
        memcpy(copy, logits, self->tokens.vocabulary_size * sizeof *copy);
        penalties_apply(copy, self->tallies, self->tokens.vocabulary_size, sampling, history);
        logits = copy;
    }
    return watermark_logits(copy, logits, &self->green, sampling, history);
}

static tl_status gather(candidates *tokens, const float *row, const tl_sampling *sampling,
                        tl_error *error) {
    TRY(candidates_start(tokens, row, sampling->temperature, error));
    filters_apply(tokens, sampling);
    return TL_OK;
}

tl_status sampler_choose(tl_token *out, tl_sampler *sampler, const float *logits,
                         const tl_sampling *sampling, const tl_history *history, double random,
                         tl_error *error) {
    const float *row = adjusted(sampler, logits, sampling, history);
    if (sampling->temperature <= 0) {
        return row_best(out, row, sampler->tokens.vocabulary_size, error);
    }
    TRY(gather(&sampler->tokens, row, sampling, error));
    watermark_candidates(&sampler->tokens, &sampler->green, sampling, history);
    *out = candidates_draw(&sampler->tokens, random);
    return TL_OK;
}

static tl_status check_numbers(const tl_sampling *sampling, tl_error *error) {
    const struct {
        const char *name;
        double value, lowest, highest;
        const char *range;
    } numbers[] = {
        {"repetition_penalty", sampling->repetition_penalty, -DBL_MAX, DBL_MAX, "finite"},
        {"frequency_penalty", sampling->frequency_penalty, -DBL_MAX, DBL_MAX, "finite"},
        {"presence_penalty", sampling->presence_penalty, -DBL_MAX, DBL_MAX, "finite"},
        {"temperature", sampling->temperature, -DBL_MAX, DBL_MAX, "finite"},
        {"top_p", sampling->top_p, 0, DBL_MAX, "0 or more"},
        {"min_p", sampling->min_p, 0, 1, "from 0 to 1"},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (!(numbers[i].value >= numbers[i].lowest && numbers[i].value <= numbers[i].highest)) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s must be %s", numbers[i].name, numbers[i].range);
        }
    }
    return TL_OK;
}

static tl_status check_bias(const tl_sampling *sampling, size_t vocabulary_size, tl_error *error) {
    if (sampling->logit_bias_count > 0 && !sampling->logit_bias) {
        return FAIL(error, TL_ERR_ARGUMENT, "logit_bias is NULL, but its count is not 0");
    }
    for (size_t i = 0; i < sampling->logit_bias_count; i++) {
        const tl_logit_bias entry = sampling->logit_bias[i];
        if ((size_t)entry.token >= vocabulary_size) {
            return FAIL(error, TL_ERR_ARGUMENT, "logit_bias: token %d is outside the %zu logits",
                        entry.token, vocabulary_size);
        }
        if (isnan(entry.bias)) {
            return FAIL(error, TL_ERR_ARGUMENT, "logit_bias: token %d has NaN", entry.token);
        }
    }
    return TL_OK;
}

static tl_status check_arguments(const void *out, const tl_sampler *sampler, const float *logits,
                                 const tl_sampling *sampling, const tl_history *history,
                                 tl_error *error) {
    if (!out || !sampler || !logits || !sampling) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "the result, sampler, logits and sampling must not be NULL");
    }
    if (sampling->size != sizeof *sampling) {
        return FAIL(error, TL_ERR_ARGUMENT, "sampling: size must be sizeof(tl_sampling)");
    }
    if (history->prompt_count > history->count || (history->count > 0 && !history->tokens)) {
        return FAIL(error, TL_ERR_ARGUMENT, "history: there are fewer tokens than its counts say");
    }
    TRY(check_numbers(sampling, error));
    TRY(watermark_check(sampling->watermark, sampler->tokens.vocabulary_size, error));
    return check_bias(sampling, sampler->tokens.vocabulary_size, error);
}

tl_status tl_sample(tl_token *out, tl_sampler *sampler, const float *logits,
                    const tl_sampling *sampling, const tl_history *history, double random,
                    tl_error *error) {
    history = history ? history : &NO_HISTORY;
    TRY(check_arguments(out, sampler, logits, sampling, history, error));
    if (!(random >= 0 && random < 1)) {
        return FAIL(error, TL_ERR_ARGUMENT, "random must be at least 0 and less than 1");
    }
    return sampler_choose(out, sampler, logits, sampling, history, random, error);
}

tl_status tl_sample_distribution(float *probabilities, tl_sampler *sampler, const float *logits,
                                 const tl_sampling *sampling, const tl_history *history,
                                 tl_error *error) {
    history = history ? history : &NO_HISTORY;
    TRY(check_arguments(probabilities, sampler, logits, sampling, history, error));
    candidates *tokens = &sampler->tokens;
    const float *row = adjusted(sampler, logits, sampling, history);
    if (sampling->temperature <= 0) {
        tl_token best = 0;
        TRY(row_best(&best, row, tokens->vocabulary_size, error));
        memset(probabilities, 0, tokens->vocabulary_size * sizeof *probabilities);
        probabilities[best] = 1;
        return TL_OK;
    }
    TRY(gather(tokens, row, sampling, error));
    watermark_candidates(tokens, &sampler->green, sampling, history);
    candidates_spread(tokens, probabilities);
    return TL_OK;
}

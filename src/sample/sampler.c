// From logits to a token: penalties and bans, then the best token, or the filters and a draw.
#include "sample/sampler.h"

#include <stdlib.h>

#include "base/random.h"
#include "sample/bans.h"
#include "sample/candidates.h"
#include "sample/filters.h"
#include "sample/penalties.h"
#include "sample/row.h"
#include "sample/settings.h"
#include "sample/watermark.h"

struct tl_sampler {
    arena memory;
    uint32_t *tallies;  // [vocabulary_size], for the penalties and bans
    repeats matches;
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
        free(sampler->matches.lengths);
        free(sampler);
    }
}

bool sampler_penalizes(const tl_sampling *sampling) {
    return penalties_wanted(sampling) || sampling->dry_multiplier > 0 || sampling->watermark ||
           sampling->processor;
}

tl_status sampler_penalize(float *logits, tl_sampler *sampler, const tl_sampling *sampling,
                           const tl_history *history, tl_error *error) {
    const size_t count = sampler->tokens.vocabulary_size;
    penalties_apply(logits, sampler->tallies, count, sampling, history);
    TRY(repeats_penalize(logits, sampler->tallies, count, &sampler->matches, sampling, history,
                         error));
    watermark_logits(logits, &sampler->green, sampling, history);
    if (sampling->processor &&
        !sampling->processor(sampling->processor_user, logits, count, history)) {
        return FAIL(error, TL_ERR_CANCELLED, "the logits processor failed");
    }
    return TL_OK;
}

tl_status sampler_ban(float *logits, tl_sampler *sampler, const tl_sampling *sampling,
                      const tl_history *history, tl_error *error) {
    return bans_apply(logits, sampler->tallies, sampler->tokens.vocabulary_size, &sampler->matches,
                      sampling, history, error);
}

// Makes `*row` the sampler's own copy, unless it is that already.
static float *own_copy(const float **row, tl_sampler *self) {
    float *copy = self->tokens.scores;
    if (*row != copy) {
        memcpy(copy, *row, self->tokens.vocabulary_size * sizeof *copy);
    }
    *row = copy;
    return copy;
}

// Gives the best token if the choice is greedy, and else leaves the candidates ready for a draw.
static tl_status narrow(tl_token *best, tl_sampler *self, const float *row,
                        const tl_sampling *sampling, const tl_history *history, tl_error *error) {
    if (bans_wanted(sampling, history)) {
        TRY(sampler_ban(own_copy(&row, self), self, sampling, history, error));
    }
    if (sampling->temperature <= 0) {
        return row_best(best, row, self->tokens.vocabulary_size, error);
    }
    TRY(candidates_start(&self->tokens, row, sampling->temperature, error));
    filters_apply(&self->tokens, sampling);
    watermark_candidates(&self->tokens, &self->green, sampling, history);
    return TL_OK;
}

tl_status sampler_choose(tl_token *out, tl_sampler *sampler, const float *logits,
                         const tl_sampling *sampling, const tl_history *history, double random,
                         tl_error *error) {
    TRY(narrow(out, sampler, logits, sampling, history, error));
    if (sampling->temperature > 0) {
        *out = candidates_draw(&sampler->tokens, random);
    }
    return TL_OK;
}

tl_status sampler_spread(float *probabilities, tl_sampler *sampler, const float *logits,
                         const tl_sampling *sampling, const tl_history *history, tl_error *error) {
    tl_token best = 0;
    TRY(narrow(&best, sampler, logits, sampling, history, error));
    if (sampling->temperature > 0) {
        candidates_spread(&sampler->tokens, probabilities);
    } else {
        memset(probabilities, 0, sampler->tokens.vocabulary_size * sizeof *probabilities);
        probabilities[best] = 1;
    }
    return TL_OK;
}

double sampler_next_mu(const tl_sampler *sampler, const tl_sampling *sampling, tl_token token) {
    if (!sampling->mirostat_mu) {
        return 0;
    }
    return sampling->temperature > 0 ? filters_next_mu(&sampler->tokens, sampling, token)
                                     : *sampling->mirostat_mu;
}

// Checks a public call's arguments, and replaces `*logits` if the penalties change them.
static tl_status prepare(const float **logits, const void *out, tl_sampler *sampler,
                         const tl_sampling *sampling, const tl_history *history, tl_error *error) {
    if (!out || !sampler || !*logits || !sampling) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "the result, sampler, logits and sampling must not be NULL");
    }
    if (history->prompt_count > history->count || (history->count > 0 && !history->tokens)) {
        return FAIL(error, TL_ERR_ARGUMENT, "history: there are fewer tokens than its counts say");
    }
    TRY(settings_check(sampling, sampler->tokens.vocabulary_size, error));
    return sampler_penalizes(sampling)
               ? sampler_penalize(own_copy(logits, sampler), sampler, sampling, history, error)
               : TL_OK;
}

tl_status tl_sample(tl_token *out, tl_sampler *sampler, const float *logits,
                    const tl_sampling *sampling, const tl_history *history, double random,
                    tl_error *error) {
    if (!(random >= 0 && random < 1)) {
        return FAIL(error, TL_ERR_ARGUMENT, "random must be at least 0 and less than 1");
    }
    history = history ? history : &NO_HISTORY;
    TRY(prepare(&logits, out, sampler, sampling, history, error));
    TRY(sampler_choose(out, sampler, logits, sampling, history, random, error));
    if (sampling->mirostat_mu) {
        *sampling->mirostat_mu = sampler_next_mu(sampler, sampling, *out);
    }
    return TL_OK;
}

tl_status tl_sample_distribution(float *probabilities, tl_sampler *sampler, const float *logits,
                                 const tl_sampling *sampling, const tl_history *history,
                                 tl_error *error) {
    history = history ? history : &NO_HISTORY;
    TRY(prepare(&logits, probabilities, sampler, sampling, history, error));
    return sampler_spread(probabilities, sampler, logits, sampling, history, error);
}

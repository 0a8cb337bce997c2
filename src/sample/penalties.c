// The repetition (Keskar 2019), frequency and presence penalties, and the logit bias.
#include "sample/penalties.h"

#include <float.h>
#include <math.h>

#include "base/sizes.h"

static const float LARGEST_BIAS = 100;

static bool looks_at_history(const tl_sampling *sampling) {
    return (sampling->repetition_penalty > 0 && sampling->repetition_penalty != 1) ||
           sampling->frequency_penalty != 0 || sampling->presence_penalty != 0;
}

bool penalties_wanted(const tl_sampling *sampling) {
    return looks_at_history(sampling) || sampling->logit_bias_count > 0;
}

// However strong a penalty is, it neither rules a token out nor makes it infinite.
static double keep_finite(double logit) {
    return MIN(MAX(logit, -FLT_MAX), FLT_MAX);
}

static float penalize(double logit, uint32_t times_in_output, const tl_sampling *sampling) {
    const double repetition = sampling->repetition_penalty;
    if (repetition > 0) {
        logit = keep_finite(logit > 0 ? logit / repetition : logit * repetition);
    }
    if (times_in_output > 0) {
        logit -= sampling->frequency_penalty * times_in_output + sampling->presence_penalty;
    }
    return (float)keep_finite(logit);
}

static void apply_history(float *logits, uint32_t *tallies, size_t count,
                          const tl_sampling *sampling, const tl_history *history) {
    const size_t window = sampling->penalty_window;
    const size_t start = window > 0 && window < history->count ? history->count - window : 0;
    // A seen token's tally is 1 more than its count in the output.
    for (size_t i = start; i < history->count; i++) {
        const size_t id = (size_t)history->tokens[i];
        if (id < count) {
            tallies[id] = MAX(tallies[id], 1) + (i >= history->prompt_count);
        }
    }
    for (size_t i = start; i < history->count; i++) {
        const size_t id = (size_t)history->tokens[i];
        if (id < count && tallies[id] > 0) {
            if (isfinite(logits[id])) {
                logits[id] = penalize(logits[id], tallies[id] - 1, sampling);
            }
            tallies[id] = 0;
        }
    }
}

void penalties_apply(float *logits, uint32_t *tallies, size_t count, const tl_sampling *sampling,
                     const tl_history *history) {
    if (looks_at_history(sampling)) {
        apply_history(logits, tallies, count, sampling, history);
    }
    for (size_t i = 0; i < sampling->logit_bias_count; i++) {
        const tl_logit_bias *entry = &sampling->logit_bias[i];
        logits[entry->token] += MIN(MAX(entry->bias, -LARGEST_BIAS), LARGEST_BIAS);
    }
}

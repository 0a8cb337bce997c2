// Scores that set one row of logits against another.
#ifndef SAMPLE_CONTRAST_H
#define SAMPLE_CONTRAST_H

#include "tokenloom/search.h"

// own_weight * ln p + other_weight * ln q, where p is at least `plausibility` times the best.
typedef struct contrast {
    const float *other;  // the logits of q
    double own_weight;
    double other_weight;
    double plausibility;
} contrast;

static inline contrast contrast_of_guidance(const float *negative, double scale) {
    return (contrast){negative, scale, 1 - scale, 0};
}

static inline contrast contrast_of_amateur(const float *amateur, double weight,
                                           double plausibility) {
    return (contrast){amateur, 1 + weight, -weight, plausibility};
}

tl_status contrast_of_layers(contrast *out, const float *last, const float *early, size_t layers,
                             size_t width, double plausibility, tl_rules rules, tl_error *error);

// `out` may be `logits`. A token that either row rules out stays so.
tl_status contrast_apply(float *out, const contrast *self, const float *logits, size_t width,
                         tl_error *error);

#endif

// A row of logits as it stands: its best token.
#ifndef SAMPLE_ROW_H
#define SAMPLE_ROW_H

#include "base/error.h"
#include "tokenloom/sample.h"

// Fails with TL_ERR_ARGUMENT unless every place in a row of `count` has a token id.
tl_status row_check_size(size_t count, tl_error *error);

// Fails with TL_ERR_NO_TOKEN unless `top`, the highest logit of a row, is finite.
tl_status row_check_top(float top, tl_error *error);

// The lowest id with the highest logit. Fails as row_check_top does.
tl_status row_best(tl_token *out, const float *logits, size_t count, tl_error *error);

// What turns the logits of a row into log-probabilities.
typedef struct row_scale {
    float top;
    float log_total;  // of exp(logit - top)
} row_scale;

// Fails as the two checks do.
tl_status row_measure(row_scale *out, const float *logits, size_t count, tl_error *error);

static inline float row_logprob(row_scale scale, float logit) {
    return (logit - scale.top) - scale.log_total;
}

// Writes up to `wanted` tokens, at least 1, with their logits, best first, and gives their number.
size_t row_top(tl_logprob *best, size_t wanted, const float *logits, size_t count);

#endif

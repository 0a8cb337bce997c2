// Keeps log-probabilities as an answer grows.
#include "decode/scores.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

tl_status scores_add(scores *self, const float *logits, size_t width, tl_token token,
                     tl_error *error) {
    if (!self->wanted) {
        return TL_OK;
    }
    // The one spare keeps `top` from being NULL when no alternatives are asked for.
    if (!RESERVE(self->tokens, self->capacity, self->count + 1) ||
        !RESERVE(self->top, self->top_capacity, self->top_count + self->alternatives + 1)) {
        return FAIL_MEMORY(error);
    }
    token_score score = {{token, 0}, self->top_count, self->alternatives};
    TRY(tl_sample_logprobs(&score.chosen.logprob, self->top + score.first_top, &score.top_count,
                           logits, width, token, error));
    self->top_count += score.top_count;
    self->tokens[self->count++] = score;
    return TL_OK;
}

tl_status scores_copy(scores *out, const scores *from, tl_error *error) {
    *out = (scores){from->wanted, .alternatives = from->alternatives};
    if (from->count == 0) {
        return TL_OK;
    }
    if (!RESERVE(out->tokens, out->capacity, from->count) ||
        !RESERVE(out->top, out->top_capacity, from->top_count + 1)) {
        return FAIL_MEMORY(error);
    }
    memcpy(out->tokens, from->tokens, from->count * sizeof *out->tokens);
    memcpy(out->top, from->top, from->top_count * sizeof *out->top);
    out->count = from->count;
    out->top_count = from->top_count;
    return TL_OK;
}

void scores_free(scores *self) {
    free(self->tokens);
    free(self->top);
}

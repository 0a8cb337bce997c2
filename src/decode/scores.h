// The log-probabilities of an answer's tokens, and of their best alternatives.
#ifndef DECODE_SCORES_H
#define DECODE_SCORES_H

#include "base/error.h"
#include "tokenloom/sample.h"

typedef struct token_score {
    tl_logprob chosen;
    size_t first_top;  // in `scores.top`
    size_t top_count;
} token_score;

// Starts as {0}, which records nothing.
typedef struct scores {
    bool wanted;
    size_t alternatives;  // for each token, where the row has that many
    token_score *tokens;
    size_t count;
    size_t capacity;
    tl_logprob *top;
    size_t top_count;
    size_t top_capacity;
} scores;

// Records `token` against the `width` raw logits that it was chosen from.
tl_status scores_add(scores *self, const float *logits, size_t width, tl_token token,
                     tl_error *error);

tl_status scores_copy(scores *out, const scores *from, tl_error *error);

void scores_free(scores *self);

#endif

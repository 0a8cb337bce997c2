// Measures repeats with the Z algorithm (Gusfield 1997), run backwards, and penalises them as DRY
// ("don't repeat yourself") does.
#include "sample/repeats.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "base/elementary.h"
#include "base/sizes.h"

tl_status repeats_measure(repeats *self, const tl_history *history, size_t span, tl_error *error) {
    if (!RESERVE(self->lengths, self->capacity, span + 1)) {
        return FAIL_MEMORY(error);
    }
    const tl_token *tokens = history->tokens;
    const size_t last = history->count - 1;
    size_t known = 0;  // the repeat that reaches furthest back
    size_t reach = 0;  // and how far
    for (size_t back = 1; back <= span; back++) {
        size_t length = back < reach ? MIN(self->lengths[back - known], reach - back) : 0;
        while (back + length < span && tokens[last - length] == tokens[last - back - length]) {
            length++;
        }
        self->lengths[back] = length;
        if (back + length > reach) {
            known = back;
            reach = back + length;
        }
    }
    return TL_OK;
}

// Whether the text of `tokens` has `breaker` just before byte `end` of token `last`.
static bool ends_with(const tl_tokenizer *tokenizer, const tl_token *tokens, size_t last,
                      size_t end, const char *breaker) {
    size_t left = strlen(breaker);
    for (size_t after = last + 1; after > 0 && left > 0; after--) {
        size_t size = 0;
        const char *bytes = tl_tokenizer_token_bytes(tokenizer, tokens[after - 1], &size);
        size = after > last ? end : size;
        const size_t shared = MIN(size, left);
        left -= shared;
        if (!bytes || memcmp(bytes + size - shared, breaker + left, shared) != 0) {
            return false;
        }
    }
    return left == 0;
}

// Whether a breaker in the text of `tokens` ends inside token `last`.
static bool ends_breaker(const tl_sampling *sampling, const tl_token *tokens, size_t last) {
    for (size_t i = 0; i < sampling->dry_sequence_breaker_count; i++) {
        const char *breaker = sampling->dry_sequence_breakers[i];
        const char final = breaker[strlen(breaker) - 1];
        size_t size = 0;
        const char *bytes = tl_tokenizer_token_bytes(sampling->dry_tokenizer, tokens[last], &size);
        for (size_t end = 1; bytes && end <= size; end++) {
            if (bytes[end - 1] == final &&
                ends_with(sampling->dry_tokenizer, tokens, last, end, breaker)) {
                return true;
            }
        }
    }
    return false;
}

// The longest repeat that counts: none reaches back to a breaker.
static size_t longest_unbroken(const size_t *lengths, const tl_token *tokens, size_t span,
                               const tl_sampling *sampling) {
    size_t longest = 0;
    for (size_t back = 1; back < span; back++) {
        longest = MAX(longest, lengths[back]);
    }
    size_t length = 0;
    while (length < longest && !ends_breaker(sampling, tokens, span - 1 - length)) {
        length++;
    }
    return length;
}

static float penalize(float logit, size_t length, const tl_sampling *sampling) {
    const double excess = (double)(length - sampling->dry_allowed_length);
    const double penalty = sampling->dry_multiplier * exp_of(excess * log_of(sampling->dry_base));
    return (float)MAX(logit - penalty, -FLT_MAX);
}

tl_status repeats_penalize(float *logits, uint32_t *tallies, size_t count, repeats *self,
                           const tl_sampling *sampling, const tl_history *history,
                           tl_error *error) {
    const size_t window = sampling->dry_window;
    const size_t span = window > 0 ? MIN(window, history->count) : history->count;
    if (sampling->dry_multiplier == 0 || span == 0) {
        return TL_OK;
    }
    TRY(repeats_measure(self, history, span, error));
    const tl_token *tokens = history->tokens + history->count - span;
    const size_t longest = longest_unbroken(self->lengths, tokens, span, sampling);
    // A token's tally is 1 more than the longest repeat that it would extend.
    for (size_t back = 1; back < span; back++) {
        const size_t id = (size_t)tokens[span - back];
        const size_t length = MIN(self->lengths[back], longest);
        if (id < count && length >= sampling->dry_allowed_length) {
            tallies[id] = MAX(tallies[id], (uint32_t)MIN(length + 1, UINT32_MAX));
        }
    }
    for (size_t i = 0; i < span; i++) {
        const size_t id = (size_t)tokens[i];
        if (id < count && tallies[id] > 0) {
            if (isfinite(logits[id]) && !ends_breaker(sampling, tokens + i, 0)) {
                logits[id] = penalize(logits[id], tallies[id] - 1, sampling);
            }
            tallies[id] = 0;
        }
    }
    return TL_OK;
}

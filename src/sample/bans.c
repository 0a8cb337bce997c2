// Bans end tokens before min_tokens, and tokens that would repeat an n-gram (Paulus 2017,
// arXiv:1705.04304).
#include "sample/bans.h"

#include <math.h>

static bool is_too_short(const tl_sampling *sampling, const tl_history *history) {
    return history->count - history->prompt_count < sampling->min_tokens;
}

static bool has_ngrams(const tl_sampling *sampling, const tl_history *history) {
    return sampling->no_repeat_ngram_size > 0 && history->count >= sampling->no_repeat_ngram_size;
}

bool bans_wanted(const tl_sampling *sampling, const tl_history *history) {
    return is_too_short(sampling, history) || has_ngrams(sampling, history);
}

static void mark(uint32_t *marks, size_t count, tl_token token) {
    if ((size_t)token < count) {
        marks[token] = 1;
    }
}

// Bans the marked tokens, which are all among `tokens`, unless no other is possible.
static void ban_marked(float *logits, uint32_t *marks, size_t count, const tl_token *tokens,
                       size_t token_count) {
    bool another = false;
    for (size_t id = 0; id < count && !another; id++) {
        another = logits[id] > -INFINITY && !marks[id];
    }
    for (size_t i = 0; i < token_count; i++) {
        const size_t id = (size_t)tokens[i];
        if (id < count && marks[id]) {
            logits[id] = another ? -INFINITY : logits[id];
            marks[id] = 0;
        }
    }
}

tl_status bans_apply(float *logits, uint32_t *marks, size_t count, repeats *scratch,
                     const tl_sampling *sampling, const tl_history *history, tl_error *error) {
    if (is_too_short(sampling, history)) {
        for (size_t i = 0; i < sampling->end_token_count; i++) {
            mark(marks, count, sampling->end_tokens[i]);
        }
        ban_marked(logits, marks, count, sampling->end_tokens, sampling->end_token_count);
    }
    if (has_ngrams(sampling, history)) {
        TRY(repeats_measure(scratch, history, history->count, error));
        for (size_t back = 1; back <= history->count; back++) {
            if (scratch->lengths[back] >= sampling->no_repeat_ngram_size - 1) {
                mark(marks, count, history->tokens[history->count - back]);
            }
        }
        ban_marked(logits, marks, count, history->tokens, history->count);
    }
    return TL_OK;
}

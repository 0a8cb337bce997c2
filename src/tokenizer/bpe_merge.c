// The merge loop, over a linked list of symbols and a tournament of their pairs.
#include "tokenizer/bpe_merge.h"

#include <string.h>

#include "tokenizer/characters.h"

// The last eighth of a window is merged again in the next.
enum { FIRST_WINDOW = 128, WINDOW_GROWTH = 4, MARGIN_SHARE = 8 };

// A symbol sits at the offset of its first byte, and links hold offsets. The list is a ring through
// one more symbol at the word's size.
typedef struct bpe_symbol {
    tl_token token;
    tl_token merged;  // what it makes with the next symbol
    uint32_t previous;
    uint32_t next;
} bpe_symbol;

typedef struct merging {
    const bpe_model *model;
    const vocabulary *tokens;
    bpe_scratch *scratch;
    bool late_fallback;
    const char *word;  // or a window of one
    uint32_t end;
    bpe_symbol *symbols;
    uint32_t last_cut;  // what the latest merge closed
} merging;

static void append_symbol(merging *job, uint32_t at, tl_token token) {
    bpe_symbol *ring = &job->symbols[job->end];
    job->symbols[at] = (bpe_symbol){.token = token, .previous = ring->previous, .next = job->end};
    job->symbols[ring->previous].next = at;
    ring->previous = at;
}

// Turns a character without a token into what stands for it. `previous` is the token before it.
// Gives the count, which is at most `size`.
static size_t fall_back(const bpe_model *model, const char *character, size_t size,
                        tl_token previous, tl_token *stand_ins) {
    size_t count = 0;
    while (count < size && model->fallback_bytes[(uint8_t)character[count]] != NO_TOKEN) {
        stand_ins[count] = model->fallback_bytes[(uint8_t)character[count]];
        count++;
    }
    if (count == size) {
        return count;
    }
    stand_ins[0] = model->unknown;
    const bool fused = model->fuse_unknown && previous == model->unknown;
    return model->unknown == NO_TOKEN || fused ? 0 : 1;
}

static void lay_out_symbols(merging *job) {
    const bpe_model *model = job->model;
    bpe_symbol *ring = &job->symbols[job->end];
    *ring = (bpe_symbol){.token = NO_TOKEN, .previous = job->end, .next = job->end};
    uint32_t size = 1;
    for (uint32_t at = 0; at < job->end; at += size) {
        const char *text = job->word + at;
        int32_t code = 0;
        size = job->tokens->byte_level || (uint8_t)*text < 0x80
                   ? 1
                   : (uint32_t)character_first(text, job->end - at, &code);
        tl_token found[4] = {size == 1 ? model->single_bytes[(uint8_t)*text]
                                       : vocabulary_find(job->tokens, text, size)};
        size_t count = 1;
        if (found[0] == NO_TOKEN && !job->late_fallback) {
            count = fall_back(model, text, size, job->symbols[ring->previous].token, found);
        }
        for (uint32_t i = 0; i < count; i++) {
            append_symbol(job, at + i, found[i]);
        }
    }
}

static inline int32_t rank_pair(const merging *job, uint32_t at) {
    const bpe_model *model = job->model;
    bpe_symbol *left = &job->symbols[at];
    const bpe_symbol *right = &job->symbols[left->next];
    if (left->next == job->end) {
        return NO_RANK;
    }
    if (model->ranks) {
        left->merged = vocabulary_find(job->tokens, job->word + at, right->next - at);
        return left->merged == NO_TOKEN ? NO_RANK : model->ranks[left->merged];
    }
    if (left->token == NO_TOKEN || right->token == NO_TOKEN) {
        return NO_RANK;
    }
    const int32_t rank = merges_rank(&model->merges, left->token, right->token);
    if (rank < 0) {
        return NO_RANK;
    }
    left->merged = model->merges.results[rank];
    return rank;
}

static void merge_symbols(merging *job) {
    bpe_symbol *symbols = job->symbols;
    const tournament pairs = job->scratch->pairs;
    for (uint32_t at = symbols[job->end].next; at != job->end; at = symbols[at].next) {
        tournament_enter(pairs, at, rank_pair(job, at));
    }
    tournament_build(pairs);
    for (uint32_t at = 0; tournament_winner(pairs, &at);) {
        bpe_symbol *left = &symbols[at];
        const uint32_t right = left->next;
        job->last_cut = right;
        left->token = left->merged;
        left->next = symbols[right].next;
        symbols[left->next].previous = at;
        tournament_set(pairs, right, NO_RANK);
        tournament_set(pairs, at, rank_pair(job, at));
        if (left->previous != job->end) {
            tournament_set(pairs, left->previous, rank_pair(job, left->previous));
        }
    }
}

static bool merge_text(merging *job, const char *text, size_t size) {
    bpe_scratch *scratch = job->scratch;
    if (!RESERVE(scratch->symbols, scratch->capacity, size + 1) ||
        !tournament_reset(&scratch->pairs, size)) {
        return false;
    }
    job->word = text;
    job->end = (uint32_t)size;
    job->symbols = scratch->symbols;
    lay_out_symbols(job);
    merge_symbols(job);
    return true;
}

// Appends the symbols before `stop`. The word's tokens start at `first` in `out`.
static void collect_tokens(const merging *job, uint32_t stop, size_t first, token_list *out) {
    const bpe_symbol *symbols = job->symbols;
    for (uint32_t at = symbols[job->end].next; at != stop; at = symbols[at].next) {
        tl_token *next = out->items + out->count;
        if (symbols[at].token != NO_TOKEN) {
            *next = symbols[at].token;
            out->count++;
        } else {
            const tl_token previous = out->count > first ? next[-1] : NO_TOKEN;
            out->count +=
                fall_back(job->model, job->word + at, symbols[at].next - at, previous, next);
        }
    }
}

bool bpe_merge_whole(const bpe_model *model, const vocabulary *tokens, bpe_scratch *scratch,
                     fragment word, token_list *out) {
    merging job = {model, tokens, scratch, .late_fallback = model->late_fallback};
    if (!merge_text(&job, word.data, word.size)) {
        return false;
    }
    collect_tokens(&job, job.end, out->count, out);
    return true;
}

bool bpe_last_cut(size_t *cut, const bpe_model *model, const vocabulary *tokens,
                  bpe_scratch *scratch, fragment word) {
    merging job = {model, tokens, scratch, .late_fallback = true};
    if (!merge_text(&job, word.data, word.size)) {
        return false;
    }
    *cut = job.symbols[0].next == job.end ? job.last_cut : 0;
    return true;
}

// The last symbol that ends before the window's margin, or the first if none does.
static uint32_t find_anchor(const merging *job) {
    const uint32_t margin = job->end - job->end / MARGIN_SHARE;
    uint32_t at = job->symbols[job->end].previous;
    while (at > 0 && job->symbols[at].next > margin) {
        at = job->symbols[at].previous;
    }
    return at;
}

typedef enum outcome { MERGED, WINDOW_TOO_SMALL, OUT_OF_MEMORY } outcome;

// Symbols are what their text merges into exactly if that holds for each two neighbours: the first
// merge across a boundary would also happen with those two alone. Neighbours within one window are
// such a pair. So each window starts at a symbol of the one before, its anchor, and if it makes
// that symbol again, the seam is right too.
static outcome merge_windows(merging *job, fragment word, size_t window, token_list *out) {
    const size_t first = out->count;
    uint32_t anchor_size = 0;
    for (size_t start = 0;;) {
        const char *text = word.data + start;
        const size_t size = MIN(window, word.size - start);
        const bool repeats = start > 0 && size == window && memcmp(text, job->word, size) == 0;
        if (!repeats && !merge_text(job, text, size)) {
            return OUT_OF_MEMORY;
        }
        const uint32_t stop = start + size == word.size ? job->end : find_anchor(job);
        if ((start > 0 && job->symbols[0].next != anchor_size) || stop < size / 2) {
            out->count = first;
            return WINDOW_TOO_SMALL;
        }
        collect_tokens(job, stop, first, out);
        if (stop == job->end) {
            return MERGED;
        }
        anchor_size = job->symbols[stop].next - stop;
        start += stop;
    }
}

// Whether it makes no difference if characters without a token fall back before or after merging.
static bool is_plain(const bpe_model *model, fragment word) {
    bool plain = true;
    for (size_t at = 0; at < word.size; at++) {
        plain &= model->plain_bytes[(uint8_t)word.data[at]];
    }
    return plain;
}

bool bpe_merge(const bpe_model *model, const vocabulary *tokens, bpe_scratch *scratch,
               fragment word, token_list *out) {
    if (word.size <= FIRST_WINDOW || !(model->late_fallback || is_plain(model, word))) {
        return bpe_merge_whole(model, tokens, scratch, word, out);
    }
    merging job = {model, tokens, scratch, .late_fallback = true};
    outcome result = WINDOW_TOO_SMALL;
    for (size_t window = FIRST_WINDOW; result == WINDOW_TOO_SMALL; window *= WINDOW_GROWTH) {
        result = merge_windows(&job, word, window, out);
    }
    return result == MERGED;
}

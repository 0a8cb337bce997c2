// A list of merges, as a flat hash table from a pair of ids to its rank.
#ifndef TOKENIZER_MERGES_H
#define TOKENIZER_MERGES_H

#include "tokenizer/fragment.h"
#include "tokenizer/vocabulary.h"

enum { RANK_BITS = 64 - 2 * TOKEN_BITS, MAX_MERGES = (1 << RANK_BITS) - 1 };

typedef struct merge_table {
    uint64_t *slots;  // open addressing: left id, right id and rank + 1, or 0
    int slot_bits;
    tl_token *results;  // by rank
    size_t count;
} merge_table;

// A merge as a file spells it: two parts, or "left right" in `left` and NULL in `right`. Anything
// else has NULL in both.
typedef struct merge_spelling {
    fragment left;
    fragment right;
} merge_spelling;

// Called once for each rank, in order. The strings must last until merges_read returns.
typedef merge_spelling (*merge_source)(void *context, size_t rank);

tl_status merges_read(merge_table *self, const vocabulary *tokens, size_t count, merge_source next,
                      void *context, tl_error *error);
void merges_free(merge_table *self);

// Fills an empty list with the left and right token of each merge, in order.
tl_status merges_list(const merge_table *self, token_list *pairs, tl_error *error);

static inline uint64_t merges_key(tl_token left, tl_token right) {
    return (uint64_t)left << TOKEN_BITS | (uint64_t)right;
}

static inline size_t merges_home(const merge_table *self, uint64_t key) {
    return (size_t)(key * 0x9E3779B97F4A7C15U >> (64 - self->slot_bits));
}

// The slot that holds `key`, or the empty one where it belongs.
static inline uint64_t *merges_slot(const merge_table *self, uint64_t key) {
    const size_t mask = ((size_t)1 << self->slot_bits) - 1;
    size_t at = merges_home(self, key);
    while (self->slots[at] != 0 && self->slots[at] >> RANK_BITS != key) {
        at = (at + 1) & mask;
    }
    return &self->slots[at];
}

// Negative for a pair that does not merge.
static inline int32_t merges_rank(const merge_table *self, tl_token left, tl_token right) {
    return (int32_t)(*merges_slot(self, merges_key(left, right)) & MAX_MERGES) - 1;
}

#endif

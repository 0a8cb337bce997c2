// Builds the table of merges from their spellings, in batches: the time goes on cache misses.
#include "tokenizer/merges.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

enum { LEFT, RIGHT, RESULT, PIECES_PER_MERGE };
enum { MERGE_BATCH = LOOKUP_BATCH / PIECES_PER_MERGE, QUOTED_BYTES = 60 };

typedef struct batch {
    size_t first_rank;
    size_t count;
    merge_spelling spellings[MERGE_BATCH];
    fragment pieces[LOOKUP_BATCH];  // [count][PIECES_PER_MERGE], in `bytes`
    tl_token ids[LOOKUP_BATCH];
    char *bytes;
    size_t capacity;
} batch;

static int quoted(fragment text) {
    return (int)MIN(text.size, QUOTED_BYTES);
}

static tl_status split_spelling(merge_spelling *merge, size_t rank, tl_error *error) {
    if (merge->right.data) {
        return TL_OK;
    }
    const fragment line = merge->left;
    const char *space = line.size > 1 ? memchr(line.data + 1, ' ', line.size - 1) : NULL;
    if (!space) {
        return FAIL(error, TL_ERR_FORMAT, "merge %zu is not a pair of tokens", rank);
    }
    merge->left.size = (size_t)(space - line.data);
    merge->right = fragment_part(line, merge->left.size + 1, line.size);
    return TL_OK;
}

static tl_status fail_missing(const batch *work, size_t index, tl_error *error) {
    const merge_spelling *merge = &work->spellings[index];
    return FAIL(error, TL_ERR_FORMAT,
                "merge %zu: the vocabulary lacks \"%.*s\", \"%.*s\" or their join",
                work->first_rank + index, quoted(merge->left), merge->left.data,
                quoted(merge->right), merge->right.data);
}

static tl_status spell_pieces(batch *work, const vocabulary *tokens, tl_error *error) {
    size_t total = 1;
    for (size_t i = 0; i < work->count; i++) {
        TRY(split_spelling(&work->spellings[i], work->first_rank + i, error));
        total += work->spellings[i].left.size + work->spellings[i].right.size;
    }
    if (!RESERVE(work->bytes, work->capacity, total)) {
        return FAIL_MEMORY(error);
    }
    char *next = work->bytes;
    for (size_t i = 0; i < work->count; i++) {
        const merge_spelling *merge = &work->spellings[i];
        size_t left = 0;
        size_t right = 0;
        if (!vocabulary_piece_of(tokens, next, &left, merge->left.data, merge->left.size) ||
            !vocabulary_piece_of(tokens, next + left, &right, merge->right.data,
                                 merge->right.size)) {
            return fail_missing(work, i, error);
        }
        fragment *pieces = work->pieces + i * PIECES_PER_MERGE;
        pieces[LEFT] = (fragment){.data = next, .size = left};
        pieces[RIGHT] = (fragment){.data = next + left, .size = right};
        pieces[RESULT] = (fragment){.data = next, .size = left + right};
        next += left + right;
    }
    return TL_OK;
}

static tl_status add_batch(merge_table *self, batch *work, const vocabulary *tokens,
                           tl_error *error) {
    TRY(spell_pieces(work, tokens, error));
    vocabulary_find_batch(tokens, work->pieces, work->count * PIECES_PER_MERGE, work->ids);
    uint64_t keys[MERGE_BATCH];
    const size_t count = work->count;
    for (size_t i = 0; i < count; i++) {
        const tl_token *ids = work->ids + i * PIECES_PER_MERGE;
        if (ids[LEFT] == NO_TOKEN || ids[RIGHT] == NO_TOKEN || ids[RESULT] == NO_TOKEN) {
            return fail_missing(work, i, error);
        }
        self->results[work->first_rank + i] = ids[RESULT];
        keys[i] = merges_key(ids[LEFT], ids[RIGHT]);
        __builtin_prefetch(&self->slots[merges_home(self, keys[i])]);
    }
    for (size_t i = 0; i < count; i++) {
        *merges_slot(self, keys[i]) = keys[i] << RANK_BITS | (work->first_rank + i + 1);
    }
    return TL_OK;
}

static tl_status reserve(merge_table *self, size_t count, tl_error *error) {
    if (count > MAX_MERGES) {
        return FAIL(error, TL_ERR_LIMIT, "there are %zu merges; the limit is %d", count,
                    MAX_MERGES);
    }
    self->count = count;
    self->slot_bits = 1;
    while (((size_t)1 << self->slot_bits) <= count + count / 2) {
        self->slot_bits++;
    }
    self->slots = calloc((size_t)1 << self->slot_bits, sizeof *self->slots);
    self->results = calloc(count + 1, sizeof *self->results);
    return self->slots && self->results ? TL_OK : FAIL_MEMORY(error);
}

tl_status merges_read(merge_table *self, const vocabulary *tokens, size_t count, merge_source next,
                      void *context, tl_error *error) {
    tl_status status = reserve(self, count, error);
    batch work = {0};
    for (; status == TL_OK && work.first_rank < count; work.first_rank += work.count) {
        work.count = MIN(count - work.first_rank, MERGE_BATCH);
        for (size_t i = 0; i < work.count; i++) {
            work.spellings[i] = next(context, work.first_rank + i);
        }
        status = add_batch(self, &work, tokens, error);
    }
    free(work.bytes);
    return status;
}

void merges_free(merge_table *self) {
    free(self->slots);
    free(self->results);
}

tl_status merges_list(const merge_table *self, token_list *pairs, tl_error *error) {
    uint64_t *by_rank = calloc(self->count + 1, sizeof *by_rank);
    if (!by_rank || !RESERVE(pairs->items, pairs->capacity, 2 * self->count)) {
        free(by_rank);
        return FAIL_MEMORY(error);
    }
    for (size_t at = 0; at < (size_t)1 << self->slot_bits; at++) {
        by_rank[self->slots[at] & MAX_MERGES] = self->slots[at];
    }
    for (size_t rank = 1; rank <= self->count; rank++) {
        if (by_rank[rank] != 0) {  // a pair that is listed twice has only its later rank
            const uint64_t key = by_rank[rank] >> RANK_BITS;
            pairs->items[pairs->count++] = (tl_token)(key >> TOKEN_BITS);
            pairs->items[pairs->count++] = (tl_token)(key & MAX_TOKENS);
        }
    }
    free(by_rank);
    return TL_OK;
}

// Deals documents into blocks of a fixed size by first-fit decreasing, in n log n time.
#ifndef TRAIN_DATA_PACKING_H
#define TRAIN_DATA_PACKING_H

#include "tokenloom/common.h"

// Tokens `start` up to `start + length` of a document.
typedef struct packed_piece {
    size_t document;
    size_t start;
    size_t length;
    size_t block;
} packed_piece;

typedef struct packing {
    packed_piece *pieces;  // by block; in a block the longest first, and then the earliest
    size_t piece_count;
    size_t *first_piece;  // [block_count + 1] block b ends where b + 1 starts
    size_t block_count;
} packing;

// An empty document gets no piece. One longer than `block_size` is cut into whole blocks and a
// rest. The caller frees `out` either way.
tl_status packing_plan(packing *out, const size_t *lengths, size_t count, size_t block_size,
                       tl_error *error);

void packing_free(packing *self);

#endif

// First-fit decreasing. A tournament tree over the blocks finds the first with room in log n steps.
#include "train/data/packing.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/sizes.h"

static int compare_sizes(size_t a, size_t b) {
    return (a > b) - (a < b);
}

// A total order, so that the result does not depend on the C library's sort.
static int by_block_then_length(const void *left, const void *right) {
    const packed_piece *a = left;
    const packed_piece *b = right;
    int order = compare_sizes(a->block, b->block);
    order = order != 0 ? order : compare_sizes(b->length, a->length);
    order = order != 0 ? order : compare_sizes(a->document, b->document);
    return order != 0 ? order : compare_sizes(a->start, b->start);
}

static bool cut(packing *self, const size_t *lengths, size_t count, size_t block_size) {
    size_t total = 1;  // calloc may refuse to give nothing
    for (size_t i = 0; i < count; i++) {
        if (!checked_add(total, lengths[i] / block_size + (lengths[i] % block_size > 0), &total)) {
            return false;
        }
    }
    self->pieces = calloc(total, sizeof *self->pieces);
    self->first_piece = calloc(total, sizeof *self->first_piece);
    if (!self->pieces || !self->first_piece) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t start = 0; start < lengths[i];) {
            const size_t length = MIN(block_size, lengths[i] - start);
            self->pieces[self->piece_count++] = (packed_piece){i, start, length, 0};
            start += length;
        }
    }
    return true;
}

static bool place(packing *self, size_t block_size) {
    size_t leaves = 1;
    while (leaves < self->piece_count) {
        leaves *= 2;
    }
    size_t *least_used = calloc(2 * leaves, sizeof *least_used);  // of the blocks under each node
    if (!least_used) {
        return false;
    }
    for (size_t i = 0; i < self->piece_count; i++) {
        packed_piece *piece = &self->pieces[i];
        size_t node = 1;
        while (node < leaves) {
            node = 2 * node + (least_used[2 * node] > block_size - piece->length);
        }
        piece->block = node - leaves;
        self->block_count = MAX(self->block_count, piece->block + 1);
        least_used[node] += piece->length;
        for (node /= 2; node > 0; node /= 2) {
            least_used[node] = MIN(least_used[2 * node], least_used[2 * node + 1]);
        }
    }
    free(least_used);
    return true;
}

tl_status packing_plan(packing *out, const size_t *lengths, size_t count, size_t block_size,
                       tl_error *error) {
    *out = (packing){0};
    if (block_size == 0) {
        return FAIL(error, TL_ERR_ARGUMENT, "block_size must be at least 1");
    }
    if (!cut(out, lengths, count, block_size)) {
        return FAIL_MEMORY(error);
    }
    qsort(out->pieces, out->piece_count, sizeof *out->pieces, by_block_then_length);
    if (!place(out, block_size)) {
        return FAIL_MEMORY(error);
    }
    qsort(out->pieces, out->piece_count, sizeof *out->pieces, by_block_then_length);
    for (size_t i = 0; i < out->piece_count; i++) {
        out->first_piece[out->pieces[i].block + 1] = i + 1;
    }
    return TL_OK;
}

void packing_free(packing *self) {
    free(self->pieces);
    free(self->first_piece);
    *self = (packing){0};
}

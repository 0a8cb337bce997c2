// Attention over one span. Lanes run across keys for the scores and across columns for the values,
// so both halves are the float matrix kernel and no sum runs along a vector.
#ifndef KERNELS_VECTOR_ATTENTION_H
#define KERNELS_VECTOR_ATTENTION_H

#include "kernels/vector/elementwise.h"

enum { WEIGHTS_STRIDE = SPAN_TOKENS + 16 };  // no power of two, for the cache's sake

// Turns the `visible` first scores into weights, and the rest of `padded` into zeros.
static void weigh(float *scores, int visible, int padded, float *highest_and_sum) {
    for (int i = visible; i < padded; i++) {
        scores[i] = -INFINITY;
    }
    floats top = floats_splat(-INFINITY);
    for (int i = 0; i < padded; i += LANES) {
        top = floats_larger(floats_load(scores + i), top);
    }
    const float highest = floats_largest(top);
    floats sums[SUM_VECTORS] = {0};
    for (int i = 0; i < padded; i += SUM_LANES) {
        UNROLLED (v, SUM_VECTORS) {
            float *at = scores + i + (size_t)v * LANES;
            const floats weights = floats_exponential(floats_load(at) - highest);
            floats_store(at, weights);
            sums[v] += weights;
        }
    }
    float lanes[SUM_LANES];
    memcpy(lanes, sums, sizeof sums);
    highest_and_sum[0] = highest;
    highest_and_sum[1] = add_lanes(lanes);
}

// Pages lie anywhere, so each is fetched while the one before it is read.
INLINE uintptr_t distance(const uint8_t *from, const uint8_t *to) {
    return (uintptr_t)to - (uintptr_t)from;
}

INLINE void attend_tile(block_type type, int rows, const span *job, int first) {
    const int visible = job->visible[first + rows - 1];
    const int pages = DIVIDE_UP(visible, PAGE_TOKENS);
    const int size = padded_head_size(job->head_size);
    const size_t stride = partial_size(job->head_size);
    const float *queries = job->queries + (size_t)first * job->head_size;
    float *partials = job->partials + first * stride;
    _Alignas(CACHE_LINE) float weights[FLOAT_TILE_ROWS * WEIGHTS_STRIDE];
    floats sums[FLOAT_TILE_ROWS][PANEL_VECTORS];

    for (int page = 0; page < pages; page++) {
        const uint8_t *keys = job->keys[page];
        const uint8_t *next = page + 1 < pages ? job->keys[page + 1] : job->values[0];
        clear_tile(rows, sums);
        accumulate_floats(type, rows, sums, keys, job->head_size, queries, (size_t)job->head_size,
                          distance(keys, next));
        store_tile(rows, sums, weights + (size_t)page * PAGE_TOKENS, WEIGHTS_STRIDE);
    }
    for (int r = 0; r < rows; r++) {
        weigh(weights + (size_t)r * WEIGHTS_STRIDE, job->visible[first + r],
              ROUND_UP(visible, SUM_LANES), partials + r * stride + size);
    }
    // A query that sees fewer keys than the tile's last gives the others a weight of 0.
    const size_t strip_bytes = (size_t)PAGE_TOKENS * PANEL_ROWS * float_bytes(type);
    for (int strip = 0; strip < size / PANEL_ROWS; strip++) {
        clear_tile(rows, sums);
        for (int page = 0; page < pages; page++) {
            const uint8_t *values = job->values[page];
            const uintptr_t ahead = page + 1 < pages
                                        ? distance(values, job->values[page + 1])
                                        : distance(values, job->values[0]) + strip_bytes;
            accumulate_floats(type, rows, sums, values + strip * strip_bytes,
                              MIN(PAGE_TOKENS, visible - page * PAGE_TOKENS),
                              weights + (size_t)page * PAGE_TOKENS, WEIGHTS_STRIDE, ahead);
        }
        store_tile(rows, sums, partials + (size_t)strip * PANEL_ROWS, stride);
    }
}

INLINE void attend_as(block_type type, const span *job) {
    for (int first = 0, rows = 0; first < job->query_count; first += rows) {
        rows = tile_rows(job->query_count - first, FLOAT_TILE_ROWS);
        WITH_CONSTANT_ROWS(rows, FLOAT_TILE_ROWS, attend_tile(type, ROWS, job, first))
    }
}

static void attend(const span *job) {
    if (job->type == BLOCK_F16) {
        attend_as(BLOCK_F16, job);
    } else {
        attend_as(BLOCK_F32, job);
    }
}

static void merge(float *total, const float *next, int size) {
    float factors[2];
    merge_weights(total + size, next + size, factors);
    for (int i = 0; i < size; i += LANES) {
        const floats kept = floats_load(total + i) * factors[0];
        floats_store(total + i, floats_fma(floats_load(next + i), floats_splat(factors[1]), kept));
    }
}

#endif

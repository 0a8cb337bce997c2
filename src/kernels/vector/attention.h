// Attention over one span. Lanes run across keys for the scores and across columns for the values,
// so both halves are the float matrix kernel and no sum runs along a vector.
#ifndef KERNELS_VECTOR_ATTENTION_H
#define KERNELS_VECTOR_ATTENTION_H

#include "kernels/vector/elementwise.h"

enum { WEIGHTS_STRIDE = SPAN_TOKENS + 16 };  // no power of two, for the cache's sake

// Applies the cap, slope, biases and window to one query's scores, which start at key `first`.
static void adjust(const span *job, int query, int first, float *scores) {
    static const float RAMP[SUM_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const int count = job->visible[query] - first;
    for (int i = 0; job->cap != 0 && i < count; i += LANES) {
        const floats ratio = floats_load(scores + i) * (1 / job->cap);
        floats_store(scores + i, floats_hyperbolic_tangent(ratio) * job->cap);
    }
    for (int i = 0; job->slopes && i < count; i += LANES) {
        const floats offsets = floats_load(RAMP) + (float)(first + i - job->positions[query]);
        const floats slope = floats_splat(job->slopes[query]);
        floats_store(scores + i, floats_fma(offsets, slope, floats_load(scores + i)));
    }
    const float *biases = biases_of(job, query);
    for (int i = 0; biases && i < count; i++) {
        scores[i] += larger(biases[first + i], LOWEST_BIAS);
    }
    for (int i = 0; i < hidden_keys(job, query) - first; i++) {
        scores[i] = -INFINITY;
    }
}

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

// One page's scores, into `scores`.
INLINE void score_page(block_type type, int rows, const span *job, const float *queries,
                       const uint8_t *keys, uintptr_t ahead, float *scores) {
    const int size = job->head_size;
    floats sums[FLOAT_TILE_ROWS][PANEL_VECTORS];
    if (type != BLOCK_Q8_0) {
        clear_tile(rows, sums);
        accumulate_floats(type, rows, sums, keys, size, queries, (size_t)size, ahead);
        store_tile(rows, sums, scores, WEIGHTS_STRIDE);
        return;
    }
    for (int first = 0; first < size; first += PANEL_ROWS, keys += strip_bytes(type)) {
        read_ahead(keys + STRIP_ELEMENTS, ahead, SCALE_BYTES);
        clear_tile(rows, sums);
        accumulate_floats(type, rows, sums, keys, MIN(PANEL_ROWS, size - first), queries + first,
                          (size_t)size, ahead);
        UNROLLED (v, PANEL_VECTORS) {
            const floats scales = floats_load_as(BLOCK_F16, keys + STRIP_ELEMENTS, v);
            UNROLLED (r, rows) {
                float *at = scores + (size_t)r * WEIGHTS_STRIDE + (size_t)v * LANES;
                const floats before = first > 0 ? floats_load(at) : floats_splat(0);
                floats_store(at, floats_fma(sums[r][v], scales, before));
            }
        }
    }
}

// Adds the first `count` values of a strip to the tile, by their `weights`.
INLINE void mix_strip(block_type type, int rows, floats sums[][PANEL_VECTORS], const uint8_t *strip,
                      int count, const float *weights, uintptr_t ahead) {
    if (type != BLOCK_Q8_0) {
        accumulate_floats(type, rows, sums, strip, count, weights, WEIGHTS_STRIDE, ahead);
        return;
    }
    _Alignas(CACHE_LINE) float scaled[FLOAT_TILE_ROWS * PAGE_TOKENS];
    read_ahead(strip + STRIP_ELEMENTS, ahead, SCALE_BYTES);
    UNROLLED (v, PANEL_VECTORS) {
        const floats scales = floats_load_as(BLOCK_F16, strip + STRIP_ELEMENTS, v);
        UNROLLED (r, rows) {
            const floats own =
                floats_load(weights + (size_t)r * WEIGHTS_STRIDE + (size_t)v * LANES);
            floats_store(scaled + (size_t)r * PAGE_TOKENS + (size_t)v * LANES, own * scales);
        }
    }
    accumulate_floats(type, rows, sums, strip, count, scaled, PAGE_TOKENS, ahead);
}

// `weights` are those of the `count` keys from `first`.
static void hand_out(float *out, const float *weights, int first, int count) {
    memset(out, 0, SPAN_TOKENS * sizeof *out);
    memcpy(out + first, weights, (size_t)count * sizeof *out);
}

INLINE void attend_tile(block_type type, int rows, const span *job, int first) {
    const int first_page = hidden_keys(job, first) / PAGE_TOKENS;
    const int skipped = first_page * PAGE_TOKENS;
    const uint8_t *const *key_pages = job->keys + first_page;
    const uint8_t *const *value_pages = job->values + first_page;
    const int visible = job->visible[first + rows - 1] - skipped;
    const int pages = DIVIDE_UP(visible, PAGE_TOKENS);
    const int size = padded_head_size(job->head_size);
    const size_t stride = partial_size(job->head_size);
    const float *queries = job->queries + (size_t)first * job->head_size;
    float *partials = job->partials + first * stride;
    _Alignas(CACHE_LINE) float weights[FLOAT_TILE_ROWS * WEIGHTS_STRIDE];

    for (int page = 0; page < pages; page++) {
        const uint8_t *keys = key_pages[page];
        const uint8_t *next = page + 1 < pages ? key_pages[page + 1] : value_pages[0];
        score_page(type, rows, job, queries, keys, distance(keys, next),
                   weights + (size_t)page * PAGE_TOKENS);
    }
    for (int r = 0; r < rows; r++) {
        float *scores = weights + (size_t)r * WEIGHTS_STRIDE;
        if (job->cap != 0 || job->slopes || job->hidden || biases_of(job, first + r)) {
            adjust(job, first + r, skipped, scores);
        }
        weigh(scores, job->visible[first + r] - skipped, ROUND_UP(visible, SUM_LANES),
              partials + r * stride + size);
        if (job->weights) {
            hand_out(job->weights + (size_t)(first + r) * SPAN_TOKENS, scores, skipped, visible);
        }
    }
    // A query that sees fewer keys than the tile's last gives the others a weight of 0.
    for (int strip = 0; !job->weights && strip < size / PANEL_ROWS; strip++) {
        floats sums[FLOAT_TILE_ROWS][PANEL_VECTORS];
        clear_tile(rows, sums);
        for (int page = 0; page < pages; page++) {
            const uint8_t *values = value_pages[page];
            const uintptr_t ahead = page + 1 < pages
                                        ? distance(values, value_pages[page + 1])
                                        : distance(values, value_pages[0]) + strip_bytes(type);
            mix_strip(type, rows, sums, values + strip * strip_bytes(type),
                      MIN(PAGE_TOKENS, visible - page * PAGE_TOKENS),
                      weights + (size_t)page * PAGE_TOKENS, ahead);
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
    } else if (job->type == BLOCK_Q8_0) {
        attend_as(BLOCK_Q8_0, job);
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

// The training kernels. Like all of this folder, it is included after a lanes.h.
#ifndef KERNELS_VECTOR_GRADIENTS_H
#define KERNELS_VECTOR_GRADIENTS_H

#include "kernels/gradients.h"
#include "kernels/vector/exponential.h"
#include "kernels/vector/slices.h"

enum {
    DENSE_VECTORS = LANES == 4 ? 4 : 2,  // in the width of a tile
    DENSE_COLUMNS = DENSE_VECTORS * LANES,
};

INLINE void finish_dense_row(const floats *sums, int vectors, int columns, bool add, float *out) {
    if (columns >= vectors * LANES) {
        UNROLLED (v, vectors) {
            float *at = out + (size_t)v * LANES;
            floats_store(at, add ? (floats)floats_load(at) + sums[v] : sums[v]);
        }
        return;
    }
    float values[DENSE_COLUMNS];
    UNROLLED (v, vectors) {
        floats_store(values + (size_t)v * LANES, sums[v]);
    }
    for (int i = 0; i < columns; i++) {
        out[i] = add ? out[i] + values[i] : values[i];
    }
}

INLINE void dense_tile(int rows, int vectors, const dense_product *job, int first, int column) {
    const float *left = job->left + first * job->row_stride;
    const float *right = job->right + column / PANEL_ROWS * job->panel_stride + column % PANEL_ROWS;
    float *out = job->out + first * job->out_stride + column;
    floats sums[FLOAT_TILE_ROWS][DENSE_VECTORS];
    UNROLLED (r, rows) {
        __builtin_prefetch(out + r * job->out_stride, 1);
        UNROLLED (v, vectors) {
            sums[r][v] = floats_splat(0);
        }
    }
    for (size_t i = 0; i < (size_t)job->depth; i++) {
        floats weights[DENSE_VECTORS];
        UNROLLED (v, vectors) {
            weights[v] = floats_load(right + i * job->right_stride + (size_t)v * LANES);
        }
        UNROLLED (r, rows) {
            const floats input = floats_splat(left[i * job->depth_stride + r * job->row_stride]);
            UNROLLED (v, vectors) {
                sums[r][v] = floats_fma(weights[v], input, sums[r][v]);
            }
        }
    }
    UNROLLED (r, rows) {
        finish_dense_row(sums[r], vectors, job->columns - column, job->add,
                         out + r * job->out_stride);
    }
}

// Each tile of some rows asks for one of the rows that come next, which may lie far apart.
INLINE void read_next_row(int rows, const dense_product *job, int first, int column) {
    const int row = first + rows + column / DENSE_COLUMNS;
    if (job->depth_stride == 1 && row < MIN(job->rows, first + 2 * rows)) {
        for (size_t i = 0; i < (size_t)job->depth; i += CACHE_LINE / sizeof(float)) {
            __builtin_prefetch(job->left + row * job->row_stride + i, 0, 2);
        }
    }
}

// Some rows of the left side stay in the nearest cache while the right side goes by. An adapter's
// rank often fills only half a tile.
INLINE void dense_rows(int rows, const dense_product *job, int first) {
    int column = 0;
    for (; job->columns - column > DENSE_COLUMNS / 2; column += DENSE_COLUMNS) {
        read_next_row(rows, job, first, column);
        dense_tile(rows, DENSE_VECTORS, job, first, column);
    }
    if (column < job->columns) {
        dense_tile(rows, DENSE_VECTORS / 2, job, first, column);
    }
}

static void multiply(const dense_product *job) {
    for (int first = 0, rows = 0; first < job->rows; first += rows) {
        rows = tile_rows(job->rows - first, FLOAT_TILE_ROWS);
        WITH_CONSTANT_ROWS(rows, FLOAT_TILE_ROWS, dense_rows(ROWS, job, first))
    }
}

INLINE void widen_floats(block_type type, const uint8_t *panel, int first, int count, float *out) {
    const uint8_t *from = panel + (size_t)first * PANEL_ROWS * element_bytes(type);
    for (int v = 0; v < count * PANEL_VECTORS; v++) {
        floats_store(out + (size_t)v * LANES, floats_load_as(type, from, v));
    }
}

INLINE void widen_blocks(block_type type, const uint8_t *panel, int first, int count, float *out) {
    const int zero = BLOCK_CODINGS[type].levels ? 128 : BLOCK_CODINGS[type].zero;
    for (int column = 0; column < count; column += SLICE_COLUMNS) {
        staged_slice slice;
        stage_slice(packed_source(type, panel, (size_t)(first + column) / SLICE_COLUMNS), &slice);
        for (int i = 0; i < SLICE_COLUMNS; i++, out += PANEL_ROWS) {
            const int group = i * slice_groups(type) / SLICE_COLUMNS;
            UNROLLED (v, PANEL_VECTORS) {
                const integers codes = (integers)(slice.quads[i / 4][v] >> i % 4 * 8 & 0xFF) - zero;
                const floats value =
                    slice.scales[group][v] * __builtin_convertvector(codes, floats);
                floats_store(out + (size_t)v * LANES,
                             has_minima(type) ? value + slice.minima[group][v] : value);
            }
        }
    }
}

static void widen(block_type type, const uint8_t *panel, int first, int count, float *out) {
    switch (type) {
#define WIDEN_CASE(type, how)                \
    case type:                               \
        how(type, panel, first, count, out); \
        break;
        WIDEN_CASE(BLOCK_F32, widen_floats)
        WIDEN_CASE(BLOCK_F16, widen_floats)
        WIDEN_CASE(BLOCK_BF16, widen_floats)
        WIDEN_CASE(BLOCK_Q8_0, widen_blocks)
        WIDEN_CASE(BLOCK_Q4_0, widen_blocks)
        WIDEN_CASE(BLOCK_Q4_1, widen_blocks)
        WIDEN_CASE(BLOCK_Q5_0, widen_blocks)
        WIDEN_CASE(BLOCK_Q5_1, widen_blocks)
        WIDEN_CASE(BLOCK_Q2_K, widen_blocks)
        WIDEN_CASE(BLOCK_Q3_K, widen_blocks)
        WIDEN_CASE(BLOCK_Q4_K, widen_blocks)
        WIDEN_CASE(BLOCK_Q5_K, widen_blocks)
        WIDEN_CASE(BLOCK_Q6_K, widen_blocks)
        WIDEN_CASE(BLOCK_IQ4_NL, widen_blocks)
        WIDEN_CASE(BLOCK_IQ4_XS, widen_blocks)
        default:
            break;
    }
}

INLINE void weigh_lanes(float *x, float highest, floats sums[SUM_VECTORS]) {
    UNROLLED (v, SUM_VECTORS) {
        const floats below = floats_load(x + (size_t)v * LANES) - highest;
        const floats weights =
            floats_zero_below(floats_exponential(below), below, floats_splat(-SOFTMAX_FLOOR));
        floats_store(x + (size_t)v * LANES, weights);
        sums[v] += weights;
    }
}

static softmax_terms softmax(float *x, int count, float factor) {
    const int whole = count / SUM_LANES * SUM_LANES;
    float rest[SUM_LANES];
    for (int i = 0; i < SUM_LANES; i++) {
        rest[i] = whole + i < count ? x[whole + i] : -INFINITY;
    }
    floats top = floats_splat(-INFINITY);
    for (int i = 0; i < whole + SUM_LANES; i += LANES) {
        top = floats_larger(floats_load(i < whole ? x + i : rest + i - whole), top);
    }
    const float highest = floats_largest(top);
    floats sums[SUM_VECTORS] = {0};
    for (int i = 0; i < whole; i += SUM_LANES) {
        weigh_lanes(x + i, highest, sums);
    }
    weigh_lanes(rest, highest, sums);
    float lanes[SUM_LANES];
    memcpy(lanes, sums, sizeof sums);
    const float sum = add_lanes(lanes);
    for (int i = 0; i < whole; i += LANES) {
        floats_store(x + i, floats_load(x + i) * (factor / sum));
    }
    for (int i = whole; i < count; i++) {
        x[i] = rest[i - whole] * (factor / sum);
    }
    return (softmax_terms){highest, sum};
}

static void softmax_backward(const float *result, float *gradient, int count) {
    const int whole = count / SUM_LANES * SUM_LANES;
    floats sums[SUM_VECTORS] = {0};
    for (int i = 0; i < whole; i += SUM_LANES) {
        UNROLLED (v, SUM_VECTORS) {
            const int at = i + v * LANES;
            sums[v] = floats_fma(floats_load(result + at), floats_load(gradient + at), sums[v]);
        }
    }
    float lanes[SUM_LANES];
    memcpy(lanes, sums, sizeof sums);
    for (int i = whole; i < count; i++) {
        lanes[i - whole] = fmaf(result[i], gradient[i], lanes[i - whole]);
    }
    const float mean = add_lanes(lanes);
    for (int i = 0; i < whole; i += LANES) {
        floats_store(gradient + i, (floats_load(gradient + i) - mean) * floats_load(result + i));
    }
    for (int i = whole; i < count; i++) {
        gradient[i] = (gradient[i] - mean) * result[i];
    }
}

static void activate_backward(activation kind, float *x, float *factor, const float *gradient,
                              int count) {
    const float linear_term = kind == ACTIVATION_SILU ? 1 : GELU_LINEAR;
    const float cubic_term = kind == ACTIVATION_SILU ? 0 : GELU_CUBIC;
    for (int i = 0; i < count; i += LANES) {
        const floats input = floats_load(x + i);
        const floats outer = floats_load(gradient + i);
        const floats bend = input * input * cubic_term;
        const floats sigmoid = 1 / (1 + floats_exponential(0 - input * (bend + linear_term)));
        const floats slope = sigmoid * (1 + input * (3 * bend + linear_term) * (1 - sigmoid));
        floats_store(x + i, factor ? outer * slope * floats_load(factor + i) : outer * slope);
        if (factor) {
            floats_store(factor + i, outer * (input * sigmoid));
        }
    }
}

#endif

// The integer inner loop on NEON. A panel is 8 vectors wide, so few rows of sums would fill the
// registers. They hold a slice of each row's activations instead, which meets every vector of the
// panel in turn, and the sums of a tall tile stay in the nearest cache.
#ifndef KERNELS_NEON_DOT_H
#define KERNELS_NEON_DOT_H

#include "kernels/neon/products.h"

enum {
    HALF_QUADS = SLICE_QUADS / 2,  // in a vector of activations
    MOST_SHORT_ROWS = 2,           // of a tile whose sums fit the registers too
};

// [row][half of the slice]. Two paired rows share their vectors: eight codes of each in every one.
typedef struct held_inputs {
    int8x16_t codes[BLOCK_TILE_ROWS][2];
} held_inputs;

// How many of a tile's rows go through i8mm in pairs. One pair does not repay the interleaving.
INLINE int paired_rows(int rows) {
    return HAS_I8MM && rows >= 4 ? rows / 2 * 2 : 0;
}

INLINE void hold_inputs(held_inputs *held, int rows, const input_block *inputs, size_t stride) {
    UNROLLED (half, 2) {
        UNROLLED (r, rows) {
            held->codes[r][half] = vld1q_s8(inputs[r * stride].codes + half * sizeof(int8x16_t));
        }
        UNROLLED (pair, paired_rows(rows) / 2) {
            const int r = 2 * pair;
            const int64x2_t first = (int64x2_t)held->codes[r][half];
            const int64x2_t second = (int64x2_t)held->codes[r + 1][half];
            held->codes[r][half] = (int8x16_t)vzip1q_s64(first, second);
            held->codes[r + 1][half] = (int8x16_t)vzip2q_s64(first, second);
        }
    }
}

// Adds two neighbouring quads, from the even `quad`. A pair of rows has its dot products as two
// 2 x 2 matrices, [weight row][input row].
INLINE void add_quads(slice_source from, int rows, int32x4_t *dots, const held_inputs *held,
                      int quad, int vector) {
    const words weights[2] = {load_weights(from, quad, vector),
                              load_weights(from, quad + 1, vector)};
    const int half = quad / HALF_QUADS;
    const int lane = quad % HALF_QUADS;
#ifdef __ARM_FEATURE_MATMUL_INT8
    const words zipped[2] = {vzip1q_u32(weights[0], weights[1]),
                             vzip2q_u32(weights[0], weights[1])};
    UNROLLED (r, paired_rows(rows)) {
        const int8x16_t both = held->codes[r / 2 * 2 + lane / 2][half];
        dots[r] = takes_unsigned(from.type) ? vusmmlaq_s32(dots[r], (uint8x16_t)zipped[r % 2], both)
                                            : vmmlaq_s32(dots[r], (int8x16_t)zipped[r % 2], both);
    }
#endif
    UNROLLED (i, 2) {
        UNROLLED (single, rows - paired_rows(rows)) {
            const int r = paired_rows(rows) + single;
            dots[r] = add_quad(from.type, dots[r], weights[i], held->codes[r][half], lane + i);
        }
    }
}

INLINE void accumulate_vector(slice_source from, int rows, floats sums[][PANEL_VECTORS], int vector,
                              const held_inputs *held, const input_block *inputs, size_t stride) {
    const block_type type = from.type;
    const int steps = SLICE_QUADS / slice_groups(type);
    UNROLLED (group, slice_groups(type)) {
        int32x4_t dots[BLOCK_TILE_ROWS];
        UNROLLED (r, rows) {
            dots[r] = dot_start(type, inputs + r * stride, group);
        }
        UNROLLED (pair, paired_rows(rows) / 2) {
            const int r = 2 * pair;
            dots[r] = dots[r + 1] = vzip1q_s32(dots[r], dots[r + 1]);
        }
        UNROLLED (step, steps / 2) {
            add_quads(from, rows, dots, held, group * steps + 2 * step, vector);
        }
        const group_scales scales = load_scales(from, group, vector);
        UNROLLED (r, rows) {
            int32x4_t own = dots[r];
            if (r < paired_rows(rows)) {
                own = r % 2 ? vuzp2q_s32(dots[r - 1], own) : vuzp1q_s32(own, dots[r + 1]);
            }
            sums[r][vector] =
                add_group(type, sums[r][vector], own, scales, inputs + r * stride, group);
        }
    }
}

// Adds one slice, times `rows` input blocks that lie `stride` apart, to the tile.
INLINE void accumulate_slice(slice_source from, int rows, floats sums[][PANEL_VECTORS],
                             const input_block *inputs, size_t stride) {
    held_inputs held;
    hold_inputs(&held, rows, inputs, stride);
    if (rows <= MOST_SHORT_ROWS) {
        UNROLLED (v, PANEL_VECTORS) {
            accumulate_vector(from, rows, sums, v, &held, inputs, stride);
        }
        return;
    }
    for (int v = 0; v < PANEL_VECTORS; v++) {
        // The inputs' scales and corrections are cheaper to load again than to keep.
        __asm__("" : "+r"(inputs));
        accumulate_vector(from, rows, sums, v, &held, inputs, stride);
    }
}

#endif

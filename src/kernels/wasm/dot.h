// The integer inner loop on WebAssembly, whose only dot product takes pairs of 16-bit numbers. So a
// quad is split into its even and its odd codes, which meet the activations widened likewise.
#ifndef KERNELS_WASM_DOT_H
#define KERNELS_WASM_DOT_H

#include "kernels/wasm/lanes.h"
// The lanes come first.
#include "kernels/vector/slices.h"

// The same in every lane.
typedef struct wide_quad {
    v128_t even;
    v128_t odd;
} wide_quad;

INLINE wide_quad widen_input(const input_block *input, int quad) {
    const v128_t codes = wasm_i32x4_splat(input_quad(input, quad));
    return (wide_quad){wasm_i16x8_shr(wasm_i16x8_shl(codes, 8), 8), wasm_i16x8_shr(codes, 8)};
}

INLINE void accumulate_vector(slice_source from, int rows, floats sums[][PANEL_VECTORS], int vector,
                              wide_quad wide[][SLICE_QUADS], const input_block *inputs,
                              size_t stride) {
    const block_type type = from.type;
    const int steps = SLICE_QUADS / slice_groups(type);
    UNROLLED (group, slice_groups(type)) {
        integers dots[BLOCK_TILE_ROWS] = {0};
        UNROLLED (r, is_centred(type) ? rows : 0) {
            dots[r] += input_correction(type, inputs + r * stride, group) >> (8 - code_bits(type));
        }
        UNROLLED (step, steps) {
            const int quad = quad_at(type, group * steps + step);
            const words codes = load_quad(from, quad, vector);
            const v128_t even = (v128_t)(codes & 0x00FF00FF);
            const v128_t odd = code_bits(type) == 8 ? wasm_u16x8_shr((v128_t)codes, 8)
                                                    : (v128_t)(codes >> 8 & 0x00FF00FF);
            UNROLLED (r, rows) {
                dots[r] += wasm_i32x4_dot_i16x8(even, wide[r][quad].even) +
                           wasm_i32x4_dot_i16x8(odd, wide[r][quad].odd);
            }
        }
        const group_scales scales = load_scales(from, group, vector);
        UNROLLED (r, rows) {
            sums[r][vector] =
                add_group(type, sums[r][vector], dots[r], scales, inputs + r * stride, group);
        }
    }
}

// Adds one slice, times `rows` input blocks that lie `stride` apart, to the tile.
INLINE void accumulate_slice(slice_source from, int rows, floats sums[][PANEL_VECTORS],
                             const input_block *inputs, size_t stride) {
    wide_quad wide[BLOCK_TILE_ROWS][SLICE_QUADS];
    UNROLLED (r, rows) {
        UNROLLED (quad, SLICE_QUADS) {
            wide[r][quad] = widen_input(inputs + r * stride, quad);
        }
    }
    // Unrolled, this would multiply the size of the download and gain nothing.
#pragma clang loop unroll(disable)
    for (int v = 0; v < PANEL_VECTORS; v++) {
        accumulate_vector(from, rows, sums, v, wide, inputs, stride);
    }
}

#endif

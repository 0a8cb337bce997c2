// The integer inner loop on AVX-512 VNNI: one instruction meets a quad of 16 rows with one input.
#ifndef KERNELS_AVX512_DOT_H
#define KERNELS_AVX512_DOT_H

#include "kernels/avx512/lanes.h"
#include "kernels/vector/slices.h"

// With the intrinsic, GCC copies or spills the sum around each use.
INLINE __m512i add_quads(__m512i sum, words weights, __m512i inputs) {
#ifdef __AVX512VNNI__
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(inputs));
    return sum;
#else  // the tests emulate the intrinsics
    return _mm512_dpbusd_epi32(sum, (__m512i)weights, inputs);
#endif
}

// Adds one slice, times `rows` input blocks that lie `stride` apart, to the tile.
INLINE void accumulate_slice(slice_source from, int rows, floats sums[][PANEL_VECTORS],
                             const input_block *inputs, size_t stride) {
    const block_type type = from.type;
    const int steps = SLICE_QUADS / slice_groups(type);
    UNROLLED (group, slice_groups(type)) {
        __m512i dots[BLOCK_TILE_ROWS][PANEL_VECTORS];
        UNROLLED (r, rows) {
            integers start = {0};
            if (is_centred(type)) {
                start += input_correction(type, inputs + r * stride, group);
                start >>= 8 - code_bits(type);
            }
            UNROLLED (v, PANEL_VECTORS) {
                dots[r][v] = (__m512i)start;
            }
        }
        UNROLLED (step, steps) {
            const int quad = quad_at(type, group * steps + step);
            words weights[PANEL_VECTORS];
            UNROLLED (v, PANEL_VECTORS) {
                weights[v] = load_quad(from, quad, v);
            }
            UNROLLED (r, rows) {
                const __m512i input = _mm512_set1_epi32(input_quad(inputs + r * stride, quad));
                UNROLLED (v, PANEL_VECTORS) {
                    dots[r][v] = add_quads(dots[r][v], weights[v], input);
                }
            }
        }
        group_scales scales[PANEL_VECTORS];
        UNROLLED (v, PANEL_VECTORS) {
            scales[v] = load_scales(from, group, v);
        }
        UNROLLED (r, rows) {
            UNROLLED (v, PANEL_VECTORS) {
                sums[r][v] = add_group(type, sums[r][v], (integers)dots[r][v], scales[v],
                                       inputs + r * stride, group);
            }
        }
    }
}

#endif

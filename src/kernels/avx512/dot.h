// The integer inner loop on AVX-512 VNNI: one instruction meets a quad of 16 rows with one input.
#ifndef KERNELS_AVX512_DOT_H
#define KERNELS_AVX512_DOT_H

#include "kernels/avx512/lanes.h"
#include "kernels/vector/slices.h"

// With the intrinsic, GCC copies or spills the sum around each use.
INLINE __m512i add_quads(__m512i sum, words weights, __m512i inputs) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(inputs));
    return sum;
}

// Adds one slice, times `rows` input blocks that lie `stride` apart, to the tile.
INLINE void accumulate_slice(block_type type, int rows, floats sums[][PANEL_VECTORS],
                             const uint8_t *panel, slice_place place, const input_block *inputs,
                             size_t stride) {
    const int steps = SLICE_QUADS / slice_groups(type);
    UNROLLED (group, slice_groups(type)) {
        __m512i dots[BLOCK_TILE_ROWS][PANEL_VECTORS];
        UNROLLED (r, rows) {
            __m512i start = _mm512_set1_epi32(input_correction(type, inputs + r * stride, group));
            if (zero_code_bits(type) < 7) {
                start = _mm512_srai_epi32(start, 7 - zero_code_bits(type));
            }
            UNROLLED (v, PANEL_VECTORS) {
                dots[r][v] = start;
            }
        }
        UNROLLED (step, steps) {
            const int quad = quad_at(type, group * steps + step);
            words weights[PANEL_VECTORS];
            UNROLLED (v, PANEL_VECTORS) {
                weights[v] = load_quad(type, panel + place.planes, quad, v);
            }
            UNROLLED (r, rows) {
                const __m512i input = _mm512_set1_epi32(input_quad(inputs + r * stride, quad));
                UNROLLED (v, PANEL_VECTORS) {
                    dots[r][v] = add_quads(dots[r][v], weights[v], input);
                }
            }
        }
        floats scales[PANEL_VECTORS];
        UNROLLED (v, PANEL_VECTORS) {
            scales[v] = load_scales(type, panel, place, group, v);
        }
        UNROLLED (r, rows) {
            const floats scale = floats_splat(inputs[r * stride].scale);
            UNROLLED (v, PANEL_VECTORS) {
                sums[r][v] =
                    floats_fma(_mm512_cvtepi32_ps(dots[r][v]), scales[v] * scale, sums[r][v]);
            }
        }
    }
}

#endif

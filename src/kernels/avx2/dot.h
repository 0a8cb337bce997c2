// The integer inner loop on AVX2. vpmaddubsw adds pairs of byte products in 16 bits; the sums are
// widened as seldom as the size of the codes allows.
#ifndef KERNELS_AVX2_DOT_H
#define KERNELS_AVX2_DOT_H

#include "kernels/avx2/lanes.h"
#include "kernels/vector/slices.h"

enum { STEP_VECTORS = 2 };  // of the panel at a time, for lack of registers

// How many quads fit a 16-bit sum: 2 * 127 * the largest code each, which is 128, 63 or 15.
INLINE int quads_per_widening(block_type type) {
    return type == BLOCK_Q8_0 ? 1 : type == BLOCK_Q6_K ? 2 : 8;
}

// Keeps the compiler from regrouping a chain of sums into a tree that spills.
INLINE __m256i pinned(__m256i value) {
    __asm__("" : "+x"(value));
    return value;
}

// 16-bit sums of `count` quads, for each row and each of the step's vectors.
INLINE void multiply_quads(block_type type, int rows, __m256i narrow[][STEP_VECTORS],
                           const uint8_t *planes, int first_vector, int first_step, int count,
                           const input_block *inputs, size_t stride) {
    UNROLLED (step, count) {
        const int quad = quad_at(type, first_step + step);
        __m256i weights[STEP_VECTORS];
        __m256i signs[STEP_VECTORS];
        UNROLLED (v, STEP_VECTORS) {
            weights[v] = (__m256i)load_quad(type, planes, quad, first_vector + v);
            signs[v] = weights[v] ^ _mm256_set1_epi8(-128);
            // Codes up to 255 would overflow, so 8-bit weights hand their sign to the inputs.
            weights[v] = type == BLOCK_Q8_0 ? _mm256_abs_epi8(signs[v]) : weights[v];
        }
        UNROLLED (r, rows) {
            const __m256i input = _mm256_set1_epi32(input_quad(inputs + r * stride, quad));
            UNROLLED (v, STEP_VECTORS) {
                const __m256i pairs = _mm256_maddubs_epi16(
                    weights[v], type == BLOCK_Q8_0 ? _mm256_sign_epi8(input, signs[v]) : input);
                narrow[r][v] = step == 0 ? pairs : pinned(_mm256_add_epi16(narrow[r][v], pairs));
            }
        }
    }
}

INLINE void accumulate_group(block_type type, int rows, floats sums[][PANEL_VECTORS],
                             const uint8_t *panel, slice_place place, int group, int first_vector,
                             const input_block *inputs, size_t stride) {
    const int steps = SLICE_QUADS / slice_groups(type);
    const int run = quads_per_widening(type);
    __m256i dots[BLOCK_TILE_ROWS][STEP_VECTORS];
    UNROLLED (part, steps / run) {
        __m256i narrow[BLOCK_TILE_ROWS][STEP_VECTORS];
        multiply_quads(type, rows, narrow, panel + place.planes, first_vector,
                       group * steps + part * run, run, inputs, stride);
        UNROLLED (r, rows) {
            UNROLLED (v, STEP_VECTORS) {
                const __m256i wide = _mm256_madd_epi16(narrow[r][v], _mm256_set1_epi16(1));
                dots[r][v] = part == 0 ? wide : pinned(_mm256_add_epi32(dots[r][v], wide));
            }
        }
    }
    floats scales[STEP_VECTORS];
    UNROLLED (v, STEP_VECTORS) {
        scales[v] = load_scales(type, panel, place, group, first_vector + v);
    }
    UNROLLED (r, rows) {
        const input_block *input = inputs + r * stride;
        const __m256i correction = _mm256_srai_epi32(
            _mm256_set1_epi32(input_correction(type, input, group)), 7 - zero_code_bits(type));
        UNROLLED (v, STEP_VECTORS) {
            const __m256i dot =
                type == BLOCK_Q8_0 ? dots[r][v] : _mm256_add_epi32(dots[r][v], correction);
            floats *sum = &sums[r][first_vector + v];
            *sum = floats_fma(_mm256_cvtepi32_ps(dot), scales[v] * input->scale, *sum);
        }
    }
}

// Adds one slice, times `rows` input blocks that lie `stride` apart, to the tile.
INLINE void accumulate_slice(block_type type, int rows, floats sums[][PANEL_VECTORS],
                             const uint8_t *panel, slice_place place, const input_block *inputs,
                             size_t stride) {
    UNROLLED (part, PANEL_VECTORS / STEP_VECTORS) {
        // Inputs are cheaper to load again than to keep from the step before.
        __asm__("" : "+r"(inputs));
        UNROLLED (group, slice_groups(type)) {
            accumulate_group(type, rows, sums, panel, place, group, part * STEP_VECTORS, inputs,
                             stride);
        }
    }
}

#endif

// The integer inner loop on AVX2. vpmaddubsw adds pairs of byte products in 16 bits; the sums are
// widened as seldom as the size of the codes allows.
#ifndef KERNELS_AVX2_DOT_H
#define KERNELS_AVX2_DOT_H

#include "kernels/avx2/lanes.h"
#include "kernels/vector/slices.h"

enum { STEP_VECTORS = 2 };  // of the panel at a time, for lack of registers

// How many quads fit a 16-bit sum, at 2 * 127 * the largest weight each. Centred codes may wrap
// around on the way: with the correction, their sum ends within range.
INLINE int quads_per_widening(block_type type) {
    if (code_bits(type) == 8) {
        return 1;
    }
    return code_bits(type) == 5 && !is_centred(type) ? 4 : SLICE_QUADS / slice_groups(type);
}

INLINE __m256i narrow_correction(block_type type, const input_block *input, int group) {
    const bool whole = slice_groups(type) == 1;
    int32_t pair;
    memcpy(&pair, whole ? input->pair_corrections : input->half_pair_corrections[group],
           sizeof pair);
    const int excess = (whole ? 5 : 6) - code_bits(type);
    return excess ? _mm256_srai_epi16(_mm256_set1_epi32(pair), excess) : _mm256_set1_epi32(pair);
}

// With the intrinsics, GCC regroups a chain of sums into a tree that spills, or copies each sum.
INLINE __m256i add_narrow(__m256i sum, __m256i more) {
    __asm__("vpaddw %1, %0, %0" : "+x"(sum) : "x"(more));
    return sum;
}

INLINE __m256i add_wide(__m256i sum, __m256i more) {
    __asm__("vpaddd %1, %0, %0" : "+x"(sum) : "x"(more));
    return sum;
}

// 16-bit sums of `count` quads, for each row and each of the step's vectors.
INLINE void multiply_quads(slice_source from, int rows, __m256i narrow[][STEP_VECTORS],
                           int first_vector, int first_step, int count, const input_block *inputs,
                           size_t stride) {
    // Codes up to 255 would overflow, so 8-bit weights hand their sign to the inputs.
    const bool is_signed = code_bits(from.type) == 8;
    UNROLLED (step, count) {
        const int quad = quad_at(from.type, first_step + step);
        __m256i weights[STEP_VECTORS];
        __m256i signs[STEP_VECTORS];
        UNROLLED (v, STEP_VECTORS) {
            weights[v] = (__m256i)load_quad(from, quad, first_vector + v);
            signs[v] = (__m256i)((words)weights[v] ^ EACH_BYTE(0x80));
            weights[v] = is_signed ? _mm256_abs_epi8(signs[v]) : weights[v];
        }
        UNROLLED (r, rows) {
            const __m256i input = _mm256_set1_epi32(input_quad(inputs + r * stride, quad));
            UNROLLED (v, STEP_VECTORS) {
                const __m256i pairs = _mm256_maddubs_epi16(
                    weights[v], is_signed ? _mm256_sign_epi8(input, signs[v]) : input);
                narrow[r][v] = step == 0 ? pairs : add_narrow(narrow[r][v], pairs);
            }
        }
    }
}

INLINE void accumulate_group(slice_source from, int rows, floats sums[][PANEL_VECTORS], int group,
                             int first_vector, const input_block *inputs, size_t stride) {
    const block_type type = from.type;
    const int steps = SLICE_QUADS / slice_groups(type);
    const int run = quads_per_widening(type);
    __m256i dots[BLOCK_TILE_ROWS][STEP_VECTORS];
    UNROLLED (part, steps / run) {
        __m256i narrow[BLOCK_TILE_ROWS][STEP_VECTORS];
        multiply_quads(from, rows, narrow, first_vector, group * steps + part * run, run, inputs,
                       stride);
        UNROLLED (r, rows) {
            UNROLLED (v, STEP_VECTORS) {
                __m256i pairs = narrow[r][v];
                if (is_centred(type) && code_bits(type) < 8) {
                    pairs = _mm256_add_epi16(pairs,
                                             narrow_correction(type, inputs + r * stride, group));
                }
                const __m256i wide = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
                dots[r][v] = part == 0 ? wide : add_wide(dots[r][v], wide);
            }
        }
    }
    group_scales scales[STEP_VECTORS];
    UNROLLED (v, STEP_VECTORS) {
        scales[v] = load_scales(from, group, first_vector + v);
    }
    UNROLLED (r, rows) {
        UNROLLED (v, STEP_VECTORS) {
            floats *sum = &sums[r][first_vector + v];
            *sum =
                add_group(type, *sum, (integers)dots[r][v], scales[v], inputs + r * stride, group);
        }
    }
}

// Adds one slice, times `rows` input blocks that lie `stride` apart, to the tile.
INLINE void accumulate_slice(slice_source from, int rows, floats sums[][PANEL_VECTORS],
                             const input_block *inputs, size_t stride) {
    UNROLLED (part, PANEL_VECTORS / STEP_VECTORS) {
        // Inputs are cheaper to load again than to keep from the step before.
        __asm__("" : "+r"(inputs));
        UNROLLED (group, slice_groups(from.type)) {
            accumulate_group(from, rows, sums, group, part * STEP_VECTORS, inputs, stride);
        }
    }
}

#endif

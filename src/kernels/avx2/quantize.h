// Quantises activations. A block is 32 bytes, so AVX-512 uses this too.
#ifndef KERNELS_AVX2_QUANTIZE_H
#define KERNELS_AVX2_QUANTIZE_H

#include <immintrin.h>

#include "kernels/arithmetic.h"

INLINE uint32_t largest_magnitude(const __m256 values[4]) {
    const __m256i magnitude = _mm256_set1_epi32(0x7FFFFFFF);
    __m256i top = (__m256i)values[0] & magnitude;
    UNROLLED (i, 3) {
        top = _mm256_max_epi32(top, (__m256i)values[i + 1] & magnitude);
    }
    __m128i half = _mm_max_epi32(_mm256_castsi256_si128(top), _mm256_extracti128_si256(top, 1));
    half = _mm_max_epi32(half, _mm_shuffle_epi32(half, 0x4E));
    return (uint32_t)_mm_cvtsi128_si32(_mm_max_epi32(half, _mm_shuffle_epi32(half, 0xB1)));
}

static void quantize(const float *x, int count, input_block *out, size_t stride) {
    for (int block = 0; block < count; block++, x += SLICE_COLUMNS, out += stride) {
        __m256 values[4];
        UNROLLED (i, 4) {
            values[i] = _mm256_loadu_ps(x + (size_t)i * 8);
        }
        const float factor = set_block_scale(out, largest_magnitude(values));
        __m256i wide[4];
        UNROLLED (i, 4) {
            wide[i] = _mm256_cvtps_epi32(values[i] * factor);
        }
        const __m256i mixed = _mm256_packs_epi16(_mm256_packs_epi32(wide[0], wide[1]),
                                                 _mm256_packs_epi32(wide[2], wide[3]));
        const __m256i codes =
            _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
        _mm256_storeu_si256((void *)out->codes, codes);
        __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), codes);
        pairs = _mm256_add_epi16(pairs, _mm256_shuffle_epi32(pairs, 0x4E));
        pairs = _mm256_add_epi16(pairs, _mm256_shuffle_epi32(pairs, 0xB1));
        const int32_t halves[2] = {_mm256_extract_epi32(pairs, 0), _mm256_extract_epi32(pairs, 4)};
        int32_t sums[2][2] = {{(int16_t)halves[0], halves[0] >> 16},
                              {(int16_t)halves[1], halves[1] >> 16}};
        set_block_sums(out, sums);
    }
}

#endif

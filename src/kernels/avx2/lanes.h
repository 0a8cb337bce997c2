// The vector operations that kernels/vector is written in, on AVX2.
#ifndef KERNELS_AVX2_LANES_H
#define KERNELS_AVX2_LANES_H

#include <immintrin.h>

#include "kernels/panel.h"

#define LANES 8
#define REGISTERS 16
#define FLOAT_TILE_ROWS 6
#define BLOCK_TILE_ROWS 4

typedef float floats __attribute__((vector_size(32)));

#define floats_splat _mm256_set1_ps
#define floats_load _mm256_loadu_ps
#define floats_store _mm256_storeu_ps
#define floats_fma _mm256_fmadd_ps
#define floats_larger _mm256_max_ps
#define floats_smaller _mm256_min_ps

INLINE float floats_largest(floats x) {
    __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
    half = _mm_max_ps(half, _mm_movehl_ps(half, half));
    return _mm_cvtss_f32(_mm_max_ss(half, _mm_movehdup_ps(half)));
}

INLINE floats floats_load_f16(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

INLINE floats floats_load_bf16(const void *from) {
    return (floats)_mm256_slli_epi32(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)), 16);
}

INLINE floats floats_load_int8(const void *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64(from)));
}

// Each byte of `indices`, from 0 to 15, becomes that one of the 16 bytes at `table`.
#define bytes_look_up(table, indices) \
    _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(table)), (__m256i)(indices))

INLINE void floats_store_f16(void *to, floats x) {
    _mm_storeu_si128(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

// `value`, but 0 where x < limit.
INLINE floats floats_zero_below(floats value, floats x, floats limit) {
    return _mm256_and_ps(_mm256_cmp_ps(x, limit, _CMP_NLT_UQ), value);
}

#endif

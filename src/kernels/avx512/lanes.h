// The vector operations that kernels/vector is written in, on AVX-512.
#ifndef KERNELS_AVX512_LANES_H
#define KERNELS_AVX512_LANES_H

#include <immintrin.h>

#include "kernels/panel.h"

#define LANES 16
#define REGISTERS 32
#define FLOAT_TILE_ROWS 12
#define BLOCK_TILE_ROWS 6

typedef float floats __attribute__((vector_size(64)));

#define floats_splat _mm512_set1_ps
#define floats_load _mm512_loadu_ps
#define floats_store _mm512_storeu_ps
#define floats_fma _mm512_fmadd_ps
#define floats_larger _mm512_max_ps
#define floats_smaller _mm512_min_ps
#define floats_largest _mm512_reduce_max_ps

INLINE floats floats_load_f16(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

INLINE floats floats_load_bf16(const void *from) {
    return (floats)_mm512_slli_epi32(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)), 16);
}

INLINE floats floats_load_int8(const void *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128(from)));
}

// Each byte of `indices`, from 0 to 15, becomes that one of the 16 bytes at `table`.
#define bytes_look_up(table, indices) \
    _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128(table)), (__m512i)(indices))

INLINE void floats_store_f16(void *to, floats x) {
    _mm256_storeu_si256(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

// `value`, but 0 where x < limit.
INLINE floats floats_zero_below(floats value, floats x, floats limit) {
    return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(x, limit, _CMP_NLT_UQ), value);
}

#endif

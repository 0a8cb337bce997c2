// AVX-512's intrinsics on SIMDe, so that a CPU with only AVX2 can run its kernels.
#ifndef KERNELS_EMULATION_H
#define KERNELS_EMULATION_H

#include <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#define SIMDE_NO_INLINE
#include <simde/x86/avx512.h>

// What SIMDe 0.7.4 lacks, from two halves.
// NOLINTBEGIN
typedef union two_halves {
    simde__m512 whole_floats;
    simde__m512i whole_integers;
    __m256 floats[2];
    __m256i integers[2];
} two_halves;

#define FLOATS(low, high) ((two_halves){.floats = {low, high}}.whole_floats)
#define INTEGERS(low, high) ((two_halves){.integers = {low, high}}.whole_integers)
#define FLOAT_HALF(x, i) ((two_halves){.whole_floats = (x)}.floats[i])
#define INTEGER_HALF(x, i) ((two_halves){.whole_integers = (x)}.integers[i])
#define LOW(x) _mm256_castsi256_si128(x)
#define HIGH(x) _mm256_extracti128_si256(x, 1)

static float largest_of(simde__m512 x) {
    float largest = x[0];
    for (int i = 1; i < 16; i++) {
        largest = x[i] > largest ? x[i] : largest;
    }
    return largest;
}

#undef _mm512_reduce_max_ps
#undef _mm512_cvtepi32_ps
#undef _mm512_cvtepi8_epi32
#undef _mm512_cvtepu16_epi32
#undef _mm512_cvtph_ps
#undef _mm512_cvtps_ph
#define _mm512_reduce_max_ps largest_of
#define _mm512_cvtepi32_ps(x) \
    FLOATS(_mm256_cvtepi32_ps(INTEGER_HALF(x, 0)), _mm256_cvtepi32_ps(INTEGER_HALF(x, 1)))
#define _mm512_cvtepi8_epi32(x) \
    INTEGERS(_mm256_cvtepi8_epi32(x), _mm256_cvtepi8_epi32(_mm_srli_si128(x, 8)))
#define _mm512_cvtepu16_epi32(x) \
    INTEGERS(_mm256_cvtepu16_epi32(LOW(x)), _mm256_cvtepu16_epi32(HIGH(x)))
#define _mm512_cvtph_ps(x) FLOATS(_mm256_cvtph_ps(LOW(x)), _mm256_cvtph_ps(HIGH(x)))
#define _mm512_cvtps_ph(x, mode)                              \
    _mm256_set_m128i(_mm256_cvtps_ph(FLOAT_HALF(x, 1), mode), \
                     _mm256_cvtps_ph(FLOAT_HALF(x, 0), mode))
// NOLINTEND

#define KERNELS_ROLLED

#endif

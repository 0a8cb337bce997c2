// Quantises activations on NEON.
#ifndef KERNELS_NEON_QUANTIZE_H
#define KERNELS_NEON_QUANTIZE_H

#include "kernels/arithmetic.h"
#include "kernels/neon/lanes.h"

enum { BLOCK_VECTORS = SLICE_COLUMNS / LANES, HALF_VECTORS = BLOCK_VECTORS / 2 };

// Stores 16 codes, and sums the first two of every four and the other two.
INLINE void quantize_half(const floats *values, float factor, int8_t *out, int32_t sums[2]) {
    int16x8_t wide[HALF_VECTORS];
    UNROLLED (i, HALF_VECTORS) {
        wide[i] = (int16x8_t)vcvtnq_s32_f32(values[i] * factor);
    }
    const int8x16_t codes =
        vuzp1q_s8((int8x16_t)vuzp1q_s16(wide[0], wide[1]), (int8x16_t)vuzp1q_s16(wide[2], wide[3]));
    vst1q_s8(out, codes);
    const int16x8_t pairs = vpaddlq_s8(codes);
    const int32x4_t folded = vaddl_s16(vget_low_s16(pairs), vget_high_s16(pairs));
    vst1_s32(sums, vadd_s32(vget_low_s32(folded), vget_high_s32(folded)));
}

static void quantize(const float *x, int count, input_block *out, size_t stride) {
    for (int block = 0; block < count; block++, x += SLICE_COLUMNS, out += stride) {
        floats values[BLOCK_VECTORS];
        uint32x4_t top = vdupq_n_u32(0);
        UNROLLED (i, BLOCK_VECTORS) {
            values[i] = floats_load(x + (size_t)i * LANES);
            top = vmaxq_u32(top, (uint32x4_t)vabsq_f32(values[i]));
        }
        const float factor = set_block_scale(out, vmaxvq_u32(top));
        int32_t sums[2][2];
        quantize_half(values, factor, out->codes, sums[0]);
        quantize_half(values + HALF_VECTORS, factor, out->codes + SLICE_COLUMNS / 2, sums[1]);
        set_block_sums(out, sums);
    }
}

#endif

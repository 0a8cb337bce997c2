// Quantises activations on WebAssembly.
#ifndef KERNELS_WASM_QUANTIZE_H
#define KERNELS_WASM_QUANTIZE_H

#include "base/sizes.h"
#include "kernels/wasm/lanes.h"

enum { BLOCK_VECTORS = SLICE_COLUMNS / LANES, HALF_VECTORS = BLOCK_VECTORS / 2 };

// Stores 16 codes, and sums the first two of every four and the other two.
INLINE void quantize_half(const floats *values, float factor, int8_t *out, int32_t sums[2]) {
    v128_t wide[HALF_VECTORS];
    v128_t total = {0};
    UNROLLED (i, HALF_VECTORS) {
        wide[i] = wasm_i32x4_trunc_sat_f32x4(wasm_f32x4_nearest((v128_t)(values[i] * factor)));
        total += wide[i];
    }
    wasm_v128_store(out, wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(wide[0], wide[1]),
                                                 wasm_i16x8_narrow_i32x4(wide[2], wide[3])));
    sums[0] = total[0] + total[1];
    sums[1] = total[2] + total[3];
}

static void quantize(const float *x, int count, input_block *out, size_t stride) {
    for (int block = 0; block < count; block++, x += SLICE_COLUMNS, out += stride) {
        floats values[BLOCK_VECTORS];
        v128_t top = {0};
        UNROLLED (i, BLOCK_VECTORS) {
            values[i] = floats_load(x + (size_t)i * LANES);
            top = wasm_i32x4_max(top, wasm_f32x4_abs((v128_t)values[i]));
        }
        const int32_t halves[2] = {MAX(top[0], top[1]), MAX(top[2], top[3])};
        const float factor = set_block_scale(out, (uint32_t)MAX(halves[0], halves[1]));
        int32_t sums[2][2];
        quantize_half(values, factor, out->codes, sums[0]);
        quantize_half(values + HALF_VECTORS, factor, out->codes + SLICE_COLUMNS / 2, sums[1]);
        set_block_sums(out, sums);
    }
}

#endif

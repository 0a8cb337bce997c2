// The vector operations that kernels/vector is written in, on WebAssembly's 128-bit SIMD.
#ifndef KERNELS_WASM_LANES_H
#define KERNELS_WASM_LANES_H

#include <wasm_simd128.h>

#include "kernels/arithmetic.h"

// The engine gives out the registers, and on x86 it has 16.
#define LANES 4
#define REGISTERS 16
#define FLOAT_TILE_ROWS 2
#define BLOCK_TILE_ROWS 3

typedef float floats __attribute__((vector_size(4 * LANES)));

#define floats_splat(value) ((floats)wasm_f32x4_splat(value))
#define floats_load(from) ((floats)wasm_v128_load(from))
#define floats_store(to, value) wasm_v128_store(to, (v128_t)(value))

// This rounds twice where the reference rounds once, and is the only difference between them.
// Relaxed SIMD may fuse the two or not, as the machine likes, so its results would not repeat.
INLINE floats floats_fma(floats a, floats b, floats sum) {
    return a * b + sum;
}

INLINE floats floats_larger(floats a, floats b) {
    return (floats)wasm_f32x4_pmax((v128_t)b, (v128_t)a);
}

INLINE floats floats_smaller(floats a, floats b) {
    return (floats)wasm_f32x4_pmin((v128_t)b, (v128_t)a);
}

INLINE float floats_largest(floats x) {
    return larger(larger(x[0], x[1]), larger(x[2], x[3]));
}

// As float_from_f16. A shift and one multiplication would do, but slowly for subnormal numbers.
INLINE floats floats_load_f16(const void *from) {
    const v128_t bits = wasm_i32x4_load16x4(from);
    const v128_t rest = bits & 0x7FFF;
    const v128_t subnormal = (v128_t)((floats)wasm_f32x4_convert_i32x4(rest) * 0x1p-24F);
    const v128_t normal = ((rest << 13) + ((127 - 15) << 23)) | ((rest > 0x7BFF) & (255 << 23));
    return (floats)(wasm_v128_bitselect(subnormal, normal, rest < 0x0400) | (bits & INT32_MIN));
}

INLINE floats floats_load_bf16(const void *from) {
    return (floats)wasm_i32x4_shl(wasm_u32x4_load16x4(from), 16);
}

INLINE floats floats_load_int8(const void *from) {
    const v128_t halves = wasm_i16x8_extend_low_i8x16(wasm_v128_load32_zero(from));
    return (floats)wasm_f32x4_convert_i32x4(wasm_i32x4_extend_low_i16x8(halves));
}

// Each byte of `indices`, from 0 to 15, becomes that one of the 16 bytes at `table`.
#define bytes_look_up(table, indices) wasm_i8x16_swizzle(wasm_v128_load(table), (v128_t)(indices))

INLINE void floats_store_f16(uint16_t *to, floats x) {
    UNROLLED (i, LANES) {
        to[i] = float_to_f16(x[i]);
    }
}

// `value`, but 0 where x < limit.
INLINE floats floats_zero_below(floats value, floats x, floats limit) {
    return (floats)wasm_v128_andnot((v128_t)value, (v128_t)(x < limit));
}

#endif

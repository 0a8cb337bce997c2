// The vector operations that kernels/vector is written in, on NEON.
#ifndef KERNELS_NEON_LANES_H
#define KERNELS_NEON_LANES_H

#include <arm_neon.h>
#include <string.h>

#include "kernels/panel.h"

#define LANES 4
#define REGISTERS 32
#define FLOAT_TILE_ROWS 6
#define BLOCK_TILE_ROWS 6

typedef float32x4_t floats;

#define floats_splat vdupq_n_f32
#define floats_load vld1q_f32
#define floats_store vst1q_f32
#define floats_largest vmaxvq_f32

INLINE floats floats_fma(floats a, floats b, floats sum) {
    return vfmaq_f32(sum, a, b);
}

// fmax and fmin treat NaN and the two zeros otherwise than the reference does.
INLINE floats floats_larger(floats a, floats b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

INLINE floats floats_smaller(floats a, floats b) {
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

INLINE floats floats_load_f16(const void *from) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
}

INLINE floats floats_load_bf16(const void *from) {
    return (floats)vshll_n_u16(vreinterpret_u16_u8(vld1_u8(from)), 16);
}

INLINE floats floats_load_int8(const void *from) {
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return vcvtq_f32_s32(vmovl_s16(vget_low_s16(vmovl_s8(vcreate_s8(word)))));
}

// Each byte of `indices`, from 0 to 15, becomes that one of the 16 bytes at `table`.
#define bytes_look_up(table, indices) vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)(indices))

INLINE void floats_store_f16(void *to, floats x) {
    vst1_u8(to, vreinterpret_u8_f16(vcvt_f16_f32(x)));
}

// `value`, but 0 where x < limit.
INLINE floats floats_zero_below(floats value, floats x, floats limit) {
    return (floats)vbicq_u32((uint32x4_t)value, vcltq_f32(x, limit));
}

#endif

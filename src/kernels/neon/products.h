// NEON's byte products. The file is compiled with the dot-product extension alone and with i8mm.
#ifndef KERNELS_NEON_PRODUCTS_H
#define KERNELS_NEON_PRODUCTS_H

#include "kernels/neon/lanes.h"
#include "kernels/vector/slices.h"

#ifdef __ARM_FEATURE_MATMUL_INT8
#define HAS_I8MM true
#else
#define HAS_I8MM false
#endif

// Codes of up to 7 bits pass for signed bytes. Only i8mm can take those of 8 bits as they are.
INLINE bool takes_unsigned(block_type type) {
    return HAS_I8MM && slice_planes(type) == 8;
}

// Otherwise flipping the top bit centres them. For levels, that cancels load_quad's own flip.
INLINE bool flips_codes(block_type type) {
    return code_bits(type) == 8 && !takes_unsigned(type);
}

INLINE words load_weights(slice_source from, int quad, int vector) {
    return load_quad(from, quad, vector) ^ (flips_codes(from.type) ? EACH_BYTE(0x80) : 0);
}

// Where a group's dot product starts, so that it ends without the offset of the codes.
INLINE int32x4_t dot_start(block_type type, const input_block *input, int group) {
    if (!is_centred(type) || flips_codes(type)) {
        return vdupq_n_s32(0);
    }
    return vdupq_n_s32(input_correction(type, input, group)) >> (8 - code_bits(type));
}

// The lane of an intrinsic must be a literal.
#define WITH_LANE(intrinsic, sum, weights, inputs, lane) \
    ((lane) == 0   ? intrinsic(sum, weights, inputs, 0)  \
     : (lane) == 1 ? intrinsic(sum, weights, inputs, 1)  \
     : (lane) == 2 ? intrinsic(sum, weights, inputs, 2)  \
                   : intrinsic(sum, weights, inputs, 3))

// A quad of four rows of weights, times the four activations in one lane of `inputs`.
INLINE int32x4_t add_quad(block_type type, int32x4_t sum, words weights, int8x16_t inputs,
                          int lane) {
#ifdef __ARM_FEATURE_MATMUL_INT8
    if (takes_unsigned(type)) {
        return WITH_LANE(vusdotq_laneq_s32, sum, (uint8x16_t)weights, inputs, lane);
    }
#endif
    (void)type;
    return WITH_LANE(vdotq_laneq_s32, sum, (int8x16_t)weights, inputs, lane);
}

#endif

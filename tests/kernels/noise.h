// Seeded random inputs for the tests of kernels and shaders. The test frees `memory`.
#ifndef KERNELS_NOISE_H
#define KERNELS_NOISE_H

#include <string.h>

#include "base/arena.h"
#include "base/half.h"
#include "kernels/panel.h"
#include "support/testing.h"

static arena memory;
static uint64_t noise = 1;

static inline uint32_t random_bits(void) {
    noise = noise * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(noise >> 32);
}

static inline void *allocate(size_t bytes) {
    void *block = arena_allocate(&memory, bytes, 1);
    assert_non_null(block);
    return block;
}

static inline float *random_floats(size_t count, float spread) {
    float *values = allocate(count * sizeof *values);
    for (size_t i = 0; i < count; i++) {
        values[i] = spread * ((float)random_bits() * 0x1p-31F - 1);
    }
    return values;
}

// `count` values in the file layout. Codes are random bytes, or all `fill` if that is not negative.
static inline uint8_t *random_weights(block_type type, size_t count, int fill) {
    const size_t bytes = block_bytes(type, count);
    uint8_t *data = allocate(bytes);
    if (!is_quantized(type)) {
        BLOCK_TRAITS[type].encode(random_floats(count, 1), data, count);
        return data;
    }
    for (size_t i = 0; i < bytes; i++) {
        data[i] = (uint8_t)(fill < 0 ? random_bits() : (uint32_t)fill);
    }
    static const size_t scale_offsets[BLOCK_TYPE_COUNT] = {
        [BLOCK_Q2_K] = offsetof(block_q2_k, scale),
        [BLOCK_Q3_K] = offsetof(block_q3_k, scale),
        [BLOCK_Q6_K] = offsetof(block_q6_k, scale),
    };
    for (size_t at = 0; at < bytes; at += BLOCK_TRAITS[type].bytes) {
        const uint16_t scale_and_minimum[2] = {float_to_f16(*random_floats(1, 0.001F)),
                                               float_to_f16(*random_floats(1, 0.001F))};
        memcpy(data + at + scale_offsets[type], scale_and_minimum, has_minima(type) ? 4 : 2);
    }
    return data;
}

#endif

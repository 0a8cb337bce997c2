// Decodes each block type, and encodes the floats.
// Inner loops have fixed lengths and local operands, so that the compiler turns them into vectors.
#include "format/blocks.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/half.h"
#include "base/sizes.h"
#include "format/quantize.h"
#include "format/unpack.h"

static void store_half(uint8_t *bytes, uint16_t bits) {
    memcpy(bytes, &bits, sizeof bits);
}

static void decode_f32(const void *blocks, float *values, size_t count) {
    memcpy(values, blocks, count * sizeof *values);
}

static void encode_f32(const float *values, void *blocks, size_t count) {
    memcpy(blocks, values, count * sizeof *values);
}

// Widens a run of halves without a branch. False if one is zero, subnormal or not finite.
static bool decode_normal_f16(const uint8_t *bytes, float *values) {
    uint16_t halves[SHORT_BLOCK];
    memcpy(halves, bytes, sizeof halves);
    uint16_t others = 0;
    for (size_t i = 0; i < SHORT_BLOCK; i++) {
        const uint32_t magnitude = ((halves[i] & 0x7FFFU) << 13) + ((127 - 15) << 23);
        values[i] = float_from_bits((halves[i] & 0x8000U) << 16 | magnitude);
        others |= ((halves[i] + 0x0400) & 0x7800) == 0;
    }
    return !others;
}

static void decode_f16(const void *blocks, float *values, size_t count) {
    const uint8_t *bytes = blocks;
    for (size_t done = 0; done < count; done += SHORT_BLOCK) {
        if (count - done >= SHORT_BLOCK && decode_normal_f16(bytes + 2 * done, values + done)) {
            continue;
        }
        for (size_t i = done; i < MIN(done + SHORT_BLOCK, count); i++) {
            values[i] = float_from_f16(load_half(bytes + 2 * i));
        }
    }
}

static void encode_f16(const float *values, void *blocks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        store_half((uint8_t *)blocks + 2 * i, float_to_f16(values[i]));
    }
}

static void decode_bf16(const void *blocks, float *values, size_t count) {
    const uint8_t *bytes = blocks;
    size_t done = 0;
    for (; done + SHORT_BLOCK <= count; done += SHORT_BLOCK) {
        uint16_t halves[SHORT_BLOCK];
        memcpy(halves, bytes + 2 * done, sizeof halves);
        for (size_t i = 0; i < SHORT_BLOCK; i++) {
            values[done + i] = float_from_bf16(halves[i]);
        }
    }
    for (; done < count; done++) {
        values[done] = float_from_bf16(load_half(bytes + 2 * done));
    }
}

// Rounds to nearest, ties to even. A NaN is made quiet, as its payload may be cut off.
static void encode_bf16(const float *values, void *blocks, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint32_t bits = float_to_bits(values[i]);
        const uint32_t rounded =
            isnan(values[i]) ? bits | 0x00400000 : bits + 0x7FFF + ((bits >> 16) & 1);
        store_half((uint8_t *)blocks + 2 * i, (uint16_t)(rounded >> 16));
    }
}

static void decode_q8_0(const void *blocks, float *values, size_t count) {
    const block_q8_0 *next = blocks;
    for (size_t done = 0; done < count; done += SHORT_BLOCK) {
        const block_q8_0 block = *next++;
        const float scale = float_from_f16(load_half(block.scale));
        for (size_t i = 0; i < SHORT_BLOCK; i++) {
            values[done + i] = scale * (float)block.codes[i];
        }
    }
}

static void decode_q4_0(const void *blocks, float *values, size_t count) {
    const block_q4_0 *next = blocks;
    for (size_t done = 0; done < count; done += SHORT_BLOCK) {
        const block_q4_0 block = *next++;
        const float scale = float_from_f16(load_half(block.scale));
        for (size_t i = 0; i < SHORT_BLOCK / 2; i++) {
            values[done + i] = scale * (float)((block.codes[i] & 15) - 8);
            values[done + i + SHORT_BLOCK / 2] = scale * (float)((block.codes[i] >> 4) - 8);
        }
    }
}

#define DEFINE_DECODE(name, type)                                       \
    static void name(const void *blocks, float *values, size_t count) { \
        decode_unpacked(type, blocks, values, count);                   \
    }

DEFINE_DECODE(decode_q6_k, BLOCK_Q6_K)
DEFINE_DECODE(decode_q4_1, BLOCK_Q4_1)
DEFINE_DECODE(decode_q5_0, BLOCK_Q5_0)
DEFINE_DECODE(decode_q5_1, BLOCK_Q5_1)
DEFINE_DECODE(decode_q2_k, BLOCK_Q2_K)
DEFINE_DECODE(decode_q3_k, BLOCK_Q3_K)
DEFINE_DECODE(decode_q4_k, BLOCK_Q4_K)
DEFINE_DECODE(decode_q5_k, BLOCK_Q5_K)
DEFINE_DECODE(decode_iq4_nl, BLOCK_IQ4_NL)
DEFINE_DECODE(decode_iq4_xs, BLOCK_IQ4_XS)

const block_traits BLOCK_TRAITS[BLOCK_TYPE_COUNT] = {
    [BLOCK_F32] = {"f32", 1, 4, decode_f32, encode_f32},
    [BLOCK_F16] = {"f16", 1, 2, decode_f16, encode_f16},
    [BLOCK_BF16] = {"bf16", 1, 2, decode_bf16, encode_bf16},
    [BLOCK_Q8_0] = {"q8_0", SHORT_BLOCK, sizeof(block_q8_0), decode_q8_0, quantize_q8_0},
    [BLOCK_Q4_0] = {"q4_0", SHORT_BLOCK, sizeof(block_q4_0), decode_q4_0, quantize_q4_0},
    [BLOCK_Q6_K] = {"q6_k", LONG_BLOCK, sizeof(block_q6_k), decode_q6_k, quantize_q6_k},
    [BLOCK_Q4_1] = {"q4_1", SHORT_BLOCK, sizeof(block_q4_1), decode_q4_1, quantize_q4_1},
    [BLOCK_Q5_0] = {"q5_0", SHORT_BLOCK, sizeof(block_q5_0), decode_q5_0, quantize_q5_0},
    [BLOCK_Q5_1] = {"q5_1", SHORT_BLOCK, sizeof(block_q5_1), decode_q5_1, quantize_q5_1},
    [BLOCK_Q2_K] = {"q2_k", LONG_BLOCK, sizeof(block_q2_k), decode_q2_k, NULL},
    [BLOCK_Q3_K] = {"q3_k", LONG_BLOCK, sizeof(block_q3_k), decode_q3_k, NULL},
    [BLOCK_Q4_K] = {"q4_k", LONG_BLOCK, sizeof(block_q4_k), decode_q4_k, quantize_q4_k},
    [BLOCK_Q5_K] = {"q5_k", LONG_BLOCK, sizeof(block_q5_k), decode_q5_k, NULL},
    [BLOCK_IQ4_NL] = {"iq4_nl", SHORT_BLOCK, sizeof(block_iq4_nl), decode_iq4_nl, NULL},
    [BLOCK_IQ4_XS] = {"iq4_xs", LONG_BLOCK, sizeof(block_iq4_xs), decode_iq4_xs, NULL},
};

// Takes the bit fields of each quantised block apart.
#include "format/unpack.h"

#include <string.h>

#include "base/half.h"

enum { RUN = 16 };  // bytes, which every CPU has a vector for

typedef uint8_t run __attribute__((vector_size(RUN)));

// Takes `count` fields of `bits` each. They fill the lowest bits of `span` bytes, then the next
// bits of the same bytes, and so on; then the next `span` bytes. A field becomes the code if
// `shift` is 0, and otherwise is added to it at that bit.
static inline __attribute__((always_inline)) void spread(const uint8_t *from, size_t span, int bits,
                                                         size_t count, int shift, uint8_t *codes) {
    const size_t layers = (size_t)(8 / bits);
#pragma GCC unroll 16
    for (size_t at = 0; at < count; at += RUN) {
        run fields;
        run before = {0};
        memcpy(&fields, from + at / (span * layers) * span + at % span, RUN);
        if (shift > 0) {
            memcpy(&before, codes + at, RUN);
        }
        fields = fields >> (int)(at / span % layers) * bits & (uint8_t)((1 << bits) - 1);
        fields = fields << shift | before;
        memcpy(codes + at, &fields, RUN);
    }
}

static void unpack_five_bits(const uint8_t *low, const uint8_t *high, uint8_t *codes) {
    spread(low, 16, 4, SHORT_BLOCK, 0, codes);
    for (size_t i = 0; i < SHORT_BLOCK / 8; i++) {
        // Byte k of the product keeps bit k alone, and the addition carries that to its top.
        const uint64_t bits = high[i] * 0x0101010101010101U & 0x8040201008040201U;
        uint64_t eight;
        memcpy(&eight, codes + 8 * i, sizeof eight);
        eight |= (bits + 0x7F7F7F7F7F7F7F7FU) >> 3 & 0x1010101010101010U;
        memcpy(codes + 8 * i, &eight, sizeof eight);
    }
}

// Bytes 0-3 and 4-7 hold the first four scales and minima, and on top the high bits of the last
// four. Bytes 8-11 hold the low bits of those.
static void unpack_factor_pairs(const uint8_t *factors, unpacked_block *restrict out) {
    uint32_t words[3];
    memcpy(words, factors, sizeof words);
    for (int i = 0; i < 2; i++) {
        const uint32_t eight[2] = {
            words[i] & 0x3F3F3F3F,
            (words[2] >> 4 * i & 0x0F0F0F0F) | (words[i] >> 2 & 0x30303030),
        };
        memcpy(i == 0 ? out->scale_factors : out->minimum_factors, eight, sizeof eight);
    }
}

static void unpack_q8_0(const block_q8_0 *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    for (size_t i = 0; i < SHORT_BLOCK; i++) {
        out->codes[i] = (uint8_t)(block->codes[i] + 128);
    }
}

static void unpack_q4_0(const block_q4_0 *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    spread(block->codes, 16, 4, SHORT_BLOCK, 0, out->codes);
}

static void unpack_q4_1(const block_q4_1 *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    out->minimum = load_half(block->minimum);
    spread(block->codes, 16, 4, SHORT_BLOCK, 0, out->codes);
}

static void unpack_q5_0(const block_q5_0 *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    unpack_five_bits(block->low, block->high, out->codes);
}

static void unpack_q5_1(const block_q5_1 *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    out->minimum = load_half(block->minimum);
    unpack_five_bits(block->low, block->high, out->codes);
}

static void unpack_q2_k(const block_q2_k *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    out->minimum = load_half(block->minimum);
    spread(block->codes, 32, 2, LONG_BLOCK, 0, out->codes);
    for (size_t i = 0; i < sizeof block->factors; i++) {
        out->scale_factors[i] = (int8_t)(block->factors[i] & 15);
        out->minimum_factors[i] = (int8_t)(block->factors[i] >> 4);
    }
}

static void unpack_q3_k(const block_q3_k *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    spread(block->low, 32, 2, LONG_BLOCK, 0, out->codes);
    spread(block->high, 32, 1, LONG_BLOCK, 2, out->codes);
    for (int i = 0; i < 16; i++) {
        const int low = block->factors[i % 8] >> i / 8 * 4 & 15;
        const int high = block->factors[8 + i % 4] >> i / 4 * 2 & 3;
        out->scale_factors[i] = (int8_t)((low | high << 4) - 32);
    }
}

static void unpack_q4_k(const block_q4_k *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    out->minimum = load_half(block->minimum);
    spread(block->codes, 32, 4, LONG_BLOCK, 0, out->codes);
    unpack_factor_pairs(block->factors, out);
}

static void unpack_q5_k(const block_q5_k *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    out->minimum = load_half(block->minimum);
    spread(block->low, 32, 4, LONG_BLOCK, 0, out->codes);
    spread(block->high, 32, 1, LONG_BLOCK, 4, out->codes);
    unpack_factor_pairs(block->factors, out);
}

static void unpack_q6_k(const block_q6_k *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    spread(block->low, 64, 4, LONG_BLOCK, 0, out->codes);
    spread(block->high, 32, 2, LONG_BLOCK, 4, out->codes);
    memcpy(out->scale_factors, block->group_scales, sizeof block->group_scales);
}

static void unpack_iq4_xs(const block_iq4_xs *block, unpacked_block *restrict out) {
    out->scale = load_half(block->scale);
    spread(block->codes, 16, 4, LONG_BLOCK, 0, out->codes);
    for (int i = 0; i < 8; i++) {
        const int low = block->low_factors[i / 2] >> i % 2 * 4 & 15;
        const int high = block->high_factors[i / 4] >> i % 4 * 2 & 3;
        out->scale_factors[i] = (int8_t)((low | high << 4) - 32);
    }
}

void block_unpack(block_type type, const void *block, unpacked_block *restrict out) {
    switch (type) {
        case BLOCK_Q8_0:
            unpack_q8_0(block, out);
            break;
        case BLOCK_Q4_1:
            unpack_q4_1(block, out);
            break;
        case BLOCK_Q5_0:
            unpack_q5_0(block, out);
            break;
        case BLOCK_Q5_1:
            unpack_q5_1(block, out);
            break;
        case BLOCK_Q2_K:
            unpack_q2_k(block, out);
            break;
        case BLOCK_Q3_K:
            unpack_q3_k(block, out);
            break;
        case BLOCK_Q4_K:
            unpack_q4_k(block, out);
            break;
        case BLOCK_Q5_K:
            unpack_q5_k(block, out);
            break;
        case BLOCK_Q6_K:
            unpack_q6_k(block, out);
            break;
        case BLOCK_IQ4_XS:
            unpack_iq4_xs(block, out);
            break;
        default:  // Q4_0 and IQ4_NL
            unpack_q4_0(block, out);
    }
}

static void decode_run(const block_coding *coding, const unpacked_block *block, int first,
                       float *restrict values) {
    const int group = first * coding->groups / SHORT_BLOCK;
    float scale = float_from_f16(block->scale);
    float minimum = coding->minima ? float_from_f16(block->minimum) : -0.0F;  // adds nothing
    if (coding->factors) {
        scale *= (float)block->scale_factors[group];
    }
    if (coding->factors && coding->minima) {
        minimum = -(minimum * (float)block->minimum_factors[group]);
    }
    const uint8_t *codes = block->codes + first;
    if (coding->levels) {
        for (int i = 0; i < RUN; i++) {
            values[i] = scale * (float)IQ4_LEVELS[codes[i]];
        }
        return;
    }
    for (int i = 0; i < RUN; i++) {
        values[i] = scale * (float)(codes[i] - coding->zero) + minimum;
    }
}

void decode_unpacked(block_type type, const void *blocks, float *values, size_t count) {
    const block_traits *traits = &BLOCK_TRAITS[type];
    const uint8_t *next = blocks;
    unpacked_block block = {0};
    for (size_t done = 0; done < count; done += (size_t)traits->values, next += traits->bytes) {
        block_unpack(type, next, &block);
        for (int first = 0; first < traits->values; first += RUN) {
            decode_run(&BLOCK_CODINGS[type], &block, first, values + done + first);
        }
    }
}

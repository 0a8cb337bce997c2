// Every quantised type in one form: a byte for each code, and a scale and minimum for each group.
#ifndef FORMAT_UNPACK_H
#define FORMAT_UNPACK_H

#include <stdbool.h>

#include "format/blocks.h"

// value = scale * (code - zero), or scale * IQ4_LEVELS[code]; plus the minimum, if there is one.
typedef struct block_coding {
    int bits;    // of a code; 0 for floats
    int zero;    // 0, or half of the number of codes
    int groups;  // in 32 values: 1 or 2
    bool minima;
    bool levels;   // whether a code is an index of IQ4_LEVELS
    bool factors;  // whether blocks are long, with a small integer for each group's scale
} block_coding;

// In a header, so that kernels can be specialised on it.
static const block_coding BLOCK_CODINGS[BLOCK_TYPE_COUNT] = {
    [BLOCK_Q8_0] = {.bits = 8, .zero = 128, .groups = 1},
    [BLOCK_Q4_0] = {.bits = 4, .zero = 8, .groups = 1},
    [BLOCK_Q5_0] = {.bits = 5, .zero = 16, .groups = 1},
    [BLOCK_Q4_1] = {4, 0, 1, .minima = true},
    [BLOCK_Q5_1] = {5, 0, 1, .minima = true},
    [BLOCK_Q2_K] = {2, 0, 2, .minima = true, .factors = true},
    [BLOCK_Q3_K] = {3, 4, 2, .factors = true},
    [BLOCK_Q4_K] = {4, 0, 1, .minima = true, .factors = true},
    [BLOCK_Q5_K] = {5, 0, 1, .minima = true, .factors = true},
    [BLOCK_Q6_K] = {6, 32, 2, .factors = true},
    [BLOCK_IQ4_NL] = {4, 0, 1, .levels = true},
    [BLOCK_IQ4_XS] = {4, 0, 1, .levels = true, .factors = true},
};

static const int8_t IQ4_LEVELS[16] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                      1,    13,   25,  38,  53,  69,  89,  113};

// With factors, a group's scale is scale * scale_factors[group], and its minimum is
// -(minimum * minimum_factors[group]). Fields that a type lacks are not written.
typedef struct unpacked_block {
    uint8_t codes[LONG_BLOCK];
    int8_t scale_factors[16];
    int8_t minimum_factors[16];
    uint16_t scale;  // f16
    uint16_t minimum;
} unpacked_block;

void block_unpack(block_type type, const void *block, unpacked_block *restrict out);

// The `decode` of block_traits, for any quantised type.
void decode_unpacked(block_type type, const void *blocks, float *values, size_t count);

#endif

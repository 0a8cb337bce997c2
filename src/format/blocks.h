// The types that weights are stored in, as one table of traits.
#ifndef FORMAT_BLOCKS_H
#define FORMAT_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

typedef enum block_type {
    BLOCK_F32,
    BLOCK_F16,
    BLOCK_BF16,
    BLOCK_Q8_0,
    BLOCK_Q4_0,
    BLOCK_Q6_K,
    BLOCK_Q4_1,
    BLOCK_Q5_0,
    BLOCK_Q5_1,
    BLOCK_Q2_K,
    BLOCK_Q3_K,
    BLOCK_Q4_K,
    BLOCK_Q5_K,
    BLOCK_IQ4_NL,
    BLOCK_IQ4_XS,
    BLOCK_TYPE_COUNT,
} block_type;

enum { SHORT_BLOCK = 32, LONG_BLOCK = 256 };  // values

// The blocks of a GGUF file. A scale is a little-endian f16; no field is aligned.

typedef struct block_q8_0 {
    uint8_t scale[2];
    int8_t codes[32];  // value = scale * code
} block_q8_0;

typedef struct block_q4_0 {
    uint8_t scale[2];
    uint8_t codes[16];  // value = scale * (code - 8); byte i holds values i (low) and i + 16
} block_q4_0;

typedef block_q4_0 block_iq4_nl;  // value = scale * IQ4_LEVELS[code]

typedef struct block_q4_1 {
    uint8_t scale[2];
    uint8_t minimum[2];  // value = scale * code + minimum
    uint8_t codes[16];   // as in Q4_0
} block_q4_1;

typedef struct block_q5_0 {
    uint8_t scale[2];  // value = scale * (code - 16)
    uint8_t high[4];   // bit i is the fifth bit of code i
    uint8_t low[16];   // as in Q4_0
} block_q5_0;

typedef struct block_q5_1 {
    uint8_t scale[2];
    uint8_t minimum[2];  // value = scale * code + minimum
    uint8_t high[4];
    uint8_t low[16];
} block_q5_1;

typedef struct block_q2_k {
    uint8_t factors[16];  // for each 16 values: a scale in the low bits, a minimum in the high
    uint8_t codes[64];
    uint8_t scale[2];
    uint8_t minimum[2];  // value = scale * group's scale * code - minimum * group's minimum
} block_q2_k;

typedef struct block_q3_k {
    uint8_t high[32];     // 1 bit of each code
    uint8_t low[64];      // the other 2
    uint8_t factors[12];  // for each 16 values, a scale + 32 in 6 bits
    uint8_t scale[2];     // value = scale * group's scale * (code - 4)
} block_q3_k;

typedef struct block_q4_k {
    uint8_t scale[2];
    uint8_t minimum[2];   // values as in Q2_K
    uint8_t factors[12];  // for each 32 values, a scale and a minimum of 6 bits
    uint8_t codes[128];   // each 32 bytes hold 32 values in the low bits, the next 32 in the high
} block_q4_k;

typedef struct block_q5_k {
    uint8_t scale[2];
    uint8_t minimum[2];
    uint8_t factors[12];
    uint8_t high[32];  // bit g of byte i is the fifth bit of code 32 * g + i
    uint8_t low[128];  // this and the rest as in Q4_K
} block_q5_k;

typedef struct block_iq4_xs {
    uint8_t scale[2];         // value = scale * group's scale * IQ4_LEVELS[code]
    uint8_t high_factors[2];  // for each 32 values, a scale + 32 in 6 bits
    uint8_t low_factors[4];
    uint8_t codes[128];  // each 16 bytes as in Q4_0
} block_iq4_xs;

typedef struct block_q6_k {
    uint8_t low[128];  // 4 bits of each code
    uint8_t high[64];  // the other 2
    int8_t group_scales[16];
    uint8_t scale[2];  // value i = scale * group_scales[i / 16] * (code - 32)
} block_q6_k;

typedef struct block_traits {
    const char *name;  // as in options: "f16", "q8_0"
    int values;        // in a block; 1 for floats
    int bytes;         // of a block
    // `count` is a number of values, in whole blocks. `encode` is NULL where a type is only read.
    void (*decode)(const void *blocks, float *values, size_t count);
    void (*encode)(const float *values, void *blocks, size_t count);
} block_traits;

extern const block_traits BLOCK_TRAITS[BLOCK_TYPE_COUNT];

static inline size_t block_bytes(block_type type, size_t values) {
    return values / (size_t)BLOCK_TRAITS[type].values * (size_t)BLOCK_TRAITS[type].bytes;
}

#endif

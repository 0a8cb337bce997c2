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
    BLOCK_TYPE_COUNT,
} block_type;

// The blocks of a GGUF file. A scale is a little-endian f16; no field is aligned.

typedef struct block_q8_0 {
    uint8_t scale[2];
    int8_t codes[32];  // value = scale * code
} block_q8_0;

typedef struct block_q4_0 {
    uint8_t scale[2];
    uint8_t codes[16];  // value = scale * (code - 8); byte i holds values i (low) and i + 16
} block_q4_0;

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

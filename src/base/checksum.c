// Mixes words into independent lanes, so that the multiplications overlap.
#include "base/checksum.h"

#include <string.h>

#include "base/map.h"

enum { LANES = 8, STRIDE = LANES * sizeof(uint64_t) };

static inline void mix_stride(uint64_t lanes[LANES], const uint8_t *bytes) {
#pragma GCC unroll 8
    for (size_t i = 0; i < LANES; i++) {
        uint64_t word = 0;
        memcpy(&word, bytes + i * sizeof word, sizeof word);
        lanes[i] = hash_mix(lanes[i], word);
    }
}

uint64_t checksum_add(uint64_t sum, const void *bytes, size_t size) {
    uint64_t lanes[LANES] = {1, 2, 3, 4, 5, 6, 7, 8};
    const uint8_t *next = bytes;
    for (size_t left = size / STRIDE; left > 0; left--, next += STRIDE) {
        mix_stride(lanes, next);
    }
    uint8_t last[STRIDE] = {0};
    memcpy(last, next, size % STRIDE);
    mix_stride(lanes, last);
    for (size_t i = 0; i < LANES; i++) {
        sum = hash_mix(sum, lanes[i]);
    }
    return hash_mix(sum, size);
}

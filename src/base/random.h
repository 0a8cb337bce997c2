// The seeded random stream: xorshift64 (Marsaglia 2003). A stream is one uint64_t, so a copy looks
// ahead without moving the original.
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include <stdint.h>

// The state that `seed` starts from: one splitmix64 step, so that neighbouring seeds do not
// correlate, and never 0, where xorshift would stay.
static inline uint64_t random_start(uint64_t seed) {
    const uint64_t golden_ratio = 0x9E3779B97F4A7C15;
    uint64_t mixed = seed + golden_ratio;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    mixed ^= mixed >> 31;
    return mixed != 0 ? mixed : golden_ratio;
}

static inline uint64_t random_next(uint64_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    *state ^= *state << 17;
    return *state;
}

// The next number, as a multiple of 2^-53 in [0, 1).
static inline double random_uniform(uint64_t *state) {
    return (double)(random_next(state) >> 11) * 0x1p-53;
}

#endif

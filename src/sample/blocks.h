// Arithmetic on blocks of 16 neighbouring tokens, in portable vectors. A token's lane is its id mod
// 16 and a ruled-out token weighs exactly 0, so leaving such tokens out of a sum changes no bit.
#ifndef SAMPLE_BLOCKS_H
#define SAMPLE_BLOCKS_H

#include <math.h>  // for its constants, and sqrt, which is exact
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { LANES = 16, VECTOR_LANES = 4 };

typedef float floats __attribute__((vector_size(VECTOR_LANES * sizeof(float))));
typedef uint32_t words __attribute__((vector_size(VECTOR_LANES * sizeof(uint32_t))));

static inline floats floats_load(const float *values) {
    floats loaded;
    memcpy(&loaded, values, sizeof loaded);
    return loaded;
}

static inline void floats_store(float *values, floats stored) {
    memcpy(values, &stored, sizeof stored);
}

static inline floats floats_all(float value) {
    return (floats){value, value, value, value};
}

static inline floats floats_select(words condition, floats yes, floats no) {
    return (floats)((condition & (words)yes) | (~condition & (words)no));
}

// A NaN in `a` gives `b`. Compilers make this loop one instruction.
static inline floats floats_higher(floats a, floats b) {
    floats higher = b;
    for (int lane = 0; lane < VECTOR_LANES; lane++) {
        higher[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    }
    return higher;
}

// exp(x) for x <= 0, to about 2e-7 of itself; 0 for NaN, and where it would be subnormal.
static inline floats floats_exp(floats x) {
    const float rounder = 0x1.8p23F;  // added to a small number, leaves its integer in the low bits
    const floats shifted = x * (float)M_LOG2E + rounder;
    const floats exponent = shifted - rounder;
    const floats r = (x - exponent * 0x1.62Ep-1F) - exponent * 0x1.0BFBE8p-15F;  // ln 2, in two
    const floats square = r * r;
    const floats high = (1.0F / 24 + r * (1.0F / 120)) + square * (1.0F / 720);
    const floats fraction = 1 + (r + square * ((0.5F + r * (1.0F / 6)) + square * high));
    const words scaled = (words)fraction + ((words)shifted << 23);
    return (floats)(scaled & (words)(x > -86.0F));
}

// The block of `row` that starts at `first`. One that passes the row's end is padded in `spare`.
static inline const float *block_at(const float *row, size_t count, size_t first,
                                    float spare[LANES]) {
    if (count - first >= LANES) {
        return row + first;
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        spare[lane] = first + lane < count ? row[first + lane] : -INFINITY;
    }
    return spare;
}

// The highest score that is not NaN, or -inf.
static inline float block_peak(const float *scores) {
    floats peak = floats_all(-INFINITY);
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane += VECTOR_LANES) {
        peak = floats_higher(floats_load(scores + lane), peak);
    }
    const float left = peak[0] > peak[1] ? peak[0] : peak[1];
    const float right = peak[2] > peak[3] ? peak[2] : peak[3];
    return left > right ? left : right;
}

// weights = exp((scores - top) * sharpness)
static inline void block_weigh(float *weights, const float *scores, float top, float sharpness) {
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane += VECTOR_LANES) {
        floats_store(weights + lane, floats_exp((floats_load(scores + lane) - top) * sharpness));
    }
}

static inline void lanes_add(double sums[LANES], const float *weights) {
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; lane++) {
        sums[lane] += weights[lane];
    }
}

// The fixed tree: lane i takes lane i + 8, then i + 4, i + 2 and i + 1.
static inline double lanes_total(const double sums[LANES]) {
    double folded[4];
#pragma GCC unroll 4
    for (int lane = 0; lane < 4; lane++) {
        folded[lane] = (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]);
    }
    return (folded[0] + folded[2]) + (folded[1] + folded[3]);
}

#endif

// The definitions that every instruction set shares: constants, and the steps done on one value.
#ifndef KERNELS_ARITHMETIC_H
#define KERNELS_ARITHMETIC_H

#include <math.h>

#include "base/half.h"
#include "kernels/kernels.h"

enum { SUM_LANES = 16, EXP_TERMS = 7 };

#define F16_MAX 65504.0F

// In place of -inf, which would make NaN of a span whose keys are all hidden.
#define LOWEST_BIAS (-1e30F)

// Adding this to a float below 2^22 rounds it to an integer, which the low bits then hold.
#define ROUNDER 12582912.0F

// exp is 0 below -EXP_LIMIT and constant above EXP_LIMIT. That is far past what a softmax or a
// sigmoid can show, and keeps slow subnormal numbers out of the products that follow.
#define EXP_LIMIT 60.0F
#define LOG2_E 1.44269504F
#define LN2_HIGH 0.693145752F
#define LN2_LOW 1.42860677e-6F
static const float EXP_SERIES[EXP_TERMS] = {1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6,
                                            1.0F / 2,   1.0F,       1.0F};

// The tanh form of GELU is x * sigmoid(x * (GELU_LINEAR + GELU_CUBIC * x * x)).
#define GELU_LINEAR 1.59576912F
#define GELU_CUBIC 0.0713548163F

// Like the instructions, these give `b` when either is NaN.
INLINE float larger(float a, float b) {
    return a > b ? a : b;
}

INLINE float smaller(float a, float b) {
    return a < b ? a : b;
}

// exp(x) = 2^n * exp(r), where r = x - n ln 2 is small enough for a short series.
INLINE float exponential(float x) {
    if (x < -EXP_LIMIT) {
        return 0;
    }
    x = smaller(EXP_LIMIT, x);
    const float shifted = fmaf(x, LOG2_E, ROUNDER);
    const float n = shifted - ROUNDER;
    const float r = fmaf(n, -LN2_LOW, fmaf(n, -LN2_HIGH, x));
    float series = EXP_SERIES[0];
    for (int i = 1; i < EXP_TERMS; i++) {
        series = fmaf(series, r, EXP_SERIES[i]);
    }
    return series * float_from_bits((float_to_bits(shifted) + 127) << 23);
}

INLINE float hyperbolic_tangent(float x) {
    const float power = exponential(x * -2);
    return (1 - power) / (1 + power);
}

INLINE const float *biases_of(const span *job, int query) {
    return job->biases ? job->biases[query] : NULL;
}

INLINE int hidden_keys(const span *job, int query) {
    return job->hidden ? job->hidden[query] : 0;
}

// A sum along a vector adds element i to lane i % 16, and ends with this tree.
INLINE float add_lanes(float lanes[SUM_LANES]) {
    UNROLLED (level, 4) {
        const int half = SUM_LANES / 2 >> level;
        UNROLLED (i, half) {
            lanes[i] += lanes[i + half];
        }
    }
    return lanes[0];
}

// Sets a block's scale from its largest magnitude, and returns what turns values into codes.
// `largest` is compared as an integer, so a NaN among the values reaches the scale.
INLINE float set_block_scale(input_block *block, uint32_t largest) {
    const float magnitude = float_from_bits(largest);
    block->scale = magnitude / 127;
    return magnitude > 0x1p-100F ? 127 / magnitude : 0;
}

// `sums` are by half of the block, then by pair within four codes. The scale is already set.
INLINE void set_block_sums(input_block *block, int32_t sums[2][2]) {
    UNROLLED (i, 2) {
        block->half_corrections[i] = -128 * (sums[i][0] + sums[i][1]);
        block->pair_corrections[i] = (int16_t)(-16 * (sums[0][i] + sums[1][i]));
        block->half_pair_corrections[i][0] = (int16_t)(-32 * sums[i][0]);
        block->half_pair_corrections[i][1] = (int16_t)(-32 * sums[i][1]);
    }
    const int32_t sum = sums[0][0] + sums[0][1] + sums[1][0] + sums[1][1];
    block->correction = -128 * sum;
    block->total = block->scale * (float)sum;
}

// The sum of the activations that one group of weights meets.
INLINE float input_total(block_type type, const input_block *input, int group) {
    if (slice_groups(type) == 1) {
        return input->total;
    }
    return input->scale * ((float)input->half_corrections[group] * (-1.0F / 128));
}

INLINE float inverse_deviation(const norm *how, float squares[SUM_LANES], int count) {
    return 1 / sqrtf(add_lanes(squares) / (float)count + how->epsilon);
}

INLINE float normalize_one(const norm *how, float centred, float factor, int index) {
    const float value = centred * factor * how->gain[index];
    return how->bias ? value + how->bias[index] : value;
}

INLINE void rotate_one(const float *x, const float *turn, int half, int index, float *out) {
    const float a = x[index];
    const float b = x[index + half];
    out[index] = a * turn[index] - b * turn[index + half];
    out[index + half] = b * turn[index] + a * turn[index + half];
}

// Merges the two numbers that end a partial, and gives the factors for the two weighted sums.
INLINE void merge_weights(float *total, const float *next, float factors[2]) {
    const float highest = larger(total[0], next[0]);
    factors[0] = exponential(total[0] - highest);
    factors[1] = exponential(next[0] - highest);
    total[0] = highest;
    total[1] = fmaf(next[1], factors[1], total[1] * factors[0]);
}

#endif

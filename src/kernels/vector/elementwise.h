// The kernels that run along one row: norms, activations and rotations.
#ifndef KERNELS_VECTOR_ELEMENTWISE_H
#define KERNELS_VECTOR_ELEMENTWISE_H

#include "kernels/vector/exponential.h"

// The lanes of the sum of x - mean, or of its square.
INLINE void sum_lanes(const float *x, int count, float mean, bool square, float lanes[SUM_LANES]) {
    floats sums[SUM_VECTORS] = {0};
    int i = 0;
    for (; i + SUM_LANES <= count; i += SUM_LANES) {
        UNROLLED (v, SUM_VECTORS) {
            const floats value = floats_load(x + i + (size_t)v * LANES) - mean;
            sums[v] = floats_fma(value, square ? value : (floats)floats_splat(1), sums[v]);
        }
    }
    memcpy(lanes, sums, sizeof sums);
    for (; i < count; i++) {
        const float value = x[i] - mean;
        lanes[i % SUM_LANES] = fmaf(value, square ? value : 1, lanes[i % SUM_LANES]);
    }
}

static void normalize(const norm *how, const float *x, int count, float *out) {
    float lanes[SUM_LANES];
    float mean = 0;
    if (how->kind == NORM_LAYER) {
        sum_lanes(x, count, 0, false, lanes);
        mean = add_lanes(lanes) / (float)count;
    }
    sum_lanes(x, count, mean, true, lanes);
    const float factor = inverse_deviation(how, lanes, count);
    const float *gain = how->gain;
    const float *bias = how->bias;
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        const floats value = (floats_load(x + i) - mean) * factor * floats_load(gain + i);
        floats_store(out + i, bias ? value + floats_load(bias + i) : value);
    }
    for (; i < count; i++) {
        out[i] = normalize_one(how, x[i] - mean, factor, i);
    }
}

INLINE floats floats_hyperbolic_tangent(floats x) {
    const floats power = floats_exponential(x * -2);
    return (1 - power) / (1 + power);
}

static void activate(activation kind, const float *x, const float *factor, int count, float *out) {
    for (int i = 0; i < count; i += LANES) {
        const floats input = floats_load(x + i);
        floats argument = input;
        if (kind == ACTIVATION_GELU_TANH) {
            argument *=
                floats_fma(input * input, floats_splat(GELU_CUBIC), floats_splat(GELU_LINEAR));
        }
        const floats value = kind == ACTIVATION_TANH
                                 ? floats_hyperbolic_tangent(input)
                                 : input / (1 + floats_exponential(0 - argument));
        floats_store(out + i, factor ? value * floats_load(factor + i) : value);
    }
}

static void scale(const float *x, float factor, int count, float *out) {
    int i = 0;
    for (; i + LANES <= count; i += LANES) {
        floats_store(out + i, floats_load(x + i) * factor);
    }
    for (; i < count; i++) {
        out[i] = x[i] * factor;
    }
}

static void rotate(const float *x, const float *turn, int half, float *out) {
    int i = 0;
    for (; i + LANES <= half; i += LANES) {
        const floats a = floats_load(x + i);
        const floats b = floats_load(x + half + i);
        const floats cosine = floats_load(turn + i);
        const floats sine = floats_load(turn + half + i);
        floats_store(out + i, a * cosine - b * sine);
        floats_store(out + half + i, b * cosine + a * sine);
    }
    for (; i < half; i++) {
        rotate_one(x, turn, half, i, out);
    }
}

static void narrow(const float *x, int count, uint16_t *out) {
    for (int i = 0; i < count; i += LANES) {
        const floats above = floats_larger(floats_splat(-F16_MAX), floats_load(x + i));
        floats_store_f16(out + i, floats_smaller(floats_splat(F16_MAX), above));
    }
}

#endif

// The scalar reference of the training kernels, and the choice of a table.
#include "kernels/gradients.h"

#include "kernels/arithmetic.h"

static void multiply(const dense_product *job) {
    for (size_t row = 0; row < (size_t)job->rows; row++) {
        for (size_t column = 0; column < (size_t)job->columns; column++) {
            const float *left = job->left + row * job->row_stride;
            const float *right =
                job->right + column / PANEL_ROWS * job->panel_stride + column % PANEL_ROWS;
            float sum = 0;
            for (size_t i = 0; i < (size_t)job->depth; i++) {
                sum = fmaf(right[i * job->right_stride], left[i * job->depth_stride], sum);
            }
            float *out = job->out + row * job->out_stride + column;
            *out = job->add ? *out + sum : sum;
        }
    }
}

static void widen_slice(block_type type, const uint8_t *panel, int slice, float *out) {
    for (int row = 0; row < PANEL_ROWS; row++) {
        slice_row read = {0};
        panel_read_slice(type, panel, slice, row, &read);
        for (int i = 0; i < SLICE_COLUMNS; i++) {
            const int group = i * slice_groups(type) / SLICE_COLUMNS;
            out[i * PANEL_ROWS + row] =
                read.scales[group] * (float)read.codes[i] + read.minima[group];
        }
    }
}

static void widen(block_type type, const uint8_t *panel, int first, int count, float *out) {
    if (is_quantized(type)) {
        for (int i = 0; i < count; i += SLICE_COLUMNS) {
            widen_slice(type, panel, (first + i) / SLICE_COLUMNS, out + (size_t)i * PANEL_ROWS);
        }
        return;
    }
    for (size_t i = 0; i < (size_t)count * PANEL_ROWS; i++) {
        out[i] = read_float(type, panel, (size_t)first * PANEL_ROWS + i);
    }
}

static softmax_terms softmax(float *x, int count, float factor) {
    float highest = -INFINITY;
    for (int i = 0; i < count; i++) {
        highest = larger(x[i], highest);
    }
    float lanes[SUM_LANES] = {0};
    for (int i = 0; i < count; i++) {
        x[i] = x[i] - highest < -SOFTMAX_FLOOR ? 0 : exponential(x[i] - highest);
        lanes[i % SUM_LANES] += x[i];
    }
    const float sum = add_lanes(lanes);
    for (int i = 0; i < count; i++) {
        x[i] *= factor / sum;
    }
    return (softmax_terms){highest, sum};
}

static void softmax_backward(const float *result, float *gradient, int count) {
    float lanes[SUM_LANES] = {0};
    for (int i = 0; i < count; i++) {
        lanes[i % SUM_LANES] = fmaf(result[i], gradient[i], lanes[i % SUM_LANES]);
    }
    const float mean = add_lanes(lanes);
    for (int i = 0; i < count; i++) {
        gradient[i] = (gradient[i] - mean) * result[i];
    }
}

// Both activations are x * sigmoid(u), whose slope is sigmoid(u) * (1 + x u' (1 - sigmoid(u))).
static void activate_backward(activation kind, float *x, float *factor, const float *gradient,
                              int count) {
    const float linear_term = kind == ACTIVATION_SILU ? 1 : GELU_LINEAR;
    const float cubic_term = kind == ACTIVATION_SILU ? 0 : GELU_CUBIC;
    for (int i = 0; i < count; i++) {
        const float input = x[i];
        const float bend = input * input * cubic_term;
        const float sigmoid = 1 / (1 + exponential(0 - input * (bend + linear_term)));
        const float slope = sigmoid * (1 + input * (3 * bend + linear_term) * (1 - sigmoid));
        x[i] = gradient[i] * slope;
        if (factor) {
            x[i] *= factor[i];
            factor[i] = gradient[i] * (input * sigmoid);
        }
    }
}

const gradient_kernels GRADIENTS_SCALAR = {
    multiply, widen, softmax, softmax_backward, activate_backward,
};

const gradient_kernels *gradient_kernels_beside(const kernels *forward) {
    if (forward == &KERNELS_SCALAR) {
        return &GRADIENTS_SCALAR;
    }
#if defined(__x86_64__)
    return forward == &KERNELS_AVX512 ? &GRADIENTS_AVX512 : &GRADIENTS_AVX2;
#elif defined(__aarch64__)
    return &GRADIENTS_NEON;
#else
    return &GRADIENTS_SCALAR;
#endif
}

// The arithmetic that only training needs, as one table for each instruction set.
// gradients.c defines every result; the other tables give the same bits.
#ifndef KERNELS_GRADIENTS_H
#define KERNELS_GRADIENTS_H

#include "kernels/kernels.h"

// A softmax gives 0 this far below its highest input. That is lost beside 1 anyway, and keeps slow
// subnormal numbers out of the gradients.
#define SOFTMAX_FLOOR 30.0F

// out [rows, columns] = left [rows, depth] * right [depth, columns] [+ out]. Each sum starts from
// zero and takes one fused multiply-add for each depth, in ascending order.
typedef struct dense_product {
    int rows;
    int columns;
    int depth;
    const float *left;
    size_t row_stride;
    size_t depth_stride;
    const float *right;  // whole panels, each PANEL_ROWS columns wide
    size_t right_stride;
    size_t panel_stride;
    float *out;
    size_t out_stride;
    bool add;
} dense_product;

typedef struct softmax_terms {
    float highest;
    float sum;  // of exp(x - highest)
} softmax_terms;

typedef struct gradient_kernels {
    void (*multiply)(const dense_product *job);
    // Decodes `count` columns of a panel, from `first`, to [count, PANEL_ROWS]. For a quantised
    // type both are whole slices.
    void (*widen)(block_type type, const uint8_t *panel, int first, int count, float *out);
    // Turns x into `factor` times its softmax.
    softmax_terms (*softmax)(float *x, int count, float factor);
    // Turns the gradient of a softmax's result into that of its input.
    void (*softmax_backward)(const float *result, float *gradient, int count);
    // For SiLU or GELU of x, times `factor` unless that is NULL: turns x and `factor` into their
    // gradients. `count` is a multiple of 32.
    void (*activate_backward)(activation kind, float *x, float *factor, const float *gradient,
                              int count);
} gradient_kernels;

extern const gradient_kernels GRADIENTS_SCALAR;
extern const gradient_kernels GRADIENTS_AVX2;
extern const gradient_kernels GRADIENTS_AVX512;
extern const gradient_kernels GRADIENTS_NEON;

// The table for the instruction set of `forward`.
const gradient_kernels *gradient_kernels_beside(const kernels *forward);

#endif

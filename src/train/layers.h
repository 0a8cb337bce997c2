// Linear layers and norms, forwards and backwards. A gradient that is NULL is not wanted.
#ifndef TRAIN_LAYERS_H
#define TRAIN_LAYERS_H

#include "train/parameters.h"

typedef struct trained_matrix {
    view values;
    view gradient;
} trained_matrix;

// y = W x + bias + scale B A x. A weight and bias that are trained, and B, are whole tensors, in
// which `map` finds this layer's rows.
typedef struct dense {
    int inputs;
    int outputs;  // 0 where a model has no such layer
    row_map map;
    trained_matrix weight;
    const float *bias;
    float *bias_gradient;
    int rank;  // 0 without an adapter
    float scale;
    trained_matrix a;
    trained_matrix b;
    float *reduced;  // [rows, rank] scale A x, from the forward pass
} dense;

static inline bool dense_is_trained(const dense *self) {
    return self->rank > 0 || self->weight.gradient.values;
}

// y [rows, outputs] from x [rows, inputs], or y += that.
void dense_forward(const workers *team, const dense *self, float *x, int rows, float *y, bool add);

// Adds to the layer's gradients, for which alone x is read, and sets dx or adds to it.
void dense_backward(const workers *team, const dense *self, float *x, float *dy, int rows,
                    float *dx, bool add);

typedef struct trained_norm {
    norm how;
    int width;
    float *gain_gradient;
    float *bias_gradient;
} trained_norm;

// y = norm(x). With a `sum`, also adds it to that.
void norm_forward(const workers *team, const trained_norm *self, const float *x, size_t rows,
                  float *y, float *sum);

// Adds to the norm's gradients, and turns `gradient` from the result's into that of x. With a
// `sum`, also adds it to that.
void norm_backward(const workers *team, const trained_norm *self, const float *x, size_t rows,
                   float *gradient, float *sum);

#endif

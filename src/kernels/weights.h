// The pieces that a model's layers are made of.
#ifndef KERNELS_WEIGHTS_H
#define KERNELS_WEIGHTS_H

#include "kernels/matrix.h"

typedef struct linear {
    matrix weight;
    const float *bias;  // [weight.rows], or NULL
} linear;

typedef enum norm_kind { NORM_RMS, NORM_LAYER } norm_kind;

typedef struct norm {
    norm_kind kind;
    float epsilon;
    const float *gain;  // NULL where a model has no such norm
    const float *bias;  // or NULL
} norm;

typedef enum activation { ACTIVATION_SILU, ACTIVATION_GELU_TANH, ACTIVATION_TANH } activation;

#endif

// The pieces that a model's layers are made of.
#ifndef KERNELS_WEIGHTS_H
#define KERNELS_WEIGHTS_H

#include "kernels/matrix.h"

enum { MOST_RANK = 1024 };

// Adds b (a x) to what a matrix gives.
typedef struct low_rank {
    const float *a;  // [b.columns, the matrix's columns]; NULL for no update
    matrix b;        // F32, with at most MOST_RANK columns
} low_rank;

typedef struct linear {
    matrix weight;
    const float *bias;  // [weight.rows], or NULL
    // Only within a pass: NULL, or for each row NULL or a table that has its update at `slot`.
    // Updates read the floats of the input.
    const low_rank *const *updates;
    int slot;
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

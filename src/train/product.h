// Matrix products in f32 with either side transposed, which is all that a linear layer needs:
//
//   y = x W'    product_set(team, y, x, transposed(w))
//   dx = dy W   product_set(team, dx, dy, w)
//   dW += dy' x product_add(team, dw, transposed(dy), x)
//
// No result depends on the threads or the instruction set.
#ifndef TRAIN_PRODUCT_H
#define TRAIN_PRODUCT_H

#include "train/workers.h"

// A matrix that lies elsewhere: floats, with one of the strides 1, or a model's packed weights.
typedef struct view {
    float *values;
    const matrix *weights;  // of any type; only on the right of a product, and only whole
    int rows;
    int columns;
    size_t row_stride;
    size_t column_stride;
} view;

static inline view view_of(float *values, int rows, int columns) {
    return (view){values, NULL, rows, columns, (size_t)columns, 1};
}

// The strides of packed weights only say whether they are transposed.
static inline view view_of_weights(const matrix *weights) {
    return (view){NULL, weights, weights->rows, weights->columns, 0, 1};
}

static inline view transposed(view of) {
    return (view){of.values, of.weights, of.columns, of.rows, of.column_stride, of.row_stride};
}

static inline view view_rows(view of, int first, int count) {
    of.values += (size_t)first * of.row_stride;
    of.rows = count;
    return of;
}

static inline view view_columns(view of, int first, int count) {
    return transposed(view_rows(transposed(of), first, count));
}

static inline float *view_row(view of, size_t row) {
    return of.values + row * of.row_stride;
}

// out = left * right, and out += that, on all threads. `out` overlaps neither side, and may be
// transposed unless `right` is packed.
void product_set(const workers *team, view out, view left, view right);
void product_add(const workers *team, view out, view left, view right);

// The same within a task of the pool, which runs on `thread`.
void product_in_task(const workers *team, int thread, view out, view left, view right, bool add);

#endif

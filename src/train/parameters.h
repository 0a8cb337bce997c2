// All the parameters of a model as f32 tensors, named and laid out as transformers has them.
#ifndef TRAIN_PARAMETERS_H
#define TRAIN_PARAMETERS_H

#include "kernels/panel.h"
#include "model/plan.h"
#include "train/product.h"

typedef struct parameter {
    const char *name;
    int rows;         // of all its parts
    int columns;      // 0 for a vector
    bool transposed;  // stored as [columns, rows]
    bool is_gain;
    size_t offset;  // in the values
} parameter;

// Starts as {0}.
typedef struct parameter_set {
    const architecture *family;
    model_shape shape;
    parameter *items;  // the matrices first
    size_t count;
    const parameter **places;  // [layer + 1, part, whether a bias]
    float *values;
    size_t value_count;
    size_t matrix_value_count;
    region value_memory;
    arena memory;
} parameter_set;

// Lists the tensors, all 0. `prefix` starts their names. The caller frees `out` either way.
tl_status parameters_list(parameter_set *out, const architecture *family, const model_shape *shape,
                          part_set biases, bool tied, const char *prefix, tl_error *error);

// The same with the values of a loaded model, of whatever type.
tl_status parameters_copy(parameter_set *out, const tl_model *model, tl_error *error);

void parameters_free(parameter_set *self);

// The tensor that holds a part of layer `index` (-1 outside the layers), or NULL.
const parameter *parameters_find(const parameter_set *self, int index, part which, bool is_bias);

// The matrix as [rows, columns], in an array that is laid out as the values are.
view parameter_view(const parameter *item, float *array);

// Writes model.safetensors.
tl_status parameters_write(const parameter_set *self, const char *folder, tl_error *error);

#endif

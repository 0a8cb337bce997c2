// A sample of the weights would not do: an edit or a fine-tune may change a few rows only.
#include "model/identity.h"

#include "base/checksum.h"
#include "model/parts.h"

static uint64_t add_vector(uint64_t sum, const float *values, int count) {
    return values ? checksum_add(sum, values, (size_t)count * sizeof *values) : sum;
}

// The matrices are summed as one block.
static uint64_t add_part(uint64_t sum, const tl_model *model, int index, part which) {
    const int rows = extent_of(&model->shape, which).rows;
    const norm *how = model_norm(model, index, which);
    if (how) {
        sum = checksum_add(sum, &how->kind, sizeof how->kind);
        sum = add_vector(sum, &how->epsilon, 1);
        sum = add_vector(sum, how->gain, rows);
        return add_vector(sum, how->bias, rows);
    }
    const linear *by = model_linear(model, index, which);
    return by ? add_vector(sum, by->bias, rows) : sum;
}

uint64_t model_identity(const tl_model *model) {
    const model_shape *shape = &model->shape;
    uint64_t sum = checksum_add(0, shape, sizeof *shape);
    sum = checksum_add(sum, model->matrices.data, model->matrices.size);
    sum = checksum_add(sum, &model->scales, sizeof model->scales);
    sum = checksum_add(sum, &model->activation, sizeof model->activation);
    sum = add_vector(sum, model->slopes, shape->head_count);
    for (int i = 0; i < model->rotation_count; i++) {
        sum = add_vector(sum, model->rotations[i].frequencies, model->rotary_size / 2);
        sum = add_vector(sum, &model->rotations[i].gain, 1);
    }
    for (int i = 0; i < shape->layer_count; i++) {
        const layer *l = &model->layers[i];
        sum = checksum_add(sum, &l->window, sizeof l->window);
        sum = checksum_add(sum, &l->rotation, sizeof l->rotation);
    }
    for (int index = -1; index < shape->layer_count; index++) {
        for (part which = 0; which < PART_COUNT; which++) {
            sum = add_part(sum, model, index, which);
        }
    }
    return sum;
}

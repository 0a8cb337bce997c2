// A sample of the weights would not do: an edit or a fine-tune may change a few rows only.
#include "model/identity.h"

#include "base/checksum.h"
#include "base/sizes.h"

static uint64_t add_vector(uint64_t sum, const float *values, int count) {
    return values ? checksum_add(sum, values, (size_t)count * sizeof *values) : sum;
}

static uint64_t add_norm(uint64_t sum, const norm *how, int width) {
    sum = add_vector(sum, &how->epsilon, 1);
    sum = add_vector(sum, how->gain, width);
    return add_vector(sum, how->bias, width);
}

static uint64_t add_layer(uint64_t sum, const layer *l, const model_shape *shape) {
    const linear *const parts[] = {
        &l->query, &l->key, &l->value, &l->attention_output, &l->gate, &l->up, &l->down,
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        sum = add_vector(sum, parts[i]->bias, parts[i]->weight.rows);
    }
    sum = add_norm(sum, &l->attention_norm, shape->width);
    sum = add_norm(sum, &l->query_norm, shape->head_size);
    sum = add_norm(sum, &l->key_norm, shape->head_size);
    return add_norm(sum, &l->mlp_norm, shape->width);
}

uint64_t model_identity(const tl_model *model) {
    const model_shape *shape = &model->shape;
    uint64_t sum = checksum_add(0, shape, sizeof *shape);
    sum = checksum_add(sum, model->matrices.data, model->matrices.size);
    sum = add_vector(sum, model->rope_frequencies, shape->head_size / 2);
    for (int i = 0; i < shape->layer_count; i++) {
        sum = add_layer(sum, &model->layers[i], shape);
    }
    return sum;
}

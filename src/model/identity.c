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
    sum = add_norm(sum, &l->attention_output_norm, shape->width);
    sum = add_norm(sum, &l->mlp_output_norm, shape->width);
    sum = checksum_add(sum, &l->window, sizeof l->window);
    sum = checksum_add(sum, &l->rotation, sizeof l->rotation);
    return add_norm(sum, &l->mlp_norm, shape->width);
}

uint64_t model_identity(const tl_model *model) {
    const model_shape *shape = &model->shape;
    uint64_t sum = checksum_add(0, shape, sizeof *shape);
    sum = checksum_add(sum, model->matrices.data, model->matrices.size);
    sum = checksum_add(sum, &model->scales, sizeof model->scales);
    sum = add_norm(sum, &model->embedding_norm, shape->width);
    for (int i = 0; i < model->rotation_count; i++) {
        sum = add_vector(sum, model->rotations[i].frequencies, model->rotary_size / 2);
        sum = add_vector(sum, &model->rotations[i].gain, 1);
    }
    for (int i = 0; i < shape->layer_count; i++) {
        sum = add_layer(sum, &model->layers[i], shape);
    }
    return sum;
}

// Lists every weight of a model that the forward function reads.
#include "model/hold.h"

#include "base/sizes.h"

static tl_status hold_norm(device *on, const norm *how, int width, tl_error *error) {
    TRY(device_hold_floats(on, how->gain, (size_t)width, error));
    return device_hold_floats(on, how->bias, (size_t)width, error);
}

static tl_status hold_layer(device *on, const layer *l, const model_shape *shape, tl_error *error) {
    const linear *const linears[] = {&l->query, &l->key, &l->value, &l->attention_output,
                                     &l->gate,  &l->up,  &l->down};
    for (size_t i = 0; i < COUNT_OF(linears); i++) {
        TRY(device_hold_linear(on, linears[i], error));
    }
    const norm *const norms[] = {&l->attention_norm, &l->attention_output_norm, &l->mlp_norm,
                                 &l->mlp_output_norm};
    for (size_t i = 0; i < COUNT_OF(norms); i++) {
        TRY(hold_norm(on, norms[i], shape->width, error));
    }
    TRY(hold_norm(on, &l->query_norm, shape->head_size, error));
    return hold_norm(on, &l->key_norm, shape->head_size, error);
}

static tl_status hold_all(const tl_model *model, device *on, tl_error *error) {
    const model_shape *shape = &model->shape;
    TRY(device_hold_matrix(on, &model->token_embedding, error));
    TRY(device_hold_matrix(on, &model->position_embedding, error));
    TRY(hold_norm(on, &model->embedding_norm, shape->width, error));
    TRY(device_hold_floats(on, model->slopes, (size_t)shape->head_count, error));
    for (int i = 0; i < shape->layer_count; i++) {
        TRY(hold_layer(on, &model->layers[i], shape, error));
    }
    TRY(hold_norm(on, &model->final_norm, shape->width, error));
    TRY(device_hold_linear(on, &model->output, error));
    return on->operations->finish(on, error);
}

tl_status model_hold(const tl_model *model, device *on, tl_error *error) {
    const tl_status status = hold_all(model, on, error);
    if (status != TL_OK) {
        error_prefix(error, "the weights take %zu MiB", DIVIDE_UP(model->matrices.size, 1 << 20));
    }
    return status;
}

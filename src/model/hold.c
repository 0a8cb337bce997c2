// Lists every weight of a model that the forward function reads.
#include "model/hold.h"

#include "base/sizes.h"
#include "model/parts.h"

static tl_status hold_part(const tl_model *model, device *on, int index, part which,
                           tl_error *error) {
    const norm *how = model_norm(model, index, which);
    if (how) {
        const size_t width = (size_t)extent_of(&model->shape, which).rows;
        TRY(device_hold_floats(on, how->gain, width, error));
        return device_hold_floats(on, how->bias, width, error);
    }
    const linear *by = model_linear(model, index, which);
    return by ? device_hold_linear(on, by, error) : TL_OK;
}

static tl_status hold_all(const tl_model *model, device *on, tl_error *error) {
    const model_shape *shape = &model->shape;
    TRY(device_hold_matrix(on, &model->token_embedding, error));
    TRY(device_hold_matrix(on, &model->position_embedding, error));
    TRY(device_hold_floats(on, model->slopes, (size_t)shape->head_count, error));
    for (int index = -1; index < shape->layer_count; index++) {
        for (part which = 0; which < PART_COUNT; which++) {
            TRY(hold_part(model, on, index, which, error));
        }
    }
    return on->operations->finish(on, error);
}

tl_status model_hold(const tl_model *model, device *on, tl_error *error) {
    const tl_status status = hold_all(model, on, error);
    if (status != TL_OK) {
        error_prefix(error, "the weights take %zu MiB", DIVIDE_UP(model->matrices.size, 1 << 20));
    }
    return status;
}

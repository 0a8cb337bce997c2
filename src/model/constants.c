// Turns a model's settings into the constants of its forward pass.
#include "model/constants.h"

#include <math.h>

#include "base/elementary.h"

// ALiBi (Press 2021, arXiv 2108.12409). The slopes of a power of two of heads fall evenly in the
// logarithm to 2^-8; further heads get those halfway between.
static tl_status fill_slopes(tl_model *model, tl_error *error) {
    const int count = model->shape.head_count;
    float *slopes = arena_allocate(&model->memory, (size_t)count, sizeof *slopes);
    if (!slopes) {
        return FAIL_MEMORY(error);
    }
    int whole = 1;
    while (2 * whole <= count) {
        whole *= 2;
    }
    for (int i = 0; i < count; i++) {
        const double steps = i < whole ? i + 1 : i - whole + 0.5;
        slopes[i] = (float)exp_of(-8 * steps / whole * log_of(2));
    }
    model->slopes = slopes;
    return TL_OK;
}

static tl_status fill_rotations(tl_model *model, const model_config *config, tl_error *error) {
    const size_t pairs = (size_t)config->rotary_size / 2;
    float *frequencies = arena_allocate(&model->memory, REACH_COUNT * pairs, sizeof *frequencies);
    if (!frequencies) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < REACH_COUNT; i++) {
        rope_frequencies(&config->rope[i], config->rotary_size, frequencies + i * pairs);
        model->rotations[i] = (head_rotation){frequencies + i * pairs, (float)config->rope[i].gain};
    }
    const bool same = memcmp(frequencies, frequencies + pairs, pairs * sizeof *frequencies) == 0 &&
                      model->rotations[REACH_GLOBAL].gain == model->rotations[REACH_LOCAL].gain;
    model->rotation_count = same ? 1 : REACH_COUNT;
    model->rotary_size = config->rotary_size;
    model->shape.context = rope_context(&config->rope[REACH_GLOBAL], config->shape.context);
    return TL_OK;
}

tl_status constants_fill(tl_model *model, const model_config *config, tl_error *error) {
    const architecture *row = config->architecture;
    model->activation = row->activation;
    model->scales = (model_scales){
        .embedding = row->scales_embedding ? sqrtf((float)model->shape.width) : 1,
        .query = 1 / sqrtf((float)config->query_divisor),
        .score_cap = (float)config->score_cap,
        .logit_cap = (float)config->logit_cap,
    };
    TRY(row->alibi ? fill_slopes(model, error) : TL_OK);
    TRY(config->rotary_size > 0 ? fill_rotations(model, config, error) : TL_OK);
    for (int i = 0; i < model->shape.layer_count; i++) {
        const bool is_local = config->is_local[i];
        model->layers[i].window = is_local ? config->window : 0;
        model->layers[i].rotation =
            is_local && model->rotation_count > 1 ? REACH_LOCAL : REACH_GLOBAL;
    }
    return TL_OK;
}

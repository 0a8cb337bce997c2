// Joins a model's layers with what is trained, and lays out the memory of a pass.
#include "train/network.h"

#include <stdlib.h>

#include "base/carver.h"
#include "base/sizes.h"
#include "base/system.h"
#include "train/loss.h"

enum { LOGIT_FLOATS = 1 << 24, LEAST_LOGIT_ROWS = 32 };

static int step_of(const network *self, int index, part which) {
    static const layer_step STEPS[PART_COUNT] = {
        [PART_ATTENTION_OUTPUT] = STEP_MIX,
        [PART_GATE] = STEP_EXPAND,
        [PART_UP] = STEP_EXPAND,
        [PART_DOWN] = STEP_CONTRACT,
    };
    return (index < 0 ? self->model->shape.layer_count : index) * STEP_COUNT + (int)STEPS[which];
}

static stage *stage_at(network *self, int index) {
    return index < 0 ? &self->ends : &self->layers[index];
}

static dense frozen(const tl_model *model, part which, const matrix *weights, const float *bias) {
    return (dense){weights->columns, weights->rows,
                   row_map_of(model->architecture, &model->shape, which),
                   .weight.values = view_of_weights(weights), .bias = bias};
}

static void bind_frozen(network *self, int index, part which) {
    const tl_model *model = self->model;
    stage *to = stage_at(self, index);
    const linear *by = model_linear(model, index, which);
    const norm *how = model_norm(model, index, which);
    if (by) {
        to->linears[which] = frozen(model, which, &by->weight, by->bias);
    } else if (how) {
        to->norms[which] = (trained_norm){*how, .width = extent_of(&model->shape, which).rows};
    }
}

static void bind_module(network *self, const adapter *lora, const adapter_module *module,
                        float *gradients) {
    float *a_gradient = gradients + (module->a - lora->values);
    float *b_gradient = gradients + (module->b - lora->values);
    for (part which = 0; which < PART_COUNT; which++) {
        if (module->parts & PART_BIT(which)) {
            dense *to = &stage_at(self, module->layer)->linears[which];
            to->rank = module->rank;
            to->scale = module->scale;
            to->a.values = view_of(module->a, module->rank, module->inputs);
            to->a.gradient = view_of(a_gradient, module->rank, module->inputs);
            to->b.values = view_of(module->b, module->outputs, module->rank);
            to->b.gradient = view_of(b_gradient, module->outputs, module->rank);
            self->first_step = MIN(self->first_step, step_of(self, module->layer, which));
        }
    }
}

static void bind_parameters(network *self, const parameter_set *all, int index, part which,
                            float *gradients) {
    const parameter *weight = parameters_find(all, index, which, false);
    const parameter *bias = parameters_find(all, index, which, true);
    if (weight && weight->is_gain) {
        trained_norm *to = &stage_at(self, index)->norms[which];
        to->how.gain = all->values + weight->offset;
        to->gain_gradient = gradients + weight->offset;
        to->how.bias = bias ? all->values + bias->offset : NULL;
        to->bias_gradient = bias ? gradients + bias->offset : NULL;
    } else if (weight) {
        dense *to = &stage_at(self, index)->linears[which];
        to->weight.values = parameter_view(weight, all->values);
        to->weight.gradient = parameter_view(weight, gradients);
        to->bias = bias ? all->values + bias->offset : NULL;
        to->bias_gradient = bias ? gradients + bias->offset : NULL;
    }
}

tl_status network_start(network *out, const tl_model *model, const workers *team,
                        const adapter *lora, const parameter_set *all, float *gradients,
                        tl_error *error) {
    const model_shape *shape = &model->shape;
    *out = (network){model, team, .first_step = lora ? shape->layer_count * STEP_COUNT : -1};
    out->layers = calloc((size_t)shape->layer_count, sizeof *out->layers);
    if (!out->layers) {
        return FAIL_MEMORY(error);
    }
    dense *ends = out->ends.linears;
    ends[PART_TOKEN_EMBEDDING] = frozen(model, PART_TOKEN_EMBEDDING, &model->token_embedding, NULL);
    if (model->position_embedding.data) {
        ends[PART_POSITION_EMBEDDING] =
            frozen(model, PART_POSITION_EMBEDDING, &model->position_embedding, NULL);
    }
    for (int index = -1; index < shape->layer_count; index++) {
        for (part which = 0; which < PART_COUNT; which++) {
            bind_frozen(out, index, which);
            if (!lora) {
                bind_parameters(out, all, index, which, gradients);
            }
        }
    }
    for (size_t i = 0; lora && i < lora->module_count; i++) {
        bind_module(out, lora, &lora->modules[i], gradients);
    }
    out->logit_rows =
        MIN(LOSS_MOST_ROWS, MAX(LEAST_LOGIT_ROWS, LOGIT_FLOATS / shape->vocabulary_size));
    return TL_OK;
}

void network_free(network *self) {
    free(self->layers);
    region_free(&self->memory);
}

// For floats or integers.
static void *take(carver *from, size_t width) {
    return carve(from, width, sizeof(float));
}

static tape take_tape(carver *from, const stage *of) {
    const dense *linears = of->linears;
    const size_t width = (size_t)linears[PART_QUERY].inputs;
    tape kept;
    kept.input = take(from, width);
    kept.queries = take(from, (size_t)linears[PART_QUERY].outputs);
    kept.keys = take(from, (size_t)linears[PART_KEY].outputs);
    kept.values = take(from, (size_t)linears[PART_VALUE].outputs);
    kept.mixed = take(from, (size_t)linears[PART_QUERY].outputs);
    kept.attended = take(from, of->norms[PART_ATTENTION_OUTPUT_NORM].how.gain ? width : 0);
    kept.middle = take(from, width);
    kept.gate = take(from, (size_t)linears[PART_GATE].outputs);
    kept.up = take(from, (size_t)linears[PART_UP].outputs);
    kept.fed = take(from, of->norms[PART_MLP_OUTPUT_NORM].how.gain ? width : 0);
    return kept;
}

// The layers that the backward pass never reaches write on the tape of the first that it does.
static void take_tapes(network *self, carver *from) {
    for (int index = -1; index < self->model->shape.layer_count; index++) {
        stage *next = stage_at(self, index);
        for (part which = 0; which < PART_COUNT; which++) {
            next->linears[which].reduced = take(from, (size_t)next->linears[which].rank);
        }
        if (index >= 0) {
            const bool shares = index > 0 && index * STEP_COUNT <= self->first_step;
            next->kept = shares ? self->layers[0].kept : take_tape(from, next);
        }
    }
}

// `rows` is a multiple of 32, so that the kernels may run past the last in use.
static size_t lay_out(network *self, size_t rows) {
    const model_shape *shape = &self->model->shape;
    const size_t width = (size_t)shape->width;
    const size_t query_width = (size_t)shape->head_count * shape->head_size;
    const size_t kv_width = (size_t)shape->kv_head_count * shape->head_size;
    carver from = {self->memory.data, 0, rows};
    take_tapes(self, &from);
    self->x = take(&from, width);
    self->gradient = take(&from, width);
    self->embedded = take(&from, self->model->embedding_norm.gain ? width : 0);
    self->normed = take(&from, width);
    self->normed_gradient = take(&from, width);
    self->expanded = take(&from, (size_t)shape->mlp_width);
    self->expanded_gradient = take(&from, (size_t)shape->mlp_width);
    self->turned_queries = take(&from, query_width);
    self->turned_keys = take(&from, kv_width);
    self->mixed_gradient = take(&from, query_width);
    for (size_t i = 0; i < COUNT_OF(self->head_gradients); i++) {
        self->head_gradients[i] = take(&from, query_width);
    }
    for (size_t i = 0; i < COUNT_OF(self->kv_gradients); i++) {
        self->kv_gradients[i] = take(&from, kv_width);
    }
    for (int i = 0; i < 2 * self->model->rotation_count; i++) {
        self->turns[i / 2][i % 2] = take(&from, (size_t)self->model->rotary_size);
    }
    self->scores = take(&from, (size_t)pool_size(self->team->pool) * 3 * QUERY_TILE);
    self->starts = take(&from, 2);
    self->target_rows = take(&from, 1);
    self->targets = take(&from, 1);
    from.rows = MIN(rows, (size_t)self->logit_rows);
    self->logits = take(&from, (size_t)shape->vocabulary_size);
    return from.used;
}

static void fill_turns(const network *self) {
    const tl_model *model = self->model;
    const int half = model->rotary_size / 2;
    for (int kind = 0; kind < model->rotation_count; kind++) {
        for (int position = 0; position < self->capacity; position++) {
            float *turn = self->turns[kind][0] + (size_t)position * 2 * half;
            float *back = self->turns[kind][1] + (size_t)position * 2 * half;
            rope_turn(model, kind, position, turn);
            for (int i = 0; i < 2 * half; i++) {
                back[i] = i < half ? turn[i] : -turn[i];
            }
        }
    }
}

tl_status network_prepare(network *self, const batch *block, tl_error *error) {
    if (block->count > self->capacity) {
        const size_t rows = ROUND_UP((size_t)block->count, PANEL_ROWS);
        region_free(&self->memory);
        self->memory = (region){0};
        self->capacity = 0;
        const size_t size = lay_out(self, rows);
        if (size > system_memory("") || !region_allocate(&self->memory, size)) {
            return FAIL(error, TL_ERR_MEMORY,
                        "out of memory: a block of %d tokens needs %zu MB; lower the block size",
                        block->count, size / 1000000);
        }
        lay_out(self, rows);
        self->capacity = (int)rows;
        fill_turns(self);
    }
    self->block = block;
    self->document_count = 0;
    for (int row = 0; row < block->count; row++) {
        if (block->positions[row] == 0) {
            self->starts[self->document_count++] = row;
        }
    }
    self->starts[self->document_count] = block->count;
    return TL_OK;
}

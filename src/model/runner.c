// A runner's memory, and how far it reaches.
#include "model/runner.h"

#include <stdlib.h>
#include <string.h>

#include "base/carver.h"
#include "base/sizes.h"
#include "gpu/gpu.h"
#include "model/hold.h"

static operand carve_operand(carver *from, int width) {
    operand result = {.width = width};
    result.values = carve(from, (size_t)width, sizeof(float));
    result.blocks = carve(from, (size_t)width / SLICE_COLUMNS, sizeof(input_block));
    return result;
}

static size_t lay_out_activations(runner *self, carver from) {
    const model_shape *shape = &self->model->shape;
    const int query_width = shape->head_count * shape->head_size;
    const size_t kv_width = (size_t)shape->kv_head_count * shape->head_size;
    self->x = carve(&from, (size_t)shape->width, sizeof(float));
    self->queries = carve(&from, (size_t)query_width, sizeof(float));
    self->keys = carve(&from, kv_width, sizeof(float));
    self->values = carve(&from, kv_width, sizeof(float));
    self->turns = carve(&from, turn_offset(self->model, 1, 0, 0), sizeof(float));
    self->normed = carve_operand(&from, shape->width);
    self->mixed = carve_operand(&from, query_width);
    self->expanded = carve_operand(&from, shape->mlp_width);
    return from.used;
}

static size_t lay_out_plan(runner *self) {
    carver from = {self->plan.data, 0, (size_t)self->batch_size};
    self->planned_turns = carve(&from, turn_offset(self->model, 1, 0, 0), sizeof(float));
    self->tokens = carve(&from, 1, sizeof(int));
    self->positions = carve(&from, 1, sizeof(int));
    self->adapters = carve(&from, 1, sizeof(low_rank *));
    self->wanted = carve(&from, 1, sizeof(int));
    self->masks = carve(&from, 1, sizeof *self->masks);
    self->waiting = carve(&from, 1, sizeof *self->waiting);
    self->places = carve(&from, PAGE_TOKENS, sizeof(kv_place));
    return from.used;
}

static tl_status take_memory(runner *self, tl_error *error) {
    carver from = {.rows = (size_t)self->batch_size};
    const size_t size = lay_out_activations(self, from);
    TRY(self->device->operations->allocate(self->device, &from.start, size, error));
    lay_out_activations(self, from);
    if (!region_allocate(&self->plan, lay_out_plan(self))) {
        return FAIL_MEMORY(error);
    }
    lay_out_plan(self);
    return TL_OK;
}

int extended_context(const tl_model *model, extension by) {
    const int trained = model->shape.context;
    if (by.group == 0) {
        return trained;
    }
    const int64_t groups = trained - by.window + by.window / by.group;
    return (int)MIN(groups * by.group, ENDLESS_CONTEXT);
}

// Sinks keep every distance within the budget, but a learned position has only its own row.
int context_under(const tl_model *model, const kv_rule *rule, int context) {
    if (!rule || rule->recent == 0 || rule_intact_length(rule) > context) {
        return context;
    }
    return model->position_embedding.data ? model->shape.context : ENDLESS_CONTEXT;
}

attention_shape runner_cache_shape(const tl_model *model, const runner_settings *settings) {
    const model_shape *shape = &model->shape;
    return (attention_shape){
        shape->head_count,  shape->kv_head_count, shape->head_size,
        shape->layer_count, settings->kv_type,    settings->self_extend.group > 0,
    };
}

static tl_status equip(runner *self, const runner_settings *settings, tl_error *error) {
    const model_shape *shape = &self->model->shape;
    const device_settings wanted = {
        .name = settings->device,
        .threads = settings->threads,
        .isa = settings->isa,
        .most_rows = settings->batch_size,
        .width = shape->width,
        .beside = settings->beside ? settings->beside->device : NULL,
        .shape = runner_cache_shape(self->model, settings),
    };
    const bool on_cpu = !settings->device || strcmp(settings->device, "cpu") == 0;
    TRY((on_cpu ? cpu_device_new : gpu_device_new)(&self->device, &wanted, error));
    TRY(cache_new(&self->cache, self->device, &wanted.shape, error));
    TRY(model_hold(self->model, self->device, error));
    const tl_status status = take_memory(self, error);
    if (status != TL_OK) {
        error_prefix(error, "batch_size %d", self->batch_size);
    }
    return status;
}

tl_status runner_new(runner **out, const tl_model *model, const runner_settings *settings,
                     tl_error *error) {
    runner *self = malloc(sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    *self = (runner){.model = model, .batch_size = settings->batch_size};
    self->self_extend = settings->self_extend;
    const tl_status status = equip(self, settings, error);
    if (status != TL_OK) {
        runner_free(self);
        return status;
    }
    *out = self;
    return TL_OK;
}

void runner_free(runner *self) {
    if (!self) {
        return;
    }
    if (self->device) {
        self->device->operations->free(self->device);
    }
    cache_free(self->cache);
    region_free(&self->plan);
    free(self);
}

kv_cache *runner_cache(runner *self) {
    return self->cache;
}

device *runner_device(const runner *self) {
    return self->device;
}

void runner_send_turns(runner *self, int count) {
    self->device->operations->write(self->device, self->turns, self->planned_turns,
                                    turn_offset(self->model, count, 0, 0) * sizeof(float));
}

attention runner_attention(const runner *self, int layer_index) {
    const tl_model *model = self->model;
    const layer *l = &model->layers[layer_index];
    attention job = {
        .layer = layer_index,
        .queries = self->queries,
        .keys = self->keys,
        .values = self->values,
        .query_norm = &l->query_norm,
        .key_norm = &l->key_norm,
        .turn_stride = (int)turn_offset(model, 1, 0, 0),
        .rotary_size = model->rotary_size,
        .query_scale = model->scales.query,
        .score_cap = model->scales.score_cap,
        .slopes = model->slopes,
        .window = l->window,
    };
    for (turn_use use = 0; model->rotation_count > 0 && use < TURN_COUNT; use++) {
        job.turns[use] = self->turns + turn_offset(model, 0, l->rotation, use);
    }
    return job;
}

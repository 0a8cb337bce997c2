// A runner's memory, and how far it reaches.
#include "model/runner.h"

#include <stdlib.h>

#include "base/sizes.h"

// Hands out consecutive parts of a region. Without one, it only measures.
typedef struct carver {
    uint8_t *start;
    size_t used;
    size_t rows;
} carver;

static void *carve(carver *from, size_t count, size_t size) {
    void *part = from->start ? from->start + from->used : NULL;
    from->used += ROUND_UP(from->rows * count * size, CACHE_LINE);
    return part;
}

static operand carve_operand(carver *from, int width) {
    operand result = {.width = width};
    result.values = carve(from, (size_t)width, sizeof(float));
    result.blocks = carve(from, (size_t)width / SLICE_COLUMNS, sizeof(input_block));
    return result;
}

static size_t lay_out(runner *self) {
    const model_shape *shape = &self->model->shape;
    const int query_width = shape->head_count * shape->head_size;
    const size_t kv_width = (size_t)shape->kv_head_count * shape->head_size;
    carver from = {self->memory.data, 0, (size_t)self->batch_size};
    self->x = carve(&from, (size_t)shape->width, sizeof(float));
    self->queries = carve(&from, (size_t)query_width, sizeof(float));
    self->keys = carve(&from, kv_width, sizeof(float));
    self->values = carve(&from, kv_width, sizeof(float));
    for (int i = 0; i < self->model->rotation_count; i++) {
        for (int use = 0; use < TURN_COUNT; use++) {
            self->turns[i][use] = carve(&from, (size_t)self->model->rotary_size, sizeof(float));
        }
    }
    self->normed = carve_operand(&from, shape->width);
    self->mixed = carve_operand(&from, query_width);
    self->expanded = carve_operand(&from, shape->mlp_width);
    self->tokens = carve(&from, 1, sizeof(int));
    self->positions = carve(&from, 1, sizeof(int));
    self->adapters = carve(&from, 1, sizeof(low_rank *));
    self->wanted = carve(&from, 1, sizeof(int));
    self->masks = carve(&from, 1, sizeof *self->masks);
    self->waiting = carve(&from, 1, sizeof *self->waiting);
    self->places = carve(&from, PAGE_TOKENS, sizeof(kv_place));
    return from.used;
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
        .threads = settings->threads,
        .isa = settings->isa,
        .most_rows = settings->batch_size,
        .width = shape->width,
        .beside = settings->beside ? settings->beside->device : NULL,
        .shape = runner_cache_shape(self->model, settings),
    };
    TRY(cpu_device_new(&self->device, &wanted, error));
    TRY(cache_new(&self->cache, &wanted.shape, error));
    if (!region_allocate(&self->memory, lay_out(self))) {
        return FAIL(error, TL_ERR_MEMORY, "out of memory for batch_size %d", self->batch_size);
    }
    lay_out(self);
    return TL_OK;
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
    region_free(&self->memory);
    free(self);
}

kv_cache *runner_cache(runner *self) {
    return self->cache;
}

const char *runner_isa(const runner *self) {
    return self->device->isa;
}

attention runner_attention(const runner *self, int layer_index) {
    const tl_model *model = self->model;
    const layer *l = &model->layers[layer_index];
    float *const *turns = self->turns[l->rotation];
    return (attention){
        .layer = layer_index,
        .queries = self->queries,
        .keys = self->keys,
        .values = self->values,
        .query_norm = &l->query_norm,
        .key_norm = &l->key_norm,
        .turns = {turns[TURN_OWN], turns[TURN_FAR_QUERY], turns[TURN_GROUPED_KEY]},
        .rotary_size = model->rotary_size,
        .query_scale = model->scales.query,
        .score_cap = model->scales.score_cap,
        .slopes = model->slopes,
        .window = l->window,
    };
}

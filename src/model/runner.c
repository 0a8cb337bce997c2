// A runner's memory, and the plan of a pass: which row goes where in the cache.
#include "model/runner.h"

#include <stdlib.h>

#include "base/elementary.h"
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
        self->turns[i] = carve(&from, (size_t)self->model->rotary_size, sizeof(float));
    }
    self->normed = carve_operand(&from, shape->width);
    self->mixed = carve_operand(&from, query_width);
    self->expanded = carve_operand(&from, shape->mlp_width);
    self->tokens = carve(&from, 1, sizeof(int));
    self->positions = carve(&from, 1, sizeof(int));
    self->adapters = carve(&from, 1, sizeof(low_rank *));
    self->wanted = carve(&from, 1, sizeof(int));
    self->masks = carve(&from, 1, sizeof *self->masks);
    self->places = carve(&from, PAGE_TOKENS, sizeof(kv_place));
    return from.used;
}

static tl_status equip(runner *self, const runner_settings *settings, tl_error *error) {
    const model_shape *shape = &self->model->shape;
    const device_settings wanted = {
        .threads = settings->threads,
        .isa = settings->isa,
        .most_rows = settings->batch_size,
        .width = shape->width,
        .beside = settings->beside ? settings->beside->device : NULL,
        .shape = {shape->head_count, shape->kv_head_count, shape->head_size, shape->layer_count,
                  settings->kv_type},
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

static bool starts_branch(const row *rows, int index) {
    return rows[index].parent >= 0 && rows[rows[index].parent].sequence != rows[index].sequence;
}

static tl_status check_row(const runner *self, const row *rows, int index, tl_error *error) {
    const model_shape *shape = &self->model->shape;
    const row *it = &rows[index];
    if (it->token < 0 || it->token >= shape->vocabulary_size) {
        return FAIL(error, TL_ERR_ARGUMENT, "token %d is outside the vocabulary of %d", it->token,
                    shape->vocabulary_size);
    }
    if (it->position >= shape->context) {
        return FAIL(error, TL_ERR_ARGUMENT, "position %d is past the model's context of %d",
                    it->position, shape->context);
    }
    const bool follows =
        it->parent < 0 || (it->parent < index && rows[it->parent].position + 1 == it->position);
    if (!follows || it->sequence->length != (starts_branch(rows, index) ? 0 : it->position)) {
        return FAIL(error, TL_ERR_ARGUMENT, "row %d at position %d does not continue its sequence",
                    index, it->position);
    }
    return TL_OK;
}

static tl_status admit_row(runner *self, const row *rows, int index, tl_error *error) {
    TRY(check_row(self, rows, index, error));
    const row *it = &rows[index];
    const int length = it->sequence->length;
    if (starts_branch(rows, index)) {
        TRY(cache_fork(self->cache, it->sequence, rows[it->parent].sequence, it->position, error));
    }
    const tl_status status = cache_extend(self->cache, it->sequence, error);
    if (status != TL_OK) {
        cache_roll_back(self->cache, it->sequence, length);
    }
    return status;
}

static tl_status admit_rows(runner *self, const row *rows, int count, tl_error *error) {
    for (int i = 0; i < count; i++) {
        const tl_status status = admit_row(self, rows, i, error);
        if (status == TL_OK) {
            continue;
        }
        while (i-- > 0) {
            const int length = starts_branch(rows, i) ? 0 : rows[i].position;
            cache_roll_back(self->cache, rows[i].sequence, length);
        }
        return status;
    }
    return TL_OK;
}

// The angle is rounded to f32, as it was in training.
static void fill_turn(const head_rotation *how, int half, int position, float *turn) {
    for (int i = 0; i < half; i++) {
        double sine = 0;
        double cosine = 0;
        sin_cos_of((float)position * how->frequencies[i], &sine, &cosine);
        turn[i] = (float)cosine * how->gain;
        turn[half + i] = (float)sine * how->gain;
    }
}

// A branch has copied its last page before this pass filled it.
static void place_ancestors(runner *self, const row *rows, int index) {
    const int page = rows[index].position / PAGE_TOKENS;
    for (int i = rows[index].parent; i >= 0 && rows[i].position / PAGE_TOKENS == page;
         i = rows[i].parent) {
        self->places[self->place_count++] =
            (kv_place){rows[index].sequence->pages, rows[i].position, i};
    }
}

tl_status runner_plan(runner *self, const row *rows, int count, tl_error *error) {
    if (count < 1 || count > self->batch_size) {
        return FAIL(error, TL_ERR_ARGUMENT, "a pass takes 1 to %d rows, not %d", self->batch_size,
                    count);
    }
    TRY(admit_rows(self, rows, count, error));
    int logit_count = 0;
    self->wanted_count = 0;
    self->place_count = count;
    for (int i = 0; i < count; i++) {
        self->tokens[i] = rows[i].token;
        self->adapters[i] = rows[i].adapter;
        self->positions[i] = rows[i].position;
        self->places[i] = (kv_place){rows[i].sequence->pages, rows[i].position, i};
        if (starts_branch(rows, i)) {
            place_ancestors(self, rows, i);
        }
        if (rows[i].wants_logits) {
            self->masks[logit_count++] = rows[i].mask;
        }
        if (rows[i].wants_logits || taps_final_state(self, &rows[i].hidden)) {
            self->wanted[self->wanted_count++] = i;
        }
        for (int kind = 0; kind < self->model->rotation_count; kind++) {
            const int size = self->model->rotary_size;
            fill_turn(&self->model->rotations[kind], size / 2, rows[i].position,
                      self->turns[kind] + (size_t)i * size);
        }
    }
    return TL_OK;
}

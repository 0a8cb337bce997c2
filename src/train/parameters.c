// Lists a model's tensors from its row of the architecture table, fills them and writes them.
#include "train/parameters.h"

#include <stdlib.h>

#include "base/disk.h"
#include "base/sizes.h"
#include "format/safetensors_writer.h"

static const parameter **place_of(const parameter_set *self, int index, part which, bool is_bias) {
    return &self->places[((size_t)(index + 1) * PART_COUNT + which) * 2 + is_bias];
}

const parameter *parameters_find(const parameter_set *self, int index, part which, bool is_bias) {
    return *place_of(self, index, which, is_bias);
}

static bool add_tensor(parameter_set *self, const char *prefix, int index, part which,
                       bool is_bias) {
    const layout *names = self->family->layouts[SOURCE_FOLDER];
    const tensor_name name = part_name(names, prefix, index, which, is_bias ? ".bias" : ".weight");
    const int columns = is_bias ? 0 : extent_of(&self->shape, which).columns;
    parameter *item = &self->items[self->count++];
    *item = (parameter){
        .name = arena_copy(&self->memory, name.text, strlen(name.text)),
        .rows = fused_rows(names, &self->shape, which, PART_COUNT),
        .columns = columns,
        .transposed = names->transposed && index >= 0 && columns > 0,
        .is_gain = !is_bias && columns == 0,
        .offset = self->value_count,
    };
    self->value_count += (size_t)item->rows * (size_t)MAX(columns, 1);
    for (part other = which; other < PART_COUNT; other++) {
        if (parts_are_fused(names, which, other)) {
            *place_of(self, index, other, is_bias) = item;
        }
    }
    return item->name != NULL;
}

// Adds the tensors of `parts` that are not there yet, in every layer.
static bool add_tensors(parameter_set *self, const char *prefix, part_set parts, bool is_bias) {
    for (int index = -1; index < self->shape.layer_count; index++) {
        for (part which = 0; which < PART_COUNT; which++) {
            if ((parts & PART_BIT(which)) && (which >= PART_ATTENTION_NORM) == (index >= 0) &&
                !parameters_find(self, index, which, is_bias) &&
                !add_tensor(self, prefix, index, which, is_bias)) {
                return false;
            }
        }
    }
    return true;
}

tl_status parameters_list(parameter_set *out, const architecture *family, const model_shape *shape,
                          part_set biases, bool tied, const char *prefix, tl_error *error) {
    *out = (parameter_set){.family = family, .shape = *shape};
    const size_t places = (size_t)(shape->layer_count + 1) * PART_COUNT * 2;
    out->items = arena_allocate(&out->memory, places, sizeof *out->items);
    out->places = arena_allocate(&out->memory, places, sizeof(const parameter *));
    const part_set parts = family->parts & ~(tied ? PART_BIT(PART_OUTPUT) : 0);
    part_set matrices = 0;
    for (part which = 0; which < PART_COUNT; which++) {
        matrices |= extent_of(shape, which).columns > 0 ? PART_BIT(which) : 0;
    }
    if (!out->items || !out->places || !add_tensors(out, prefix, parts & matrices, false)) {
        return FAIL_MEMORY(error);
    }
    out->matrix_value_count = out->value_count;
    if (!add_tensors(out, prefix, parts, false) ||
        !add_tensors(out, prefix, parts & biases, true)) {
        return FAIL_MEMORY(error);
    }
    if (tied) {
        *place_of(out, -1, PART_OUTPUT, false) = *place_of(out, -1, PART_TOKEN_EMBEDDING, false);
    }
    if (!region_allocate(&out->value_memory, out->value_count * sizeof(float))) {
        return FAIL(error, TL_ERR_MEMORY, "out of memory: the parameters need %zu MB",
                    out->value_count * sizeof(float) / 1000000);
    }
    out->values = (float *)out->value_memory.data;
    return TL_OK;
}

void parameters_free(parameter_set *self) {
    region_free(&self->value_memory);
    arena_free(&self->memory);
}

view parameter_view(const parameter *item, float *array) {
    return item->transposed ? transposed(view_of(array + item->offset, item->columns, item->rows))
                            : view_of(array + item->offset, item->rows, item->columns);
}

static const float *vector_of(const tl_model *model, int index, part which, bool is_bias) {
    const norm *how = model_norm(model, index, which);
    if (how) {
        return is_bias ? how->bias : how->gain;
    }
    const linear *by = model_linear(model, index, which);
    return by && is_bias ? by->bias : NULL;
}

static const matrix *matrix_of(const tl_model *model, int index, part which) {
    if (which == PART_TOKEN_EMBEDDING || which == PART_POSITION_EMBEDDING) {
        return which == PART_TOKEN_EMBEDDING ? &model->token_embedding : &model->position_embedding;
    }
    return &model_linear(model, index, which)->weight;
}

// `room` holds a row of any matrix.
static void copy_part(const parameter_set *self, const tl_model *model, int index, part which,
                      bool is_bias, float *room) {
    const parameter *item = parameters_find(self, index, which, is_bias);
    if (!item || (which == PART_OUTPUT && model->tied)) {
        return;
    }
    const row_map map = row_map_of(self->family, &self->shape, which);
    const int rows = extent_of(&self->shape, which).rows;
    const float *vector = vector_of(model, index, which, is_bias);
    for (int row = 0; vector && row < rows; row++) {
        self->values[item->offset + (size_t)mapped_row(map, row)] = vector[row];
    }
    const view whole = parameter_view(item, self->values);
    for (int row = 0; item->columns > 0 && row < rows; row++) {
        matrix_read_row(matrix_of(model, index, which), row, room);
        float *to = view_row(whole, (size_t)mapped_row(map, row));
        for (size_t i = 0; i < (size_t)item->columns; i++) {
            to[i * whole.column_stride] = room[i];
        }
    }
}

tl_status parameters_copy(parameter_set *out, const tl_model *model, tl_error *error) {
    const model_shape *shape = &model->shape;
    part_set biases = 0;
    for (int index = -1; index < shape->layer_count; index++) {
        for (part which = 0; which < PART_COUNT; which++) {
            biases |= vector_of(model, index, which, true) ? PART_BIT(which) : 0;
        }
    }
    const char *prefix = model->architecture->layouts[SOURCE_FOLDER]->prefix;
    TRY(parameters_list(out, model->architecture, shape, biases, model->tied,
                        model->wrapper_prefix ? model->wrapper_prefix : prefix, error));
    const int widest =
        MAX(MAX(shape->width, shape->mlp_width), shape->head_count * shape->head_size);
    float *room = arena_allocate(&out->memory, (size_t)widest, sizeof *room);
    if (!room) {
        return FAIL_MEMORY(error);
    }
    for (int index = -1; index < shape->layer_count; index++) {
        for (part which = 0; which < PART_COUNT; which++) {
            copy_part(out, model, index, which, false, room);
            copy_part(out, model, index, which, true, room);
        }
    }
    return TL_OK;
}

typedef struct weights_writer {
    const parameter_set *from;
    buffer header;
    float *vectors;  // as they are stored
} weights_writer;

static tl_status fill_weights(void *user, partial_file *file, tl_error *error) {
    const weights_writer *self = user;
    const size_t matrices = self->from->matrix_value_count;
    TRY(partial_append(file, self->header.data, self->header.size, error));
    TRY(partial_append(file, self->from->values, matrices * sizeof(float), error));
    return partial_append(file, self->vectors, (self->from->value_count - matrices) * sizeof(float),
                          error);
}

static tl_status describe_tensors(weights_writer *self, tensor_list *tensors, tl_error *error) {
    const parameter_set *from = self->from;
    const float offset = from->family->layouts[SOURCE_FOLDER]->gain_offset;
    for (const parameter *item = from->items; item != END_OF(from->items, from->count); item++) {
        tensor next = {.name = item->name, .type = BLOCK_F32, .rank = item->columns > 0 ? 2 : 1};
        next.shape[item->transposed] = (uint64_t)item->rows;
        next.shape[!item->transposed] = (uint64_t)item->columns;
        next.size = (size_t)item->rows * (size_t)MAX(item->columns, 1) * sizeof(float);
        TRY(tensor_list_add(tensors, &next, error));
        for (size_t i = item->offset; item->columns == 0 && i < item->offset + item->rows; i++) {
            self->vectors[i - from->matrix_value_count] =
                from->values[i] - (item->is_gain ? offset : 0);
        }
    }
    return safetensors_header(&self->header, tensors, error);
}

tl_status parameters_write(const parameter_set *self, const char *folder, tl_error *error) {
    weights_writer job = {.from = self};
    job.vectors = calloc(self->value_count - self->matrix_value_count, sizeof *job.vectors);
    char *path = path_join(folder, "model.safetensors");
    tensor_list tensors = {0};
    tl_status status =
        path && job.vectors ? describe_tensors(&job, &tensors, error) : FAIL_MEMORY(error);
    if (status == TL_OK) {
        status = disk_fill(path, fill_weights, &job, error);
    }
    tensor_list_free(&tensors);
    buffer_free(&job.header);
    free(job.vectors);
    free(path);
    return status;
}

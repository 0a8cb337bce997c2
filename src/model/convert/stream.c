// Writes the tensors a chunk at a time: all threads convert its rows, and then it is appended.
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/pool.h"
#include "base/sizes.h"
#include "model/convert/conversion.h"
#include "model/fill.h"

enum { CHUNK_VALUES = 4 << 20, TASK_ROWS = 16 };

typedef struct row_origin {
    int place;  // in the recipe
    int row;
} row_origin;

typedef struct streamer {
    const conversion *job;
    partial_file *file;
    uint64_t total;
    pool *workers;
    uint8_t *scratch;  // [thread, scratch_bytes]
    size_t scratch_bytes;
    size_t scratch_capacity;
    uint8_t *chunk;
    size_t chunk_capacity;

    // Of the tensor in hand.
    const placement *places;
    const adapter_module *modules[PART_COUNT];  // for each of those
    row_origin *origins;                        // for each row
    size_t origin_capacity;
    bool transposed;
    int first;  // the rows of the chunk
    int count;
    atomic_bool overflowed;
} streamer;

static bool is_finite_row(const matrix *shape, const uint8_t *row, float *values) {
    BLOCK_TRAITS[shape->type].decode(row, values, (size_t)shape->columns);
    bool finite = true;
    for (int i = 0; i < shape->columns; i++) {
        finite &= isfinite(values[i]) != 0;
    }
    return finite;
}

static void convert_rows(void *context, int task, int thread) {
    streamer *self = context;
    void *scratch = self->scratch + (size_t)thread * self->scratch_bytes;
    const matrix *shape = self->places->matrix;
    const size_t row_bytes = block_bytes(shape->type, (size_t)shape->columns);
    const size_t size = (size_t)BLOCK_TRAITS[shape->type].bytes;
    for (int i = task * TASK_ROWS; i < MIN((task + 1) * TASK_ROWS, self->count); i++) {
        const row_origin origin = self->origins[self->first + i];
        const placement *place = &self->places[origin.place];
        const uint8_t *row = NULL;
        const adapter_module *module = self->modules[origin.place];
        if (module) {
            row = conversion_merge_row(self->job, place, module, origin.row, scratch);
        } else {
            fill_rows(place, origin.row, 1, scratch, &row);
        }
        if ((module || shape->type != place->source->type) && !is_finite_row(shape, row, scratch)) {
            atomic_store(&self->overflowed, true);
        }
        if (!self->transposed) {
            memcpy(self->chunk + (size_t)i * row_bytes, row, row_bytes);
            continue;
        }
        for (size_t column = 0; column < (size_t)shape->columns; column++) {
            memcpy(self->chunk + (column * (size_t)self->count + (size_t)i) * size,
                   row + column * size, size);
        }
    }
}

static tl_status append(streamer *self, const void *bytes, size_t size) {
    const conversion *job = self->job;
    TRY(partial_append(self->file, bytes, size, job->error));
    if (job->options.progress &&
        !job->options.progress(job->options.user, job->path, self->file->size, self->total)) {
        return FAIL(job->error, TL_ERR_CANCELLED, "%s: the conversion was cancelled", job->path);
    }
    return TL_OK;
}

static tl_status find_origins(streamer *self, const tensor_recipe *recipe, int rows) {
    if (!RESERVE(self->origins, self->origin_capacity, rows)) {
        return FAIL_MEMORY(self->job->error);
    }
    for (int i = 0; i < recipe->count; i++) {
        const placement target = conversion_target(self->job, recipe, i);
        for (int row = 0; row < target.rows; row++) {
            self->origins[fill_source_row(&target, row)] = (row_origin){i, row};
        }
    }
    return TL_OK;
}

// A transposed matrix is one chunk, since each of its rows has a value in every part of it.
static tl_status write_matrix(streamer *self, const tensor *item, const tensor_recipe *recipe) {
    const conversion *job = self->job;
    self->places = recipe->places;
    self->transposed = conversion_target(job, recipe, 0).transposed;
    self->scratch_bytes =
        job->merged ? conversion_merge_scratch(self->places) : fill_scratch_bytes(self->places);
    for (int i = 0; i < recipe->count; i++) {
        self->modules[i] = conversion_module(job, &self->places[i]);
    }
    const int rows = (int)item->shape[self->transposed];
    const int step = self->transposed ? rows : CHUNK_VALUES / self->places->matrix->columns;
    const size_t row_bytes = item->size / (size_t)rows;
    const size_t threads = (size_t)pool_size(self->workers);
    if (!RESERVE(self->chunk, self->chunk_capacity, (size_t)MIN(step, rows) * row_bytes) ||
        !RESERVE(self->scratch, self->scratch_capacity, threads * self->scratch_bytes + 1)) {
        return FAIL_MEMORY(job->error);
    }
    TRY(find_origins(self, recipe, rows));
    for (self->first = 0; self->first < rows; self->first += step) {
        self->count = MIN(step, rows - self->first);
        pool_run(self->workers, convert_rows, self, DIVIDE_UP(self->count, TASK_ROWS));
        for (int i = 0; i < recipe->count; i++) {
            tensor_drop_pages(self->places[i].source, 0, self->places[i].source->size);
        }
        if (atomic_load(&self->overflowed)) {
            return FAIL_CANNOT_HOLD(job, "tensor %s has a value that is not finite in %s",
                                    self->places->source->name, BLOCK_TRAITS[item->type].name);
        }
        TRY(append(self, self->chunk, (size_t)self->count * row_bytes));
    }
    return TL_OK;
}

static tl_status write_vector(streamer *self, const tensor *item, const tensor_recipe *recipe) {
    const block_traits *traits = &BLOCK_TRAITS[item->type];
    if (!RESERVE(self->chunk, self->chunk_capacity, item->size) ||
        !RESERVE(self->scratch, self->scratch_capacity, item->shape[0] * sizeof(float))) {
        return FAIL_MEMORY(self->job->error);
    }
    float *values = (void *)self->scratch;
    for (int i = 0; i < recipe->count; i++) {
        const placement target = conversion_target(self->job, recipe, i);
        placement place = recipe->places[i];
        place.offset -= target.offset;
        fill_vector(&place, values);
        tensor_drop_pages(place.source, 0, place.source->size);
        for (int row = 0; row < place.rows; row++) {
            const size_t offset = fill_source_row(&target, row) * (size_t)traits->bytes;
            traits->encode(&values[row], self->chunk + offset, 1);
        }
    }
    return append(self, self->chunk, item->size);
}

static size_t padding_of(const conversion *job, const tensor *item) {
    return job->format == SOURCE_GGUF ? ROUND_UP(item->size, GGUF_ALIGNMENT) - item->size : 0;
}

static tl_status write_all(streamer *self) {
    static const uint8_t zeros[GGUF_ALIGNMENT];
    const conversion *job = self->job;
    self->total = job->header.size;
    for (size_t i = 0; i < job->tensors.count; i++) {
        self->total += job->tensors.items[i].size + padding_of(job, &job->tensors.items[i]);
    }
    TRY(partial_check_room(self->file, self->total, job->error));
    TRY(pool_new(&self->workers, job->settings.threads, job->error));
    TRY(append(self, job->header.data, job->header.size));
    for (size_t i = 0; i < job->tensors.count; i++) {
        const tensor *item = &job->tensors.items[i];
        if (item->data) {
            TRY(append(self, item->data, item->size));
        } else {
            TRY((item->rank == 2 ? write_matrix : write_vector)(self, item, &job->recipes[i]));
        }
        TRY(padding_of(job, item) > 0 ? append(self, zeros, padding_of(job, item)) : TL_OK);
    }
    return TL_OK;
}

tl_status conversion_stream(void *user, partial_file *file, tl_error *error) {
    (void)error;  // the conversion's own
    streamer self = {.job = user, .file = file};
    const tl_status status = write_all(&self);
    pool_free(self.workers);
    free(self.scratch);
    free(self.chunk);
    free(self.origins);
    return status;
}

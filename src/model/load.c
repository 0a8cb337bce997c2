// Loads a model: lays its matrices out in one region, and fills them on all threads while one
// reads the tokenizer.
#include <stdlib.h>

#include "base/buffer.h"
#include "base/pool.h"
#include "base/sizes.h"
#include "base/system.h"
#include "model/fill.h"
#include "model/storage.h"
#include "model/text.h"

typedef struct panel_task {
    const placement *place;
    int first;
    int end;
} panel_task;

typedef struct loader {
    model_plan plan;
    panel_task *tasks;
    size_t task_count;
    size_t task_capacity;
    uint8_t *scratch;  // [thread, scratch_bytes]
    size_t scratch_bytes;
    tl_status text_status;
    tl_error *text_error;
} loader;

// Tasks read about a huge page each, which is the unit that source pages are dropped in.
static tl_status add_tasks(loader *self, const placement *place, tl_error *error) {
    const int panels = matrix_panel_count(place->matrix);
    const size_t panel_bytes =
        PANEL_ROWS * block_bytes(place->source->type, (size_t)place->matrix->columns);
    const int step = (int)DIVIDE_UP(HUGE_PAGE, panel_bytes);
    for (int first = 0; first < panels; first += step) {
        if (!RESERVE(self->tasks, self->task_capacity, self->task_count + 1)) {
            return FAIL_MEMORY(error);
        }
        self->tasks[self->task_count++] = (panel_task){place, first, MIN(first + step, panels)};
    }
    self->scratch_bytes = MAX(self->scratch_bytes, fill_scratch_bytes(place));
    return TL_OK;
}

static tl_status lay_out_matrices(loader *self, tl_error *error) {
    const model_plan *plan = &self->plan;
    const placement *end = plan->placements + plan->placement_count;
    size_t size = 0;
    for (const placement *place = plan->placements; place < end; place++) {
        if (place->matrix) {
            TRY(add_tasks(self, place, error));
            size += matrix_bytes(place->matrix);
        }
    }
    tl_model *model = plan->model;
    if (!region_allocate(&model->matrices, size)) {
        return FAIL(error, TL_ERR_MEMORY, "%s: out of memory: the weights need %zu MB",
                    plan->source.path, size / 1000000);
    }
    uint8_t *next = model->matrices.data;
    for (const placement *place = plan->placements; place < end; place++) {
        if (place->matrix) {
            place->matrix->data = next;
            next += matrix_bytes(place->matrix);
        }
    }
    if (plan->config.tied) {
        model->output.weight = model->token_embedding;
    }
    return TL_OK;
}

// The tokenizer goes first: it is the longest task, and the other threads take over the rest of
// its thread's share.
static void run_task(void *context, int task, int thread) {
    loader *self = context;
    if (task == 0) {
        self->text_status = model_read_text(self->plan.model, &self->plan.source, self->text_error);
        return;
    }
    const panel_task *panels = &self->tasks[task - 1];
    fill_panels(panels->place, panels->first, panels->end,
                self->scratch + (size_t)thread * self->scratch_bytes);
}

static tl_status run_tasks(loader *self, int threads, tl_error *error) {
    const int count = 1 + (int)self->task_count;
    threads = MAX(1, MIN(threads, count));
    self->scratch = lines_allocate((size_t)threads * self->scratch_bytes + CACHE_LINE);
    if (!self->scratch) {
        return FAIL_MEMORY(error);
    }
    pool *workers = NULL;
    TRY(pool_new(&workers, threads, error));
    self->text_error = error;
    pool_run(workers, run_task, self, count);
    pool_free(workers);
    return self->text_status;
}

static tl_status read_vectors(const model_plan *plan, tl_error *error) {
    for (size_t i = 0; i < plan->placement_count; i++) {
        const placement *place = &plan->placements[i];
        if (place->vector) {
            float *values =
                arena_allocate(&plan->model->memory, (size_t)place->rows, sizeof *values);
            if (!values) {
                return FAIL_MEMORY(error);
            }
            fill_vector(place, values);
            *place->vector = values;
        }
    }
    return TL_OK;
}

// A token reads one row of an embedding, and all of everything else.
static uint64_t count_bytes_per_token(const model_plan *plan) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < plan->placement_count; i++) {
        const placement *place = &plan->placements[i];
        const bool one_row = place->part == PART_POSITION_EMBEDDING ||
                             (place->part == PART_TOKEN_EMBEDDING && !plan->config.tied);
        const size_t row_bytes =
            place->matrix ? block_bytes(place->matrix->type, (size_t)place->matrix->columns)
                          : sizeof(float);
        bytes += (uint64_t)(one_row ? 1 : place->rows) * row_bytes;
    }
    return bytes;
}

static tl_status load(loader *self, const char *path, const load_settings *settings,
                      tl_error *error) {
    model_plan *plan = &self->plan;
    TRY(plan_open(plan, path, error));
    TRY(storage_apply(plan, settings, error));
    plan->model->weights = storage_name(settings);
    TRY(lay_out_matrices(self, error));
    // Before the matrices, whose tasks then drop the pages that this maps around each vector.
    TRY(read_vectors(plan, error));
    plan->model->bytes_per_token = count_bytes_per_token(plan);
    return run_tasks(self, settings->threads, error);
}

tl_status model_load(tl_model **out, const char *path, const load_settings *settings,
                     tl_error *error) {
    const double start = system_milliseconds();
    loader self = {0};
    const tl_status status = load(&self, path, settings, error);
    if (status == TL_OK) {
        *out = self.plan.model;
        self.plan.model = NULL;
    }
    lines_free(self.scratch);
    free(self.tasks);
    plan_close(&self.plan);
    if (status == TL_OK) {
        (*out)->load_ms = system_milliseconds() - start;
    }
    return status;
}

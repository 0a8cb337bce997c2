// The CPU device's life cycle, and its operations other than attention.
#include "kernels/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/sizes.h"
#include "kernels/cpu_low_rank.h"

enum {
    TASK_ROWS = 8,    // of a loop over rows; fewer are not worth another thread
    STRIP_ROWS = 96,  // of a panel's results that wait on the stack for their next step
    PARTIALS_BYTES = 8 << 20,
};

static tl_status allocate(device *base, uint8_t **out, size_t size, tl_error *error) {
    cpu_device *self = (cpu_device *)base;
    if (!RESERVE(self->allocated, self->allocated_capacity, self->allocated_count + 1) ||
        !region_allocate(&self->allocated[self->allocated_count], size)) {
        return FAIL_MEMORY(error);
    }
    *out = self->allocated[self->allocated_count++].data;
    return TL_OK;
}

static tl_status hold(device *base, const void *data, size_t unit, size_t count, tl_error *error) {
    (void)base, (void)data, (void)unit, (void)count, (void)error;
    return TL_OK;
}

static void copy(device *base, void *to, const void *from, size_t size) {
    (void)base;
    memcpy(to, from, size);
}

static tl_status finish(device *base, tl_error *error) {
    (void)base, (void)error;
    return TL_OK;
}

typedef struct embed_job {
    const cpu_device *cpu;
    const matrix *table;
    const int *ids;
    float factor;
    bool add;
    float *x;
} embed_job;

static void embed_task(void *context, int row, int thread) {
    const embed_job *job = context;
    float *x = job->x + (size_t)row * job->table->columns;
    float *values = job->add ? cpu_workspace(job->cpu, thread) : x;
    matrix_read_row(job->table, job->ids[row], values);
    if (job->factor != 1) {
        job->cpu->kernels->scale(values, job->factor, job->table->columns, values);
    }
    for (int i = 0; job->add && i < job->table->columns; i++) {
        x[i] += values[i];
    }
}

static void embed(device *base, const matrix *table, const int *ids, int rows, float factor,
                  bool add, float *x) {
    cpu_device *self = (cpu_device *)base;
    embed_job job = {self, table, ids, factor, .add = add};
    job.x = x;
    pool_run(self->pool, embed_task, &job, rows);
}

static void keep(device *base, float *x, int width, const int *kept, int count) {
    (void)base;
    for (size_t i = 0; i < (size_t)count; i++) {
        memmove(x + i * width, x + (size_t)kept[i] * width, width * sizeof *x);
    }
}

typedef struct prepare_job {
    const kernels *kernels;
    const norm *how;  // or NULL, if the floats of `out` are ready
    const float *x;
    int rows;
    operand out;
    float *sum;  // NULL, or what the floats of `out` are then added to
} prepare_job;

static void prepare_task(void *context, int task, int thread) {
    (void)thread;
    const prepare_job *job = context;
    const int width = job->out.width;
    const int slices = width / SLICE_COLUMNS;
    const size_t end = (size_t)MIN(job->rows, (task + 1) * TASK_ROWS);
    for (size_t row = (size_t)task * TASK_ROWS; row < end; row++) {
        float *values = job->out.values + row * width;
        if (job->how) {
            job->kernels->normalize(job->how, job->x + row * width, width, values);
        }
        for (int i = 0; job->sum && i < width; i++) {
            job->sum[row * width + i] += values[i];
        }
        if (job->out.blocks) {
            job->kernels->quantize(values, slices, job->out.blocks + row * slices, 1);
        }
    }
}

static void normalize(device *base, const norm *how, const float *x, int rows, const operand *out) {
    cpu_device *self = (cpu_device *)base;
    prepare_job job = {self->kernels, how, x, rows, *out, NULL};
    pool_run(self->pool, prepare_task, &job, DIVIDE_UP(rows, TASK_ROWS));
}

static void add_normalized(device *base, const norm *how, const operand *in, int rows, float *x) {
    cpu_device *self = (cpu_device *)base;
    prepare_job job = {self->kernels, how, in->values, rows,
                       .out = {in->width, .values = in->values}};
    job.sum = x;
    pool_run(self->pool, prepare_task, &job, DIVIDE_UP(rows, TASK_ROWS));
}

void cpu_quantize(cpu_device *self, const operand *rows, int count) {
    if (rows->blocks) {
        normalize(&self->base, NULL, NULL, count, rows);
    }
}

// How many rows of the panel are the matrix's own.
static int panel_width(const linear *by, int panel) {
    return MIN(PANEL_ROWS, by->weight.rows - panel * PANEL_ROWS);
}

// The product of a panel and `rows` inputs from `first`, without a place for the result.
// `padded_bias` is room for the bias of a last panel.
static product panel_product(const linear *by, int panel, const operand *in, int first, int rows,
                             float padded_bias[PANEL_ROWS]) {
    const size_t skipped = (size_t)first * in->width;
    product job = {by->weight.type, matrix_panel(&by->weight, panel), in->width, .rows = rows};
    if (is_quantized(job.type)) {
        job.inputs = in->blocks + skipped / SLICE_COLUMNS;
    } else {
        job.inputs = in->values + skipped;
    }
    if (by->bias) {
        memset(padded_bias, 0, PANEL_ROWS * sizeof(float));
        job.bias = memcpy(padded_bias, by->bias + (size_t)panel * PANEL_ROWS,
                          panel_width(by, panel) * sizeof(float));
    }
    return job;
}

// `index` is the matrix's place in the operation's list.
static void multiply_strip(const cpu_device *cpu, const linear *by, int index, int panel,
                           const operand *in, int first, int rows,
                           float strip[STRIP_ROWS * PANEL_ROWS]) {
    float bias[PANEL_ROWS];
    product job = panel_product(by, panel, in, first, rows, bias);
    job.out = strip;
    job.out_stride = PANEL_ROWS;
    cpu->kernels->multiply(&job);
    cpu_add_updates(cpu, by, index, panel, first, rows, strip, PANEL_ROWS);
}

typedef struct project_job {
    const cpu_device *cpu;
    const kernels *kernels;
    operand in;
    int rows;
    const projection *list;
} project_job;

// For results that cannot go straight to their place: too few for a panel, or still to be capped.
static void project_in_strips(const project_job *job, const projection *target, int panel,
                              int start, int end) {
    float strip[STRIP_ROWS * PANEL_ROWS];
    for (int first = start; first < end; first += STRIP_ROWS) {
        const int rows = MIN(STRIP_ROWS, end - first);
        multiply_strip(job->cpu, target->by, (int)(target - job->list), panel, &job->in, first,
                       rows, strip);
        if (target->cap != 0) {
            job->kernels->scale(strip, 1 / target->cap, rows * PANEL_ROWS, strip);
            job->kernels->activate(ACTIVATION_TANH, strip, NULL, rows * PANEL_ROWS, strip);
            job->kernels->scale(strip, target->cap, rows * PANEL_ROWS, strip);
        }
        for (size_t r = 0; r < (size_t)rows; r++) {
            float *out =
                target->out + (first + r) * target->by->weight.rows + (size_t)panel * PANEL_ROWS;
            for (int i = 0; i < panel_width(target->by, panel); i++) {
                const float value = strip[r * PANEL_ROWS + i];
                out[i] = target->add ? out[i] + value : value;
            }
        }
    }
}

static void project_rows(const project_job *job, const projection *target, int panel, int start,
                         int end) {
    if (panel_width(target->by, panel) < PANEL_ROWS || target->cap != 0) {
        project_in_strips(job, target, panel, start, end);
        return;
    }
    float bias[PANEL_ROWS];
    product whole = panel_product(target->by, panel, &job->in, start, end - start, bias);
    whole.add = target->add;
    whole.out_stride = (size_t)target->by->weight.rows;
    whole.out = target->out + start * whole.out_stride + (size_t)panel * PANEL_ROWS;
    job->kernels->multiply(&whole);
    cpu_add_updates(job->cpu, target->by, (int)(target - job->list), panel, start, end - start,
                    whole.out, whole.out_stride);
}

_Static_assert(PANEL_ROWS == 32, "a word of a mask stands for a panel");

static bool wants_panel(const projection *target, int row, int panel) {
    return !target->masks[row] || target->masks[row][panel] != 0;
}

static void project_task(void *context, int panel, int thread) {
    (void)thread;
    const project_job *job = context;
    const projection *target = job->list;
    for (; panel >= matrix_panel_count(&target->by->weight); target++) {
        panel -= matrix_panel_count(&target->by->weight);
    }
    for (int start = 0, end = 0; start < job->rows; start = end + 1) {
        end = target->masks ? start : job->rows;
        while (end < job->rows && wants_panel(target, end, panel)) {
            end++;
        }
        if (end > start) {
            project_rows(job, target, panel, start, end);
        }
    }
}

static void project(device *base, const operand *in, int rows, const projection *list, int count) {
    cpu_device *self = (cpu_device *)base;
    project_job job = {self, self->kernels, *in, rows, list};
    const linear *updated[MOST_UPDATED] = {0};
    for (int i = 0; i < MIN(count, MOST_UPDATED); i++) {
        updated[i] = list[i].by;
    }
    cpu_reduce(self, in, rows, updated, MIN(count, MOST_UPDATED));
    int panels = 0;
    for (int i = 0; i < count; i++) {
        panels += matrix_panel_count(&list[i].by->weight);
    }
    pool_run(self->pool, project_task, &job, panels);
}

typedef struct expand_job {
    const cpu_device *cpu;
    const kernels *kernels;
    operand in;
    int rows;
    const linear *gate;
    const linear *up;
    activation kind;
    operand out;
} expand_job;

// A panel's results are one input block of the next matrix, so they are quantised on the spot.
static void expand_task(void *context, int panel, int thread) {
    (void)thread;
    const expand_job *job = context;
    const size_t width = (size_t)job->out.width;
    _Alignas(CACHE_LINE) float gate[STRIP_ROWS * PANEL_ROWS];
    _Alignas(CACHE_LINE) float up[STRIP_ROWS * PANEL_ROWS];
    for (int first = 0; first < job->rows; first += STRIP_ROWS) {
        const int rows = MIN(STRIP_ROWS, job->rows - first);
        multiply_strip(job->cpu, job->up, 1, panel, &job->in, first, rows, up);
        if (job->gate->weight.data) {
            multiply_strip(job->cpu, job->gate, 0, panel, &job->in, first, rows, gate);
            job->kernels->activate(job->kind, gate, up, rows * PANEL_ROWS, up);
        } else {
            job->kernels->activate(job->kind, up, NULL, rows * PANEL_ROWS, up);
        }
        if (job->out.blocks) {
            const size_t slices = width / SLICE_COLUMNS;
            job->kernels->quantize(up, rows, job->out.blocks + first * slices + panel, slices);
        }
        for (size_t r = 0; job->out.values && r < (size_t)rows; r++) {
            memcpy(job->out.values + (first + r) * width + (size_t)panel * PANEL_ROWS,
                   up + r * PANEL_ROWS, panel_width(job->up, panel) * sizeof(float));
        }
    }
}

static void expand(device *base, const operand *in, int rows, const linear *gate, const linear *up,
                   activation kind, const operand *out) {
    cpu_device *self = (cpu_device *)base;
    expand_job job = {self, self->kernels, *in, rows, gate, up, kind, *out};
    cpu_reduce(self, in, rows, (const linear *const[]){gate, up}, 2);
    pool_run(self->pool, expand_task, &job, matrix_panel_count(&up->weight));
}

static void cpu_free(device *base) {
    cpu_device *self = (cpu_device *)base;
    pool_free(self->own_pool);
    free(self->tiles);
    region_free(&self->workspaces);
    region_free(&self->reduced);
    region_free(&self->partials);
    for (size_t i = 0; i < self->allocated_count; i++) {
        region_free(&self->allocated[i]);
    }
    free(self->allocated);
    free(self);
}

static const device_operations CPU_OPERATIONS = {
    allocate,  hold,       copy,        copy,           copy,     finish,
    embed,     keep,       normalize,   add_normalized, project,  expand,
    cpu_store, cpu_attend, cpu_observe, cpu_compact,    cpu_free,
};

static bool equip(cpu_device *self, const device_settings *settings) {
    const size_t floats = MAX(cpu_attention_workspace(&self->shape), (size_t)settings->width);
    self->workspace_bytes = ROUND_UP(floats * sizeof(float), CACHE_LINE);
    self->tiles = calloc((size_t)settings->most_rows + 1, sizeof *self->tiles);
    return self->tiles && region_allocate(&self->partials, PARTIALS_BYTES) &&
           region_allocate(&self->reduced, cpu_reduced_bytes(settings->most_rows)) &&
           region_allocate(&self->workspaces, self->workspace_bytes * pool_size(self->pool));
}

tl_status cpu_device_new(device **out, const device_settings *settings, tl_error *error) {
    const kernels *table = NULL;
    TRY(kernels_choose(&table, settings->isa, error));
    cpu_device *self = malloc(sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    *self = (cpu_device){{&CPU_OPERATIONS, .isa = table->name}, table, .shape = settings->shape};
    const cpu_device *beside = (const cpu_device *)settings->beside;
    tl_status status = beside ? TL_OK : pool_new(&self->own_pool, settings->threads, error);
    self->pool = beside ? beside->pool : self->own_pool;
    if (status == TL_OK && !equip(self, settings)) {
        status = FAIL_MEMORY(error);
    }
    if (status != TL_OK) {
        cpu_free(&self->base);
        return status;
    }
    *out = &self->base;
    return TL_OK;
}

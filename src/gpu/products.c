// Matrix products on the Vulkan device, with their low-rank updates and masks.
#include "gpu/operations.h"

enum {
    MOST_THREAD_ROWS = 8,
    MOST_FEW_ROWS = 64,
    // A matrix of so few panels has too few workgroups to keep a large GPU's memory busy, unless
    // each has more threads.
    NARROW_PANELS = 256,
    NARROW_LANES = 64,
    WIDE_LANES = 32,
    NARROW_DEPTH = 2,
    WIDE_DEPTH = 2,
    MOST_DEEP_ROWS = 2,
};

static const int32_t ACTIVATIONS[] = {[ACTIVATION_SILU] = ACTIVATE_SILU,
                                      [ACTIVATION_GELU_TANH] = ACTIVATE_GELU,
                                      [ACTIVATION_TANH] = ACTIVATE_TANH};

// The matrices of one operation, and their input.
typedef struct products {
    gpu_device *device;
    const operand *in;
    int rows;
    uint64_t reduced;  // where the next update's A x goes
    bool started;      // the next dispatch may join the last
} products;

static const low_rank *update_of(const linear *by, int row) {
    const low_rank *table = by->updates ? by->updates[row] : NULL;
    return table && table[by->slot].a ? &table[by->slot] : NULL;
}

static int highest_rank(const linear *by, int rows) {
    int highest = 0;
    for (int row = 0; by->updates && row < rows; row++) {
        const low_rank *update = update_of(by, row);
        highest = MAX(highest, update ? update->b.columns : 0);
    }
    return highest;
}

static void count_updates(stream_needs *needs, const linear *by, int rows) {
    const size_t rank = (size_t)highest_rank(by, rows);
    needs->sent += rank > 0 ? stream_size(rows * sizeof(struct row_update)) : 0;
    needs->scratch += rows * rank * sizeof(float);
}

// Computes A x for the rows that update the matrix. Gives their table, or 0 if there are none.
static uint64_t reduce(products *self, const linear *by) {
    const int rank = highest_rank(by, self->rows);
    if (rank == 0) {
        return 0;
    }
    struct reduce_arguments job = {.values = address_of(self->in->values),
                                   .columns = self->in->width};
    struct row_update *table =
        stream_send(self->device->stream, self->rows * sizeof *table, &job.updates);
    for (int row = 0; row < self->rows; row++, self->reduced += rank * sizeof(float)) {
        const low_rank *update = update_of(by, row);
        table[row] = !update ? (struct row_update){0}
                             : (struct row_update){held_address(self->device, update->a),
                                                   held_address(self->device, update->b.data),
                                                   self->reduced, .rank = update->b.columns};
    }
    STREAM_DISPATCH(self->device->stream, &(program){.shader = SHADER_REDUCE}, job, rank,
                    self->rows, 1, .joins = false);
    self->started = false;
    return job.updates;
}

// The lanes decide the bits, so they follow from the matrix alone. Their threads end the sums of
// one row each.
static int lane_count(const matrix *by) {
    int lanes = matrix_panel_count(by) <= NARROW_PANELS ? NARROW_LANES : WIDE_LANES;
    while (lanes > MOST_THREAD_ROWS && lanes / 2 * SLICE_COLUMNS >= by->columns) {
        lanes /= 2;
    }
    return lanes;
}

static program choose_program(const products *self, const matrix *by) {
    const bool unrolls = !self->device->stream->gpu.card.is_software;
    const bool many = self->rows > MOST_FEW_ROWS;
    const int rows = unrolls ? power_of_two_for(self->rows, MOST_THREAD_ROWS) : 1;
    const int lanes = lane_count(by);
    const int depth = matrix_panel_count(by) <= NARROW_PANELS ? NARROW_DEPTH : WIDE_DEPTH;
    program what = {.shader = many ? SHADER_MULTIPLY_MANY : SHADER_MULTIPLY_FEW};
    what.constants[PRODUCT_CODING] = gpu_coding(by->type);
    what.constants[PRODUCT_COLUMNS] = by->columns;
    what.constants[PRODUCT_ROWS] = rows;
    what.constants[PRODUCT_LANES] = lanes;
    what.constants[PRODUCT_DEPTH] = unrolls && rows <= MOST_DEEP_ROWS ? depth : 1;
    what.constants[PRODUCT_THREADS] =
        GPU_ROW_OF_PANEL * (many ? GPU_TILE_PANELS * GPU_TILE_GROUPS : lanes);
    return what;
}

// One dispatch for each run of panels that lie together. `gate` may be NULL.
static void multiply(products *self, const linear *by, const linear *gate, int32_t activate,
                     struct product_arguments job) {
    const resident *memory = &self->device->memory;
    program what = choose_program(self, &by->weight);
    job.by.updates = reduce(self, by);
    job.by.bias = held_address(self->device, by->bias);
    if (gate) {
        job.gate.updates = reduce(self, gate);
        job.gate.bias = held_address(self->device, gate->bias);
        what.constants[PRODUCT_GATE_CODING] = gpu_coding(gate->weight.type);
    }
    what.constants[PRODUCT_ACTIVATION] = activate;
    what.constants[PRODUCT_UPDATED] = job.by.updates != 0 || job.gate.updates != 0;
    job.values = address_of(self->in->values);
    job.blocks = address_of(self->in->blocks);
    job.rows = self->rows;
    job.outputs = by->weight.rows;
    const bool many = what.shader == SHADER_MULTIPLY_MANY;
    const int group_rows = what.constants[PRODUCT_ROWS] * (many ? GPU_TILE_GROUPS : 1);
    const int group_panels = many ? GPU_TILE_PANELS : 1;
    for (; job.first_panel < matrix_panel_count(&by->weight); job.first_panel += job.panel_count) {
        const held_run own = resident_find(memory, by->weight.data, (size_t)job.first_panel);
        const held_run other =
            gate ? resident_find(memory, gate->weight.data, (size_t)job.first_panel) : own;
        job.by.panels = own.address;
        job.gate.panels = other.address;
        job.panel_count = (int)MIN(own.count, other.count);
        STREAM_DISPATCH(self->device->stream, &what, job, DIVIDE_UP(self->rows, group_rows),
                        DIVIDE_UP(job.panel_count, group_panels), 1, .joins = self->started);
        self->started = true;
    }
}

static bool has_masks(const projection *target, int rows) {
    bool all = target->masks != NULL;
    for (int row = 0; all && row < rows; row++) {
        all = target->masks[row] != NULL;
    }
    return all;
}

// A word of a mask stands for a panel.
static uint64_t send_wanted_panels(const products *self, const projection *target) {
    const int panels = matrix_panel_count(&target->by->weight);
    uint64_t address = 0;
    uint32_t *wanted = stream_send(self->device->stream, panels * sizeof *wanted, &address);
    for (int panel = 0; panel < panels; panel++) {
        uint32_t any = 0;
        for (int row = 0; any == 0 && row < self->rows; row++) {
            any = target->masks[row][panel];
        }
        wanted[panel] = any;
    }
    return address;
}

// Of one row, the panels from its first wanted one to its last.
static void deliver_row(stream *through, const projection *target, uint64_t from, size_t row) {
    const size_t outputs = (size_t)target->by->weight.rows;
    const uint32_t *mask = target->masks ? target->masks[row] : NULL;
    size_t first = 0;
    size_t end = (size_t)matrix_panel_count(&target->by->weight);
    while (mask && end > 0 && mask[end - 1] == 0) {
        end--;
    }
    while (mask && first < end && mask[first] == 0) {
        first++;
    }
    const size_t at = row * outputs + first * PANEL_ROWS;
    stream_deliver(through, target->out + at, from + at * sizeof(float),
                   (MIN(end * PANEL_ROWS, outputs) - first * PANEL_ROWS) * sizeof(float));
}

static size_t result_bytes(const projection *target, int rows) {
    return (size_t)rows * target->by->weight.rows * sizeof(float);
}

static void project_one(products *self, const projection *target) {
    stream *through = self->device->stream;
    struct product_arguments job = {.cap = target->cap, .add = target->add};
    job.wanted = has_masks(target, self->rows) ? send_wanted_panels(self, target) : 0;
    job.out_values = target->to_host ? stream_fetch(through, result_bytes(target, self->rows))
                                     : address_of(target->out);
    multiply(self, target->by, NULL, ACTIVATE_NONE, job);
    for (int row = 0; target->to_host && row < self->rows; row++) {
        deliver_row(through, target, job.out_values, (size_t)row);
    }
}

void gpu_project(device *base, const operand *in, int rows, const projection *list, int count) {
    gpu_device *self = (gpu_device *)base;
    stream_needs needs = {0};
    for (const projection *it = list; it < list + count; it++) {
        const size_t panels = (size_t)matrix_panel_count(&it->by->weight);
        count_updates(&needs, it->by, rows);
        needs.sent += has_masks(it, rows) ? stream_size(panels * sizeof(uint32_t)) : 0;
        needs.fetched += it->to_host ? stream_size(result_bytes(it, rows)) : 0;
    }
    if (rows > 0 && stream_prepare(self->stream, needs)) {
        products all = {self, in, rows, .reduced = self->stream->scratch.address};
        for (int i = 0; i < count; i++) {
            project_one(&all, &list[i]);
        }
    }
}

void gpu_expand(device *base, const operand *in, int rows, const linear *gate, const linear *up,
                activation kind, const operand *out) {
    gpu_device *self = (gpu_device *)base;
    stream_needs needs = {0};
    count_updates(&needs, gate, rows);
    count_updates(&needs, up, rows);
    if (stream_prepare(self->stream, needs)) {
        products both = {self, in, rows, .reduced = self->stream->scratch.address};
        const struct product_arguments job = {.out_values = address_of(out->values),
                                              .out_blocks = address_of(out->blocks)};
        multiply(&both, up, gate->weight.data ? gate : NULL, ACTIVATIONS[kind], job);
    }
}

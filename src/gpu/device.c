// The Vulkan device's life cycle, and its operations on memory and on single rows.
#include <string.h>

#include "gpu/gpu.h"
#include "gpu/operations.h"

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a pointer holds an address on the GPU");
_Static_assert(GPU_BLOCK_BYTES <= sizeof(input_block), "an operand has room for the GPU's blocks");

static const char SOFTWARE_NOTE[] =
    "this Vulkan device is software, and far slower than device cpu; tokenloom inspect --devices "
    "lists the others and what they lack";

int32_t gpu_coding(block_type type) {
    if (!is_quantized(type)) {
        return (int32_t)element_bytes(type) * 8 | (type == BLOCK_BF16 ? CODING_BRAIN_FLOAT : 0);
    }
    const block_coding coding = BLOCK_CODINGS[type];
    return coding.bits | (coding.zero > 0) * CODING_CENTRED |
           (coding.groups == 2) * CODING_TWO_GROUPS | coding.minima * CODING_MINIMA |
           coding.levels * CODING_LEVELS | coding.factors * CODING_FACTORS |
           shares_factor_bytes(type) * CODING_SHARED_FACTORS;
}

int32_t gpu_norm(const norm *how) {
    if (!how || !how->gain) {
        return 0;
    }
    return NORM_SCALES | (how->kind == NORM_LAYER) * NORM_CENTRES | (how->bias ? NORM_SHIFTS : 0);
}

struct norm_weights gpu_norm_weights(const gpu_device *self, const norm *how) {
    if (gpu_norm(how) == 0) {
        return (struct norm_weights){0};
    }
    return (struct norm_weights){held_address(self, how->gain), held_address(self, how->bias),
                                 .epsilon = how->epsilon};
}

static stream *stream_of(device *base) {
    return ((gpu_device *)base)->stream;
}

static tl_status allocate(device *base, uint8_t **out, size_t size, tl_error *error) {
    gpu_device *self = (gpu_device *)base;
    uint64_t address = 0;
    TRY(resident_allocate(&self->memory, &self->stream->gpu, &address, size, error));
    memcpy(out, &address, sizeof address);
    return TL_OK;
}

static tl_status hold(device *base, const void *data, size_t unit, size_t count, tl_error *error) {
    gpu_device *self = (gpu_device *)base;
    return resident_hold(&self->memory, self->stream, data, unit, count, error);
}

static void write_bytes(device *base, void *to, const void *from, size_t size) {
    stream_write(stream_of(base), address_of(to), from, size);
}

static void read_bytes(device *base, void *to, const void *from, size_t size) {
    stream_read(stream_of(base), to, address_of(from), size);
}

static void copy_bytes(device *base, void *to, const void *from, size_t size) {
    stream_copy(stream_of(base), address_of(to), address_of(from), size);
}

static tl_status finish(device *base, tl_error *error) {
    return stream_finish(stream_of(base), error);
}

// 0 after a failure.
static uint64_t send_integers(stream *through, const int *values, int count) {
    const size_t size = (size_t)count * sizeof *values;
    const bool fits = stream_prepare(through, (stream_needs){.sent = stream_size(size)});
    return fits ? stream_send_copy(through, values, size) : 0;
}

static void embed(device *base, const matrix *table, const int *ids, int rows, float factor,
                  bool add, float *x) {
    gpu_device *self = (gpu_device *)base;
    const program what = {SHADER_EMBED, {gpu_coding(table->type), table->columns}};
    struct embed_arguments job = {.x = address_of(x), .factor = factor, .add = add};
    job.ids = send_integers(self->stream, ids, rows);
    for (; job.first < table->rows; job.first = job.end) {
        const held_run run = resident_find(&self->memory, table->data, job.first / PANEL_ROWS);
        job.panels = run.address;
        job.end = job.first + (int)run.count * PANEL_ROWS;
        STREAM_DISPATCH(self->stream, &what, job, DIVIDE_UP(table->columns, 4 * GPU_THREADS), rows,
                        1, .joins = job.first > 0);
    }
}

static void keep(device *base, float *x, int width, const int *kept, int count) {
    if (count == 0 || kept[count - 1] == count - 1) {
        return;
    }
    const struct keep_arguments job = {address_of(x), send_integers(stream_of(base), kept, count),
                                       width, count};
    STREAM_DISPATCH(stream_of(base), &(program){.shader = SHADER_KEEP}, job,
                    DIVIDE_UP(width, GPU_THREADS), 1, 1, .joins = false);
}

static void run_norm(gpu_device *self, const norm *how, int rows, int width,
                     struct normalize_arguments job) {
    const program what = {SHADER_NORMALIZE, {gpu_norm(how), width}};
    job.how = gpu_norm_weights(self, how);
    STREAM_DISPATCH(self->stream, &what, job, rows, 1, 1, .joins = false);
}

static void normalize(device *base, const norm *how, const float *x, int rows, const operand *out) {
    const struct normalize_arguments job = {.x = address_of(how ? x : out->values),
                                            .values = how ? address_of(out->values) : 0,
                                            .blocks = address_of(out->blocks)};
    if (how || out->blocks) {
        run_norm((gpu_device *)base, how, rows, out->width, job);
    }
}

static void add_normalized(device *base, const norm *how, const operand *in, int rows, float *x) {
    struct normalize_arguments job = {.x = address_of(in->values), .add = true};
    job.values = address_of(x);
    run_norm((gpu_device *)base, how, rows, in->width, job);
}

// Work that still waits may use the memory that goes.
static void gpu_free(device *base) {
    gpu_device *self = (gpu_device *)base;
    if (self->stream) {
        stream_finish(self->stream, NULL);
        resident_free(&self->memory, &self->stream->gpu);
    }
    if (self->own_stream) {
        stream_close(self->own_stream);
    }
    free(self->own_stream);
    free(self->tiles);
    free(self);
}

static const device_operations GPU_OPERATIONS = {
    allocate,  hold,       write_bytes, read_bytes,     copy_bytes,  finish,
    embed,     keep,       normalize,   add_normalized, gpu_project, gpu_expand,
    gpu_store, gpu_attend, gpu_observe, gpu_compact,    gpu_free,
};

static tl_status equip(gpu_device *self, const device_settings *settings, tl_error *error) {
    const gpu_device *beside = (const gpu_device *)settings->beside;
    self->tiles = calloc((size_t)settings->most_rows + 1, sizeof *self->tiles);
    self->own_stream = beside ? NULL : calloc(1, sizeof *self->own_stream);
    self->stream = beside ? beside->stream : self->own_stream;
    if (!self->tiles || !self->stream) {
        return FAIL_MEMORY(error);
    }
    if (!beside) {
        TRY(stream_open(self->stream, settings->name, error));
    }
    const card *chosen = &self->stream->gpu.card;
    const uint32_t most_rows = chosen->properties.limits.maxComputeWorkGroupCount[1];
    if ((uint32_t)settings->most_rows > most_rows) {
        return FAIL(error, TL_ERR_LIMIT, "batch_size is %d, but the GPU takes %u rows at most",
                    settings->most_rows, most_rows);
    }
    // The rest is for activations, the driver and the screen.
    self->base.memory = chosen->memory_bytes / 8 * 7;
    self->base.note = chosen->is_software ? SOFTWARE_NOTE : NULL;
    return TL_OK;
}

tl_status gpu_device_new(device **out, const device_settings *settings, tl_error *error) {
    if (strcmp(settings->isa, "auto") != 0) {
        return FAIL(error, TL_ERR_ARGUMENT, "isa %s is for the CPU, but device is %s",
                    settings->isa, settings->name);
    }
    gpu_device *self = malloc(sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    *self = (gpu_device){{&GPU_OPERATIONS, .isa = "vulkan"}, .shape = settings->shape};
    const tl_status status = equip(self, settings, error);
    if (status != TL_OK) {
        error_prefix(error, "device %s", settings->name);
        gpu_free(&self->base);
        return status;
    }
    *out = &self->base;
    return TL_OK;
}

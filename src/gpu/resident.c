// Cuts a device's lasting memory from buffers, and finds weights in it by their host address.
#include "gpu/resident.h"

#include "base/buffer.h"

// Drivers allow few buffers and round each up, so parts of up to an eighth of this share one.
enum { SHARED_BYTES = 32 << 20, ALIGNMENT = 256 };

struct held {
    size_t first_run;
    size_t unit;
};

static tl_status add_buffer(resident *self, const gpu_context *gpu, uint64_t *out, size_t size,
                            tl_error *error) {
    if (!RESERVE(self->buffers, self->buffer_capacity, self->buffer_count + 1)) {
        return FAIL_MEMORY(error);
    }
    TRY(gpu_buffer_new(&self->buffers[self->buffer_count], gpu, BUFFER_ON_DEVICE, size, error));
    *out = self->buffers[self->buffer_count++].address;
    return TL_OK;
}

tl_status resident_allocate(resident *self, const gpu_context *gpu, uint64_t *out, size_t size,
                            tl_error *error) {
    const size_t shared = MIN(SHARED_BYTES, gpu->card.largest_buffer);
    if (size > shared / 8) {
        return add_buffer(self, gpu, out, size, error);
    }
    size = ROUND_UP(size, ALIGNMENT);
    if (size > self->left) {
        TRY(add_buffer(self, gpu, &self->next, shared, error));
        self->left = shared;
    }
    *out = self->next;
    self->next += size;
    self->left -= size;
    return TL_OK;
}

tl_status resident_hold(resident *self, stream *through, const void *data, size_t unit,
                        size_t count, tl_error *error) {
    if (!data || interner_find(&self->hosts, &data, sizeof data) != MAP_NONE) {
        return TL_OK;
    }
    const struct held made = {self->run_count, unit};
    const size_t most = MAX(through->gpu.card.largest_buffer / unit, 1);
    for (size_t first = 0; first < count; first += most) {
        held_run run = {.count = MIN(most, count - first)};
        if (!RESERVE(self->runs, self->run_capacity, self->run_count + 1)) {
            return FAIL_MEMORY(error);
        }
        TRY(resident_allocate(self, &through->gpu, &run.address, run.count * unit, error));
        stream_write(through, run.address, (const uint8_t *)data + first * unit, run.count * unit);
        self->runs[self->run_count++] = run;
    }
    const size_t number = self->hosts.count;
    if (!RESERVE(self->held, self->held_capacity, number + 1) ||
        interner_add(&self->hosts, &data, sizeof data) == MAP_NONE) {
        return FAIL_MEMORY(error);
    }
    self->held[number] = made;
    return TL_OK;
}

held_run resident_find(const resident *self, const void *data, size_t unit_index) {
    if (!data) {
        return (held_run){0};
    }
    const struct held *found = &self->held[interner_find(&self->hosts, &data, sizeof data)];
    const held_run *run = &self->runs[found->first_run];
    for (; unit_index >= run->count; run++) {
        unit_index -= run->count;
    }
    return (held_run){run->address + unit_index * found->unit, run->count - unit_index};
}

void resident_free(resident *self, const gpu_context *gpu) {
    for (size_t i = 0; i < self->buffer_count; i++) {
        gpu_buffer_free(&self->buffers[i], gpu);
    }
    free(self->buffers);
    interner_free(&self->hosts);
    free(self->held);
    free(self->runs);
}

// The memory that a device keeps for its whole life, and the weights in it.
#ifndef GPU_RESIDENT_H
#define GPU_RESIDENT_H

#include "gpu/stream.h"

// Whole units of one array of weights that lie together.
typedef struct held_run {
    uint64_t address;
    size_t count;
} held_run;

// Starts as {0}.
typedef struct resident {
    gpu_buffer *buffers;
    size_t buffer_count;
    size_t buffer_capacity;
    uint64_t next;  // the free end of the buffer that small parts share
    size_t left;

    interner hosts;  // the weights' places in the host's memory
    struct held *held;
    size_t held_capacity;
    held_run *runs;
    size_t run_count;
    size_t run_capacity;
} resident;

// Those of `device_operations`.
tl_status resident_allocate(resident *self, const gpu_context *gpu, uint64_t *out, size_t size,
                            tl_error *error);
tl_status resident_hold(resident *self, stream *through, const void *data, size_t unit,
                        size_t count, tl_error *error);

// The held weights from that unit on, as far as they lie together. {0} if `data` is NULL.
held_run resident_find(const resident *self, const void *data, size_t unit_index);

void resident_free(resident *self, const gpu_context *gpu);

#endif

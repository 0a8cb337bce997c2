// Collects dispatches, with what they need from the host and give back, for one submission.
//
// Nothing here fails by itself: the first failure is kept, all later work is dropped, and
// stream_finish reports it from then on.
#ifndef GPU_STREAM_H
#define GPU_STREAM_H

#include "base/memory.h"
#include "base/sizes.h"
#include "gpu/queue.h"

typedef struct delivery {
    void *to;
    const uint8_t *from;
    size_t size;
} delivery;

typedef struct stream {
    gpu_context gpu;
    pipelines pipelines;
    gpu_queue queue;
    tl_error failure;

    dispatch *dispatches;
    size_t count;
    size_t capacity;
    gpu_buffer outbox;  // copied to `mirror` first of all, since shaders would wait long for it
    gpu_buffer mirror;
    size_t sent;
    gpu_buffer inbox;
    size_t fetched;
    delivery *deliveries;
    size_t delivery_count;
    size_t delivery_capacity;
    gpu_buffer scratch;  // for one operation at a time
} stream;

// The caller calls stream_close either way.
tl_status stream_open(stream *out, const char *name, tl_error *error);
void stream_close(stream *self);

// The bytes that an operation sends and fetches, each part counted by stream_size, and its scratch.
typedef struct stream_needs {
    size_t sent;
    size_t fetched;
    size_t scratch;
} stream_needs;

static inline size_t stream_size(size_t bytes) {
    return ROUND_UP(bytes, CACHE_LINE);
}

// An operation calls this before it sends or fetches, and stops if it gives false. It may submit
// what came before.
bool stream_prepare(stream *self, stream_needs needs);

// Room for the host to write, not read, `size` bytes that shaders find at `*address`.
void *stream_send(stream *self, size_t size, uint64_t *address);
uint64_t stream_send_copy(stream *self, const void *from, size_t size);

// The address of room for shaders to write.
uint64_t stream_fetch(stream *self, size_t size);

// Some of that room is copied to the host once it is written.
void stream_deliver(stream *self, void *to, uint64_t from, size_t size);

typedef struct grid {
    size_t x;
    size_t y;
    size_t z;
    bool joins;  // as in `dispatch`
} grid;

#define STREAM_DISPATCH(self, what, arguments, ...) \
    stream_dispatch((self), (what), &(arguments), sizeof(arguments), (grid){__VA_ARGS__})

void stream_dispatch(stream *self, const program *what, const void *arguments, size_t size,
                     grid groups);

// Those of `device_operations`.
void stream_write(stream *self, uint64_t to, const void *from, size_t size);
void stream_read(stream *self, void *to, uint64_t from, size_t size);
void stream_copy(stream *self, uint64_t to, uint64_t from, size_t size);
tl_status stream_finish(stream *self, tl_error *error);

#endif

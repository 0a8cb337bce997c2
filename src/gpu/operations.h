// The inside of the Vulkan device, whose operations turn into dispatches.
//
// A pointer into its memory is the address that shaders use, and the host never follows it.
#ifndef GPU_OPERATIONS_H
#define GPU_OPERATIONS_H

#include "gpu/resident.h"
#include "gpu/shaders/interface.h"
#include "kernels/tiles.h"

typedef struct gpu_device {
    device base;
    stream *stream;
    stream *own_stream;  // NULL if it is another device's
    resident memory;
    attention_shape shape;
    query_tile *tiles;  // [most_rows + 1]
} gpu_device;

static inline uint64_t address_of(const void *on_device) {
    return (uintptr_t)on_device;
}

// Of weights that were held as one unit; 0 for NULL.
static inline uint64_t held_address(const gpu_device *self, const void *data) {
    return resident_find(&self->memory, data, 0).address;
}

// The first that reaches `count`, or `most`. Few sizes mean few shaders to compile.
static inline int power_of_two_for(int count, int most) {
    int power = 1;
    while (power < MIN(count, most)) {
        power *= 2;
    }
    return power;
}

// These give what shaders take for a type and a norm.
int32_t gpu_coding(block_type type);
int32_t gpu_norm(const norm *how);
struct norm_weights gpu_norm_weights(const gpu_device *self, const norm *how);

void gpu_project(device *base, const operand *in, int rows, const projection *list, int count);
void gpu_expand(device *base, const operand *in, int rows, const linear *gate, const linear *up,
                activation kind, const operand *out);

void gpu_store(device *base, const attention *job, const kv_place *places, int count);
void gpu_attend(device *base, const attention *job, const kv_place *places, int count,
                const operand *out);
void gpu_observe(device *base, const attention *job, const kv_place *places, int count, float *paid,
                 size_t stride);
void gpu_compact(device *base, kv_page *const *pages, int layer_index, const int32_t *kept,
                 size_t stride, int count);

#endif

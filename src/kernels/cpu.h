// The CPU device: it cuts each operation into tasks for the thread pool and runs kernels on them.
// Tasks split outputs, or sums at fixed positions, so no result depends on the threads.
#ifndef KERNELS_CPU_H
#define KERNELS_CPU_H

#include "base/pool.h"
#include "kernels/tiles.h"

typedef struct cpu_device {
    device base;
    const kernels *kernels;
    pool *pool;
    pool *own_pool;  // NULL if it is another device's
    attention_shape shape;
    query_tile *tiles;  // [most_rows + 1]
    region workspaces;  // one for each thread
    size_t workspace_bytes;
    region reduced;   // see cpu_low_rank.h
    region partials;  // where spans that run as separate tasks leave their results
    region *allocated;
    size_t allocated_count;
    size_t allocated_capacity;
} cpu_device;

static inline float *cpu_workspace(const cpu_device *self, int thread) {
    return (float *)(self->workspaces.data + self->workspace_bytes * (size_t)thread);
}

// How many floats of workspace the operations below need.
size_t cpu_attention_workspace(const attention_shape *shape);

void cpu_store(device *base, const attention *job, const kv_place *places, int count);
void cpu_attend(device *base, const attention *job, const kv_place *places, int count,
                const operand *out);
void cpu_observe(device *base, const attention *job, const kv_place *places, int count, float *paid,
                 size_t stride);
void cpu_compact(device *base, kv_page *const *pages, int layer_index, const int32_t *kept,
                 size_t stride, int count);

// Normalises one head of a row, if `how` has a gain, and rotates it, if there are `turns`.
void cpu_turn_head(const cpu_device *self, const attention *job, const norm *how,
                   const float *turns, int row, const float *x, float *out);

// Fills the blocks of `rows` from its floats.
void cpu_quantize(cpu_device *self, const operand *rows, int count);

#endif

// The CPU device: it cuts each operation into tasks for the thread pool and runs kernels on them.
// Tasks split outputs, or sums at fixed positions, so no result depends on the threads.
#ifndef KERNELS_CPU_H
#define KERNELS_CPU_H

#include "base/pool.h"
#include "kernels/device.h"

// Neighbouring rows of one sequence, within one span, whose queries share each read of the cache.
typedef struct query_tile {
    int first;
    int count;
    int skipped_spans;  // that lie before its window
    int first_span;     // the spans that the tiles before it see, summed
} query_tile;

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
} cpu_device;

static inline float *cpu_workspace(const cpu_device *self, int thread) {
    return (float *)(self->workspaces.data + self->workspace_bytes * (size_t)thread);
}

// How many floats of workspace the two operations below need.
size_t cpu_attention_workspace(const attention_shape *shape);

void cpu_store(device *base, const attention *job, const kv_place *places, int count);
void cpu_attend(device *base, const attention *job, const kv_place *places, int count,
                const operand *out);

// Fills the blocks of `rows` from its floats.
void cpu_quantize(cpu_device *self, const operand *rows, int count);

#endif

// The threads and kernels that training runs on.
#ifndef TRAIN_WORKERS_H
#define TRAIN_WORKERS_H

#include "base/memory.h"
#include "base/pool.h"
#include "kernels/gradients.h"

enum { WORKSPACE_FLOATS = 1 << 15 };

typedef struct workers {
    pool *pool;
    const kernels *kernels;
    const gradient_kernels *gradients;
    region workspaces;  // [thread, WORKSPACE_FLOATS], for products
} workers;

// 0 threads and a NULL `isa` are the defaults. The caller calls workers_stop either way.
tl_status workers_start(workers *out, int threads, const char *isa, tl_error *error);

// Safe on a zeroed struct.
void workers_stop(workers *self);

// Calls `task` for consecutive ranges of 0 to `count` - 1. Each but the last is `step` long.
typedef void (*range_task)(void *context, size_t first, size_t end);
void workers_share(const workers *self, range_task task, void *context, size_t count, size_t step);

#endif

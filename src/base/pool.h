// A thread pool for short parallel loops.
#ifndef BASE_POOL_H
#define BASE_POOL_H

#include "base/error.h"

enum { POOL_MAX_THREADS = 1024 };

typedef struct pool pool;

// `thread` is below pool_size, and no two tasks run with the same one at a time.
typedef void (*pool_task)(void *context, int task, int thread);

// `threads` counts the caller, so 1 starts none.
tl_status pool_new(pool **out, int threads, tl_error *error);
void pool_free(pool *self);
int pool_size(const pool *self);

// Runs tasks 0 to count - 1 and returns when all are done. Each thread takes a contiguous share in
// ascending order, then helps the others from the far end of theirs.
void pool_run(pool *self, pool_task task, void *context, int count);

#endif

// A pool of the caller's thread alone.
#include "base/pool.h"

#include <stdlib.h>

struct pool {
    int size;
};

tl_status pool_new(pool **out, int threads, tl_error *error) {
    if (threads > 1) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "threads %d: WebAssembly has one thread", threads);
    }
    pool *self = malloc(sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    self->size = 1;
    *out = self;
    return TL_OK;
}

void pool_free(pool *self) {
    free(self);
}

int pool_size(const pool *self) {
    return self->size;
}

void pool_run(pool *self, pool_task task, void *context, int count) {
    (void)self;
    for (int i = 0; i < count; i++) {
        task(context, i, 0);
    }
}

// The threads and kernels that training runs on.
#include "train/workers.h"

#include "base/sizes.h"
#include "base/system.h"

tl_status workers_start(workers *out, int threads, const char *isa, tl_error *error) {
    *out = (workers){0};
    if (threads < 0 || threads > POOL_MAX_THREADS) {
        return FAIL(error, TL_ERR_ARGUMENT, "threads: expected 0 to %d; got %d", POOL_MAX_THREADS,
                    threads);
    }
    threads = threads > 0 ? threads : system_default_threads();
    TRY(kernels_choose(&out->kernels, isa ? isa : "auto", error));
    out->gradients = gradient_kernels_beside(out->kernels);
    if (!region_allocate(&out->workspaces, (size_t)threads * WORKSPACE_FLOATS * sizeof(float))) {
        return FAIL_MEMORY(error);
    }
    return pool_new(&out->pool, threads, error);
}

void workers_stop(workers *self) {
    pool_free(self->pool);
    region_free(&self->workspaces);
    *self = (workers){0};
}

typedef struct range_job {
    range_task task;
    void *context;
    size_t count;
    size_t step;
} range_job;

static void run_range(void *context, int task, int thread) {
    (void)thread;
    const range_job *job = context;
    const size_t first = (size_t)task * job->step;
    job->task(job->context, first, MIN(first + job->step, job->count));
}

void workers_share(const workers *self, range_task task, void *context, size_t count, size_t step) {
    range_job job = {task, context, count, step};
    pool_run(self->pool, run_range, &job, (int)DIVIDE_UP(count, step));
}

// Low-rank updates. Neighbouring rows with one adapter share each read of its B.
#include "kernels/cpu_low_rank.h"

#include "base/sizes.h"

enum { TASK_ROWS = 8, TASK_RANKS = 4 };

// The region holds, as [row, MOST_UPDATED], where each A x lies, and then those themselves.
static float **reduced_at(const cpu_device *self, int row, int index) {
    return (float **)self->reduced.data + (size_t)row * MOST_UPDATED + index;
}

size_t cpu_reduced_bytes(int most_rows) {
    return (size_t)most_rows * MOST_UPDATED * (sizeof(float *) + MOST_RANK * sizeof(float));
}

static const low_rank *update_of(const linear *by, int row) {
    const low_rank *table = by->updates ? by->updates[row] : NULL;
    return table && table[by->slot].a ? &table[by->slot] : NULL;
}

// The parts of a fused matrix have one A.
static bool repeats(const linear *const *list, int index, int row) {
    const low_rank *before = index > 0 ? update_of(list[index - 1], row) : NULL;
    return before && before->a == update_of(list[index], row)->a;
}

typedef struct reduce_job {
    const cpu_device *cpu;
    const operand *in;
    int rows;
    const linear *const *list;
    int count;
    int rank_tasks;
} reduce_job;

static void reduce_task(void *context, int task, int thread) {
    (void)thread;
    const reduce_job *job = context;
    const int width = job->in->width;
    const int first_rank = task % job->rank_tasks * TASK_RANKS;
    const int index = task / job->rank_tasks % job->count;
    const int first = task / job->rank_tasks / job->count * TASK_ROWS;
    for (int row = first; row < MIN(first + TASK_ROWS, job->rows); row++) {
        const low_rank *update = update_of(job->list[index], row);
        if (update && first_rank < update->b.columns && !repeats(job->list, index, row)) {
            job->cpu->kernels->dots(update->a + (size_t)first_rank * width,
                                    MIN(TASK_RANKS, update->b.columns - first_rank),
                                    job->in->values + (size_t)row * width, width,
                                    *reduced_at(job->cpu, row, index) + first_rank);
        }
    }
}

void cpu_reduce(cpu_device *self, const operand *in, int rows, const linear *const *list,
                int count) {
    float *next = (float *)reduced_at(self, rows, 0);
    int most_rank = 0;
    for (int index = 0; index < count; index++) {
        for (int row = 0; list[index]->updates && row < rows; row++) {
            const low_rank *update = update_of(list[index], row);
            if (update && repeats(list, index, row)) {
                *reduced_at(self, row, index) = *reduced_at(self, row, index - 1);
            } else if (update) {
                *reduced_at(self, row, index) = next;
                next += update->b.columns;
                most_rank = MAX(most_rank, update->b.columns);
            }
        }
    }
    if (most_rank > 0) {
        reduce_job job = {self, in, rows, list, count, DIVIDE_UP(most_rank, TASK_RANKS)};
        pool_run(self->pool, reduce_task, &job,
                 DIVIDE_UP(rows, TASK_ROWS) * count * job.rank_tasks);
    }
}

void cpu_add_updates(const cpu_device *self, const linear *by, int index, int panel, int first,
                     int rows, float *out, size_t stride) {
    for (int start = 0, end = 0; by->updates && start < rows; start = end) {
        while (end < rows && by->updates[first + end] == by->updates[first + start]) {
            end++;
        }
        const low_rank *update = update_of(by, first + start);
        if (update) {
            product job = {
                BLOCK_F32,           matrix_panel(&update->b, panel),         update->b.columns,
                end - start,         *reduced_at(self, first + start, index), .add = true,
                .out_stride = stride};
            job.out = out + (size_t)start * stride;
            self->kernels->multiply(&job);
        }
    }
}

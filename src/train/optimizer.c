// AdamW with clipping, and the learning rate's schedule.
#include "train/optimizer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/sizes.h"

#define FIRST_DECAY 0.9
#define SECOND_DECAY 0.999
#define EPSILON 1e-8F
#define HALF_TURN 3.141592653589793

enum { TASK_VALUES = 1 << 14, RUN = 8 };

tl_status optimizer_start(optimizer *out, float *values, size_t count, size_t decayed,
                          tl_error *error) {
    *out = (optimizer){.count = count, .decayed = decayed};
    out->values = values;
    out->squares = calloc(count / TASK_VALUES + 1, sizeof *out->squares);
    if (!out->squares || !region_allocate(&out->memory, 3 * count * sizeof(float))) {
        return FAIL(error, TL_ERR_MEMORY, "out of memory: the optimiser needs %zu MB",
                    3 * count * sizeof(float) / 1000000);
    }
    out->gradients = (float *)out->memory.data;
    out->moments = out->gradients + count;
    return TL_OK;
}

void optimizer_free(optimizer *self) {
    free(self->squares);
    region_free(&self->memory);
}

static void sum_squares(void *context, size_t first, size_t end) {
    const optimizer *self = context;
    double sum = 0;
    for (size_t i = first; i < end; i++) {
        sum += (double)self->gradients[i] * self->gradients[i];
    }
    self->squares[first / TASK_VALUES] = sum;
}

typedef struct step_job {
    const optimizer *of;
    float clip;
    float kept;  // of a value that decays
    float rate;
    float correction;  // of the second moment's root
} step_job;

// A constant `count` lets the compiler use vectors.
INLINE void move_values(step_job job, float *restrict values, const float *restrict gradients,
                        float *restrict first, float *restrict second, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const float gradient = gradients[i] * job.clip;
        first[i] += (gradient - first[i]) * (float)(1 - FIRST_DECAY);
        second[i] += (gradient * gradient - second[i]) * (float)(1 - SECOND_DECAY);
        values[i] -= job.rate * first[i] / (sqrtf(second[i]) * job.correction + EPSILON);
    }
}

static void move_range(void *context, size_t first, size_t end) {
    const step_job *job = context;
    const optimizer *of = job->of;
    float *second = of->moments + of->count;
    for (size_t i = first; job->kept != 1 && i < MIN(end, of->decayed); i++) {
        of->values[i] *= job->kept;
    }
    size_t i = first;
    for (; i + RUN <= end; i += RUN) {
        move_values(*job, of->values + i, of->gradients + i, of->moments + i, second + i, RUN);
    }
    move_values(*job, of->values + i, of->gradients + i, of->moments + i, second + i, end - i);
    memset(of->gradients + first, 0, (end - first) * sizeof(float));
}

static double remaining_bias(double decay, int64_t steps) {
    return 1 - exp_of((double)steps * log_of(decay));
}

double optimizer_step(optimizer *self, const workers *team, const update *how) {
    workers_share(team, sum_squares, self, self->count, TASK_VALUES);
    double sum = 0;
    for (size_t i = 0; i < DIVIDE_UP(self->count, TASK_VALUES); i++) {
        sum += self->squares[i];
    }
    const double length = sqrt(sum);
    if (!isfinite(length)) {
        memset(self->gradients, 0, self->count * sizeof(float));
        return length;
    }
    self->steps++;
    step_job job = {
        .of = self,
        .clip = how->max_grad_norm > 0 ? (float)fmin(1, how->max_grad_norm / (length + 1e-6)) : 1,
        .kept = (float)(1 - how->learning_rate * how->weight_decay),
        .rate = (float)(how->learning_rate / remaining_bias(FIRST_DECAY, self->steps)),
        .correction = (float)(1 / sqrt(remaining_bias(SECOND_DECAY, self->steps))),
    };
    workers_share(team, move_range, &job, self->count, TASK_VALUES);
    return length;
}

bool schedule_find(schedule *out, const char *name) {
    static const char *const NAMES[] = {[SCHEDULE_COSINE] = "cosine",
                                        [SCHEDULE_LINEAR] = "linear",
                                        [SCHEDULE_CONSTANT] = "constant"};
    for (size_t i = 0; name && i < COUNT_OF(NAMES); i++) {
        if (strcmp(name, NAMES[i]) == 0) {
            *out = (schedule)i;
            return true;
        }
    }
    return false;
}

double schedule_factor(schedule kind, int64_t step, int64_t warmup, int64_t count) {
    if (step < warmup) {
        return (double)(step + 1) / (double)(warmup + 1);
    }
    const double done = (double)(step - warmup) / (double)(count - warmup);
    if (kind != SCHEDULE_COSINE) {
        return kind == SCHEDULE_LINEAR ? 1 - done : 1;
    }
    double sine = 0;
    double cosine = 0;
    sin_cos_of(HALF_TURN * done, &sine, &cosine);
    return (1 + cosine) / 2;
}

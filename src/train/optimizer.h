// AdamW (Loshchilov 2019, arXiv 1711.05101) as PyTorch has it, and the learning rate's schedule.
#ifndef TRAIN_OPTIMIZER_H
#define TRAIN_OPTIMIZER_H

#include "train/workers.h"

// Starts as {0}.
typedef struct optimizer {
    float *values;  // the owner's
    size_t count;
    size_t decayed;    // how many of the first values take weight decay
    float *gradients;  // like the moments, [count] and zero at the start
    float *moments;    // the first, then the second
    int64_t steps;
    double *squares;  // of the gradients, summed by task
    region memory;
} optimizer;

// The caller calls optimizer_free either way.
tl_status optimizer_start(optimizer *out, float *values, size_t count, size_t decayed,
                          tl_error *error);

void optimizer_free(optimizer *self);

typedef struct update {
    double learning_rate;
    double weight_decay;
    double max_grad_norm;  // or 0
} update;

// Clips the gradients, moves the values and clears the gradients. Gives their norm before clipping;
// if that is not finite, only the gradients have changed.
double optimizer_step(optimizer *self, const workers *team, const update *how);

typedef enum schedule { SCHEDULE_COSINE, SCHEDULE_LINEAR, SCHEDULE_CONSTANT } schedule;

// False if there is none of that name.
bool schedule_find(schedule *out, const char *name);

// The share of the full rate at `step`, counted from 0. The warm-up rises evenly to the full rate
// at step `warmup`, and the decay would reach 0 at step `count`.
double schedule_factor(schedule kind, int64_t step, int64_t warmup, int64_t count);

#endif

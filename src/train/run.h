// A training run, whatever it trains: data, schedule, held-out loss, checkpoints and progress.
#ifndef TRAIN_RUN_H
#define TRAIN_RUN_H

#include "base/json.h"
#include "train/dataset.h"
#include "train/optimizer.h"

// What is done with a block.
typedef struct lesson {
    const batch *block;  // has a target
    // The gradients gain those of this times the summed loss. It is 1 over the step's targets, or 0
    // for held-out blocks, which are only scored.
    float weight;
    uint64_t seed;  // of this block in this step
} lesson;

typedef struct learner {
    void *self;
    optimizer *optimizer;  // started, with the values as they are before the first step
    json_t *settings;      // an object, borrowed: what else must be the same to resume
    // Gives the loss, summed over the block's targets.
    tl_status (*learn)(void *self, const lesson *next, double *loss, tl_error *error);
    // Writes the result into `folder`, which exists and holds other files.
    tl_status (*save)(void *self, const char *folder, tl_error *error);
} learner;

typedef struct training_run {
    const tl_model *model;
    const char *folder;
    tl_train_options options;
    workers team;
    dataset data;  // `data.context` is the most rows of a block
} training_run;

// Checks the options, which may be NULL, and reads the data. The caller calls run_close either way.
tl_status run_open(training_run *out, const tl_model *model, const char *data, const char *folder,
                   const tl_train_options *options, tl_error *error);

// Trains to the end, from a checkpoint if there is one, and saves the result.
tl_status run_train(training_run *self, const learner *pupil, tl_error *error);

void run_close(training_run *self);

// Checks `given` and copies it, or the defaults if it is NULL.
tl_status run_settle_options(tl_train_options *out, const tl_train_options *given, tl_error *error);

// Hands a line to the options' `note`.
void run_note(const training_run *self, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Fails with TL_ERR_ARGUMENT, naming the option, unless `value` is within the range.
tl_status check_range(const char *name, double value, double lowest, double highest,
                      tl_error *error);

#endif

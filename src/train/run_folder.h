// The folder of a run: its lock and checkpoint while it lasts, and its record once it is done.
#ifndef TRAIN_RUN_FOLDER_H
#define TRAIN_RUN_FOLDER_H

#include "base/json.h"
#include "tokenloom/train.h"
#include "train/optimizer.h"

typedef enum run_file {
    RUN_LOCK,
    RUN_CHECKPOINT,
    RUN_PARTIAL,
    RUN_RECORD,
    RUN_FILE_COUNT
} run_file;

typedef struct run_folder {
    const char *path;
    char *files[RUN_FILE_COUNT];
    int lock;
    json_t *settings;  // borrowed: all that decides the result
    bool is_finished;
} run_folder;

// Fails unless the folder is new or empty or, with `resume`, that of a run. Changes nothing.
tl_status run_folder_check(const char *path, bool resume, tl_error *error);

// Takes the folder, and gives `state` and `now` what an earlier run left there. Fails, naming the
// setting, if that run had others. The caller calls run_folder_close either way.
tl_status run_folder_open(run_folder *out, const char *path, json_t *settings, optimizer *state,
                          tl_train_progress *now, tl_error *error);

// Replaces the checkpoint in one step.
tl_status run_folder_save(const run_folder *self, const optimizer *state,
                          const tl_train_progress *now, tl_error *error);

// Writes the record, which takes the place of the checkpoint.
tl_status run_folder_finish(run_folder *self, const tl_train_progress *now, tl_error *error);

void run_folder_close(run_folder *self);

#endif

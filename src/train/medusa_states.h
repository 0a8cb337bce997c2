// The frozen model's final states, which are computed once for each block and then kept.
#ifndef TRAIN_MEDUSA_STATES_H
#define TRAIN_MEDUSA_STATES_H

#include "base/map.h"
#include "model/forward.h"
#include "train/run.h"

// Starts as {0}.
typedef struct frozen_states {
    const tl_model *model;
    runner *runner;
    kv_sequence sequence;
    tl_token *tokens;  // those of `sequence`
    row *rows;
    int final_layer;
    interner blocks;  // their checksums, in the order of `kept`
    uint16_t **kept;
    size_t kept_count;
    size_t kept_capacity;
} frozen_states;

// The caller calls frozen_states_free either way.
tl_status frozen_states_start(frozen_states *out, const training_run *run, tl_error *error);

void frozen_states_free(frozen_states *self);

// Fills `out` [target_count, width] with the states of the rows that have a target, as bf16 holds
// them.
tl_status frozen_states_read(float *out, frozen_states *self, const batch *block, tl_error *error);

#endif

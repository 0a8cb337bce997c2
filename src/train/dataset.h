// A run's examples, split into those to learn and those held out, and packed into blocks.
#ifndef TRAIN_DATASET_H
#define TRAIN_DATASET_H

#include "tokenloom/train.h"
#include "train/data/packing.h"
#include "train/examples.h"

// Documents side by side. Each starts at position 0, and attends only within itself.
typedef struct batch {
    int count;
    int target_count;
    tl_token *tokens;
    tl_token *targets;  // the token that follows each, or TL_NO_LABEL
    int *positions;
} batch;

typedef struct split {
    example *items;  // a part of the list's
    size_t count;
    packing blocks;
} split;

// Starts as {0}.
typedef struct dataset {
    example_list examples;
    split learnt;
    split held_out;
    int context;       // the most rows of a block
    size_t cut_count;  // of the examples that are longer
    size_t cut_line;   // of one of them
    bool cut_is_held_out;
    uint64_t checksum;   // of all the tokens and targets
    batch latest_block;  // whose arrays it owns
} dataset;

// The caller calls dataset_free either way.
tl_status dataset_open(dataset *out, const tl_model *model, const char *path,
                       const tl_train_options *options, tl_error *error);

void dataset_free(dataset *self);

// Lasts until the next call. It leaves out the pieces of cut examples that have no target, so it
// may be empty.
const batch *dataset_block(dataset *self, const split *from, size_t index);

// Fills `order` with a seeded permutation of 0 to `count` - 1.
void shuffle(size_t *order, size_t count, uint64_t seed);

#endif

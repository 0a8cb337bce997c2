// The loss of Medusa heads and its gradient, given the frozen states.
//
// Models differ a hundredfold in the sizes of their states' and output rows' elements. So the heads
// are trained between standardised ones, where one learning rate suits all, and that is folded into
// them when they are saved.
#ifndef TRAIN_MEDUSA_HEADS_H
#define TRAIN_MEDUSA_HEADS_H

#include "model/medusa.h"
#include "train/dataset.h"
#include "train/product.h"

// Element i becomes (x - means[i]) * scales[i].
typedef struct standard {
    float *means;
    float *scales;
} standard;

// Starts as {0}.
typedef struct medusa_heads {
    medusa_weights weights;  // between standardised states and rows
    size_t value_count;
    int width;
    standard of_states;
    standard of_output;
    view output;  // [token_count, width], standardised

    // For a block.
    float *states;      // [rows with a target, width]
    float *moved;       // [those rows, head, width], and then its gradient
    int *places;        // in `moved`, of each pair of a row and a head that has a token to predict
    tl_token *targets;  // of the pairs, as places in the shortlist
    float *gathered;    // [LOSS_MOST_ROWS, width]
    float *logits;      // [LOSS_MOST_ROWS, token_count]
} medusa_heads;

// The heads start at zero. They take over `tokens`, the shortlist, and are to be freed either way.
tl_status medusa_heads_start(medusa_heads *out, const tl_model *model, int head_count,
                             tl_token *tokens, int token_count, int most_rows, tl_error *error);

void medusa_heads_free(medusa_heads *self);

// Takes the first `count` of `states` as typical.
void medusa_heads_calibrate(medusa_heads *self, int count);

// Gives the mean loss over the pairs times the block's targets, and adds `weight` times its
// gradient. Reads the block's `states`, and overwrites them.
double medusa_heads_learn(medusa_heads *self, const workers *team, const batch *block, float weight,
                          float *gradients);

// Writes the values that work on the model's own states and output rows.
void medusa_heads_fold(float *out, const medusa_heads *self);

#endif

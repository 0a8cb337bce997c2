// Training Medusa heads, which an engine drafts from: see the option `medusa_heads`.
#ifndef TOKENLOOM_MEDUSA_H
#define TOKENLOOM_MEDUSA_H

#include "tokenloom/train.h"

/** Start from TL_MEDUSA_DEFAULTS. */
typedef struct tl_medusa_options {
    size_t size;
    int heads;      // 1 to 8; each guesses one token further ahead
    int shortlist;  // they guess only among this many of the answers' commonest tokens
} tl_medusa_options;

#define TL_MEDUSA_DEFAULTS \
    { sizeof(tl_medusa_options), 4, 4096 }

/** What suits heads better than the `learning_rate` and `epochs` of TL_TRAIN_DEFAULTS. */
#define TL_MEDUSA_LEARNING_RATE 0.06
#define TL_MEDUSA_EPOCHS 6

/** Trains heads on the answers in the file `data`, and writes them to the folder `out`. `model`
 *  does not change, and may be quantised. Either set of options may be NULL. Fails as
 *  tl_train_check does, with TL_ERR_FORMAT for bad examples, or with TL_ERR_CANCELLED. */
TL_API tl_status tl_train_medusa(const tl_model *model, const char *data, const char *out,
                                 const tl_medusa_options *medusa_options,
                                 const tl_train_options *options, tl_error *error);

#endif

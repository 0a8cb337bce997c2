// A second model that works beside an engine's own, on the same threads and the same tokens.
#ifndef DECODE_COMPANION_H
#define DECODE_COMPANION_H

#include "tokenloom/engine.h"

// Starts as {0}, which is none.
typedef struct companion {
    tl_model *model;
    tl_engine *engine;
} companion;

// Loads the model that the option `name` gives, if it does. Fails with TL_ERR_ARGUMENT if an id
// means something else to it. `self` must be freed in any case.
tl_status companion_start(companion *self, const tl_engine *beside, const tl_options *options,
                          const char *name, tl_error *error);

// A row for its logits that reads as one of `width`, with -inf for the tokens that it lacks. NULL
// when out of memory.
float *companion_new_row(const companion *self, size_t width);

void companion_free(companion *self);

#endif

// An engine's most recent compiled guides, so that requests with one schema share its masks.
#ifndef DECODE_GUIDE_CACHE_H
#define DECODE_GUIDE_CACHE_H

#include "decode/options.h"
#include "model/model.h"

enum { KEPT_GUIDES = 8 };

typedef struct kept_guide {
    json_t *key;
    tl_guide *guide;
} kept_guide;

// Starts as {0}.
typedef struct guide_cache {
    kept_guide entries[KEPT_GUIDES];  // the last used first; unused ones are zero
} guide_cache;

// Finds or compiles the guide that `options` describe, with the model's end tokens. It lasts until
// the next call, or as long as a state of it does.
tl_status guide_cache_get(const tl_guide **out, guide_cache *self, const tl_model *model,
                          const tl_options *options, tl_error *error);

void guide_cache_clear(guide_cache *self);

#endif

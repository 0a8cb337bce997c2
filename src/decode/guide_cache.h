// An engine's most recent compiled guides, so that requests with one schema share its masks.
#ifndef DECODE_GUIDE_CACHE_H
#define DECODE_GUIDE_CACHE_H

#include "base/lock.h"
#include "decode/options.h"
#include "model/model.h"

enum { KEPT_GUIDES = 8 };

typedef struct kept_guide {
    json_t *key;
    tl_guide *guide;
} kept_guide;

// Threads may share it.
typedef struct guide_cache {
    lock lock;
    kept_guide entries[KEPT_GUIDES];  // the last used first; unused ones are zero
} guide_cache;

void guide_cache_start(guide_cache *self);

// Finds or compiles the guide that `options` describe, with the model's end tokens. The caller
// frees it.
tl_status guide_cache_get(tl_guide **out, guide_cache *self, const tl_model *model,
                          const tl_options *options, tl_error *error);

void guide_cache_end(guide_cache *self);

#endif

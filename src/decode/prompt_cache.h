// The file of the option `prompt_cache`: one prompt's keys and values, kept between runs.
#ifndef DECODE_PROMPT_CACHE_H
#define DECODE_PROMPT_CACHE_H

#include "model/cache.h"
#include "tokenloom/engine.h"

// Starts as {0}, which is no file.
typedef struct prompt_cache {
    const char *path;  // the engine's settings own it
    uint64_t identity;
    tl_token *tokens;  // that the file holds
    size_t count;
    bool settled;  // this engine will not write it again
} prompt_cache;

// Puts what the file holds, if it exists, in the prefix cache. Fails with TL_ERR_FORMAT if it is
// not a whole cache of this model and these settings, or with TL_ERR_IO.
tl_status prompt_cache_start(tl_engine *engine, tl_error *error);

// Writes the file if this prompt, which is the start of `sequence`, should replace what it holds.
tl_status prompt_cache_offer(tl_engine *engine, const kv_sequence *sequence, const tl_token *tokens,
                             size_t count, tl_error *error);

void prompt_cache_free(prompt_cache *self);

#endif

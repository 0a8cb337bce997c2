// Keys and values that outlive their request, so that a later prompt with the same start does not
// compute them again. It holds one sequence: that of the last request to end.
#ifndef DECODE_PREFIXES_H
#define DECODE_PREFIXES_H

#include "model/cache.h"

// Starts as {0}.
typedef struct prefix_cache {
    tl_token *tokens;  // [cached.length]
    size_t capacity;
    kv_sequence cached;
} prefix_cache;

// Makes the empty sequence `out` hold the longest start of `tokens` that is kept, perhaps none.
tl_status prefixes_fork(const prefix_cache *self, kv_cache *cache, kv_sequence *out,
                        const tl_token *tokens, size_t count, tl_error *error);

// Takes over `sequence`, which holds the first of `tokens`, and leaves it empty.
void prefixes_keep(prefix_cache *self, kv_cache *cache, kv_sequence *sequence,
                   const tl_token *tokens);

void prefixes_clear(prefix_cache *self, kv_cache *cache);

#endif

// The paged KV cache. Sequences share pages by reference count and copy one only to write in it.
#ifndef MODEL_CACHE_H
#define MODEL_CACHE_H

#include "base/error.h"

struct attention_shape;

typedef struct kv_cache kv_cache;

// The keys and values of a run of tokens. Starts as {0}; rolling back to 0 frees all it holds.
typedef struct kv_sequence {
    int length;
    struct kv_page **pages;  // [page, layer]
    size_t capacity;
} kv_sequence;

// Takes no memory for pages until a sequence grows.
tl_status cache_new(kv_cache **out, const struct attention_shape *shape, tl_error *error);
void cache_free(kv_cache *self);

// Adds one position, in pages that the sequence does not share. Its contents are undefined.
tl_status cache_extend(kv_cache *self, kv_sequence *sequence, tl_error *error);

// Makes the empty sequence `copy` hold the first `length` tokens of `source`. Copies no page.
tl_status cache_fork(kv_cache *self, kv_sequence *copy, const kv_sequence *source, int length,
                     tl_error *error);

// Forgets every token after the first `length`.
void cache_roll_back(kv_cache *self, kv_sequence *sequence, int length);

// The memory of the pages that sequences hold.
size_t cache_bytes_in_use(const kv_cache *self);

#endif

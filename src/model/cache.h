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

// Makes the empty `part` hold `length` tokens of one page of `source`, which begins at `start`.
tl_status cache_excerpt(kv_cache *self, kv_sequence *part, const kv_sequence *source, int start,
                        int length, tl_error *error);

// The reverse: the first `length` tokens of `part` become those of `sequence` from `start`, where
// one of its pages begins or its last one ends. They must cover what it held in that page.
tl_status cache_splice(kv_cache *self, kv_sequence *sequence, int start, const kv_sequence *part,
                       int length, tl_error *error);

// Forgets every token after the first `length`.
void cache_roll_back(kv_cache *self, kv_sequence *sequence, int length);

// The memory of the pages that sequences hold.
size_t cache_bytes_in_use(const kv_cache *self);

// The most that they have held at once, which the cache keeps for reuse.
size_t cache_bytes_taken(const kv_cache *self);

// The memory of a sequence of `length` tokens that shares nothing.
size_t cache_bytes_for(const kv_cache *self, size_t length);

// The memory that `sequence` takes on growing to `length`.
size_t cache_growth(const kv_cache *self, const kv_sequence *sequence, size_t length);

// For files. A sequence of `length` tokens is cache_page_count pages of cache_page_size bytes.
size_t cache_page_count(const kv_cache *self, size_t length);
size_t cache_page_size(const kv_cache *self);

// Copies a page out, with zeros for the positions from `length` on.
void cache_read_page(const kv_cache *self, const kv_sequence *sequence, size_t index, size_t length,
                     uint8_t *out);

// Fills a page that the sequence does not share.
void cache_write_page(const kv_cache *self, kv_sequence *sequence, size_t index,
                      const uint8_t *bytes);

#endif

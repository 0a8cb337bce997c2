// The paged KV cache. Sequences share pages by reference count and copy one only to write in it.
#ifndef MODEL_CACHE_H
#define MODEL_CACHE_H

#include "model/ledger.h"
#include "model/rule.h"

struct attention_shape;
struct device;

typedef struct kv_cache kv_cache;

// The keys and values of a run of tokens. Starts as {0}, or with only a rule; rolling back to 0
// frees all it holds.
typedef struct kv_sequence {
    int length;
    struct kv_page **pages;  // [page, layer]; layers that have evicted more end sooner
    size_t capacity;
    const kv_rule *rule;  // or NULL; it must outlive the sequence and its forks
    kv_ledger *ledger;    // NULL before its first stop
    kv_query *queries;    // the last that waits for the next
} kv_sequence;

// The entries in one layer.
static inline int cache_held(const kv_sequence *sequence, int layer_index) {
    return sequence->length - (sequence->ledger ? sequence->ledger->evicted[layer_index] : 0);
}

// A fork or a roll back, unless it is to 0, keeps at least this many tokens.
static inline int cache_settled_length(const kv_sequence *sequence) {
    return sequence->ledger ? sequence->ledger->length : 0;
}

// Takes no memory for pages until a sequence grows. That memory is the device's, and ends with it.
tl_status cache_new(kv_cache **out, struct device *on, const struct attention_shape *shape,
                    tl_error *error);
void cache_free(kv_cache *self);

// Adds one position, in pages that the sequence does not share. Its contents are undefined.
tl_status cache_extend(kv_cache *self, kv_sequence *sequence, tl_error *error);

// Makes the empty sequence `copy` hold the first `length` tokens of `source`. Copies no page.
tl_status cache_fork(kv_cache *self, kv_sequence *copy, const kv_sequence *source, int length,
                     tl_error *error);

// Makes `next` the sequence's ledger, and keeps only the entries that `kept` lists, which is laid
// out as the ledger's positions. After a failure nothing has changed.
tl_status cache_evict(kv_cache *self, kv_sequence *sequence, kv_ledger *next, const int32_t *kept,
                      tl_error *error);

// The next two, and those for files, are for sequences that have evicted nothing.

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

// The most that such a sequence takes on its way there, under `rule` or none.
size_t cache_peak_bytes(const struct attention_shape *shape, const kv_rule *rule, int length);

const struct attention_shape *cache_shape(const kv_cache *self);

// The most memory that `sequence` takes on growing to `length`.
size_t cache_growth(const kv_cache *self, const kv_sequence *sequence, size_t length);

// For files. A sequence of `length` tokens is cache_page_count pages of cache_page_size bytes.
size_t cache_page_count(const kv_cache *self, size_t length);
size_t cache_page_size(const kv_cache *self);

// Copies a page out, with zeros for the positions from `length` on.
tl_status cache_read_page(const kv_cache *self, const kv_sequence *sequence, size_t index,
                          size_t length, uint8_t *out, tl_error *error);

// Fills a page that the sequence does not share.
void cache_write_page(const kv_cache *self, kv_sequence *sequence, size_t index,
                      const uint8_t *bytes);

#endif

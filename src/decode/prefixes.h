// Keys and values by the tokens that led to them, so that a prompt computes only what no request
// has computed before it. A tree: each node is one page's worth of tokens after its parent's.
#ifndef DECODE_PREFIXES_H
#define DECODE_PREFIXES_H

#include "model/cache.h"

typedef struct prefix_node prefix_node;

typedef struct prefix_children {
    prefix_node **nodes;  // in the order of their tokens; none is the start of another
    size_t count;
    size_t capacity;
} prefix_children;

// Starts as {cache}.
typedef struct prefix_cache {
    kv_cache *cache;
    prefix_children roots;
    // The nodes that nobody holds, from the least recently used. A node comes before its parent.
    prefix_node *oldest;
    prefix_node *newest;
    size_t idle_count;
} prefix_cache;

// The whole pages of a live sequence that are in the tree, where they stay. Starts as {0}.
typedef struct prefix_hold {
    prefix_node *last;
    int length;
    prefix_children *roots;  // of a tree that is kept apart, or NULL for the cache's own
} prefix_hold;

// The next two do less if memory runs out, which only costs time.

// Gives the empty `sequence` and `hold` the longest start of `tokens` that is kept, perhaps none.
void prefixes_fork(prefix_cache *self, prefix_hold *hold, kv_sequence *sequence,
                   const tl_token *tokens, size_t count);

// Adds the pages that `sequence` has filled, and with `all` its last one too. Where the tree has
// the same page already, the sequence takes that in place of its own.
void prefixes_add(prefix_cache *self, prefix_hold *hold, kv_sequence *sequence,
                  const tl_token *tokens, bool all);

// Empties both. What was held becomes the most recently used.
void prefixes_release(prefix_cache *self, prefix_hold *hold, kv_sequence *sequence);

// The memory of the nodes that nobody holds.
size_t prefixes_idle_bytes(const prefix_cache *self);

// Drops the least recently used of them. False if there is none.
bool prefixes_evict(prefix_cache *self);

// Drops them until they take at most `bytes`.
void prefixes_trim(prefix_cache *self, size_t bytes);

#endif

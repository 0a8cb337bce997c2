// What a walk found, packed to be used again.
#ifndef GUIDE_MASK_TABLE_H
#define GUIDE_MASK_TABLE_H

#include "base/arena.h"
#include "guide/mask/walk.h"

// The tokens in `bits`, which may be NULL, and those in the list.
typedef struct token_set {
    const uint32_t *bits;
    const tl_token *tokens;
    size_t count;
} token_set;

typedef struct mask_table {
    const token_set *levels;  // [k]: the tokens that begin at most k rounds; the last holds all
    size_t level_count;
    token_set suspects;  // a list only
    const exit_point *exits;
    size_t exit_count;
    distance farthest;  // no token of `levels` leads to a state that is farther from its end
} mask_table;

// Starts as {0}.
typedef struct table_store {
    arena memory;
    size_t bytes;
} table_store;

// NULL, with a failure in the pool, when out of memory.
void *store_allocate(table_store *self, terms *pool, size_t count, size_t item_size);

// Packs the results of `walk` and clears them. NULL after a failure.
const mask_table *table_pack(table_store *store, walker *walk);

void token_set_add_to(const token_set *self, uint32_t *mask, size_t words);

#endif

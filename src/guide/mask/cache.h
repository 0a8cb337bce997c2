// The tokens that each state of a guide allows, kept by state and by the lexemes in it.
#ifndef GUIDE_MASK_CACHE_H
#define GUIDE_MASK_CACHE_H

#include "base/map.h"
#include "guide/mask/lexicon.h"

// A token may be in several sets, and be a suspect too.
typedef struct state_mask {
    const token_set *sets;
    size_t set_count;
    const token_set *suspects;  // lists of tokens that must be tried one by one
    size_t suspect_count;
    distance farthest;  // no token of `sets` leads to a state that is farther from its end
} state_mask;

typedef struct set_list {
    token_set *items;
    size_t count;
    size_t capacity;
} set_list;

typedef struct mask_cache {
    const lexicon *shared;  // NULL if its string tables do not hold for this guide
    table_store store;
    interner keys;
    const void **values;  // by number in `keys`
    size_t value_capacity;

    // The state in the making.
    walker direct;
    walker for_tables;
    set_list sets;
    set_list suspects;
    distance farthest;
    term *parts;  // those that have been added
    size_t part_count;
    size_t part_capacity;
} mask_cache;

void cache_start(mask_cache *self, terms *pool, const lexicon *shared, bool share_tables);
void mask_cache_free(mask_cache *self);

// Lasts until the next call. NULL after a failure, which is the pool's.
const state_mask *cache_mask(mask_cache *self, term state);

#endif

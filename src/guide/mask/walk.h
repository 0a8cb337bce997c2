// Walking the trie and a term side by side, to find the tokens that the term can start with.
#ifndef GUIDE_MASK_WALK_H
#define GUIDE_MASK_WALK_H

#include "guide/mask/trie.h"

typedef struct reached {
    tl_token token;
    term state;
    uint16_t rounds;  // of a loop, that the token has begun
    // The walk cannot vouch for it: it goes on past what a binding's guess knows, or leads where
    // single bytes cannot finish.
    bool suspect;
} reached;

// A place inside tokens where the walked term may end, and what follows it may start.
typedef struct exit_point {
    uint32_t node;
    uint16_t rounds;
    uint16_t depth;
} exit_point;

// Starts as {.pool, .trie}. Results add up until the caller clears the counts. A failure is the
// pool's.
typedef struct walker {
    terms *pool;
    const token_trie *trie;
    bool distrusts_guesses;  // past a binding, they may be too short, so every token is suspect
    reached *found;
    size_t count;
    size_t capacity;
    exit_point *exits;
    size_t exit_count;
    size_t exit_capacity;
} walker;

// The tokens below `from` whose further bytes `t` can start with.
void walk_from(walker *self, uint32_t from, term t);

// The tokens that lie within `t`, which has no rules, and the exits before a byte of `follow`.
void walk_lexeme(walker *self, term t, const byte_bits *follow);

// The same for any number of rounds of `body`. False, with results that mean nothing, if a string
// of `body` is the start of another.
bool walk_loop(walker *self, term body, const byte_bits *follow);

void walker_free(walker *self);

#endif

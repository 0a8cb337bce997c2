// Finding tokens that finish a document.
//
// Every state has one direct completion: its shortest string, in the fewest tokens. After the first
// of those tokens, the others are the direct completion of the next state, so a state whose direct
// completion fits always has a token that keeps it so.
#ifndef GUIDE_BUDGET_FINISHER_H
#define GUIDE_BUDGET_FINISHER_H

#include "base/map.h"
#include "guide/mask/trie.h"

#define NO_COMPLETION SIZE_MAX

enum { MAX_COMPLETION_BYTES = 1 << 21 };

typedef struct token_run {
    tl_token *items;
    size_t count;
    size_t capacity;
} token_run;

// Starts with the fields before `fewest` set. A failure is the pool's.
typedef struct finisher {
    terms *pool;
    const token_trie *trie;
    const tl_token *end_tokens;  // which spell nothing
    size_t end_token_count;
    bool needs_history;  // a completion may depend on the text so far, and not just on the state

    uint32_t *fewest;  // scratch
    size_t fewest_capacity;
    interner counted;  // states whose direct completion is in `counts`
    size_t *counts;
    size_t count_capacity;
} finisher;

void finisher_free(finisher *self);

bool finisher_is_end_token(const finisher *self, tl_token token);

// A token for the bytes that lead to a node, or TRIE_NO_TOKEN.
tl_token finisher_token_at(const finisher *self, uint32_t at);

// The tokens in the direct completion of `t`, which follows `text`. NO_COMPLETION if it cannot be
// spelt, and perhaps if it has more than `most`. `first`, which may be NULL, gets the first of
// them.
size_t finisher_count(finisher *self, term t, buffer *text, size_t most, tl_token *first);

// Whether the direct completion has at most `most` tokens.
bool finisher_fits(finisher *self, term t, buffer *text, size_t most);

// Searches, within a fixed amount of work, for other ways to finish, until one has at most `most`
// tokens. Gives the length of the best, or NO_COMPLETION. If that is at most `most`, appends to
// `plan` its tokens up to where a direct completion takes over.
size_t finisher_search(finisher *self, term t, buffer *text, size_t most, token_run *plan);

#endif

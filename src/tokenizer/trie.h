// The pieces of a vocabulary as a trie of bytes, whose edges share one hash table.
#ifndef TOKENIZER_TRIE_H
#define TOKENIZER_TRIE_H

#include "tokenizer/vocabulary.h"

enum { NO_NODE = 0, TRIE_ROOT = 1 };

typedef struct trie_edge {
    uint32_t key;  // the parent above the byte, or 0 for an empty slot
    uint32_t child;
} trie_edge;

// Starts as {0}.
typedef struct trie {
    trie_edge *edges;
    size_t edge_mask;
    token_list tokens;  // by node: the token that ends there, or NO_TOKEN
} trie;

// Holds the pieces that the model can produce. Of equal pieces, the lowest id wins.
tl_status trie_build(trie *self, const vocabulary *tokens, tl_error *error);
void trie_free(trie *self);

// The slot that holds `key`, or the empty one where it belongs.
static inline trie_edge *trie_slot(const trie *self, uint32_t key) {
    size_t at = key * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    while (self->edges[at & self->edge_mask].key != key && self->edges[at & self->edge_mask].key) {
        at++;
    }
    return &self->edges[at & self->edge_mask];
}

// NO_NODE if no piece goes on with `byte`.
static inline uint32_t trie_step(const trie *self, uint32_t node, char byte) {
    return trie_slot(self, node << 8 | (uint8_t)byte)->child;
}

#endif

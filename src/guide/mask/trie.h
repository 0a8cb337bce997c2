// A vocabulary as a trie of its tokens' bytes. Only free text allows bytes that are not UTF-8, so
// two such are set aside: tokens without text are spelt as in tokenizer/spelling.h, and that
// spelling's lead byte is replaced by its neighbour in all others.
#ifndef GUIDE_MASK_TRIE_H
#define GUIDE_MASK_TRIE_H

#include <string.h>

#include "guide/term/term.h"
#include "tokenloom/tokenizer.h"

enum { TRIE_ROOT = 0, TRIE_NO_TOKEN = -1, MAX_GUIDED_TOKEN_BYTES = 1024 };

typedef struct token_node {
    uint32_t children;  // the first; the next node's first child ends them
    tl_token token;     // the lowest that ends here, or TRIE_NO_TOKEN
} token_node;

// Nodes are numbered level by level, so the bytes of a node's children lie side by side.
typedef struct token_trie {
    const tl_tokenizer *tokenizer;
    token_node *nodes;
    uint8_t *bytes;     // that lead to each node
    tl_token *twins;    // by token: the next with the same bytes; NULL if no two are alike
    uint32_t *respelt;  // by token: 1 + where `spellings` has its bytes, or 0 if it keeps its own
    buffer spellings;
    size_t vocabulary_size;
    size_t longest;  // token, in bytes
} token_trie;

// False when out of memory. `out` must be freed in any case.
bool token_trie_build(token_trie *out, const tl_tokenizer *tokenizer);
void token_trie_free(token_trie *self);

// NULL for a token that is not in the trie: unknown or too long.
const char *trie_token_bytes(const token_trie *self, tl_token token, size_t *size);

// TRIE_ROOT if there is none.
static inline uint32_t trie_child(const token_trie *self, uint32_t parent, uint8_t byte) {
    const uint32_t first = self->nodes[parent].children;
    const uint8_t *found =
        memchr(self->bytes + first, byte, self->nodes[parent + 1].children - first);
    return found ? (uint32_t)(found - self->bytes) : TRIE_ROOT;
}

static inline bool trie_has_children(const token_trie *self, uint32_t at) {
    return self->nodes[at].children < self->nodes[at + 1].children;
}

static inline tl_token trie_twin(const token_trie *self, tl_token token) {
    return self->twins ? self->twins[token] : TRIE_NO_TOKEN;
}

static inline bool mask_has(const uint32_t *mask, tl_token token) {
    return mask[token / 32] >> (token % 32) & 1;
}

static inline void mask_add(uint32_t *mask, tl_token token) {
    mask[(uint32_t)token / 32] |= UINT32_C(1) << ((uint32_t)token % 32);
}

static inline void mask_remove(uint32_t *mask, tl_token token) {
    mask[token / 32] &= ~(UINT32_C(1) << (token % 32));
}

#endif

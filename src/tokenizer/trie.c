// Builds the trie, doubling its table as it fills.
#include "tokenizer/trie.h"

#include <stdlib.h>

enum { MAX_NODES = 1 << 24, FIRST_SLOTS = 1 << 10 };

static tl_status resize(trie *self, size_t slot_count, tl_error *error) {
    const trie larger = {.edges = calloc(slot_count, sizeof *self->edges),
                         .edge_mask = slot_count - 1};
    if (!larger.edges) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; self->edges && i <= self->edge_mask; i++) {
        if (self->edges[i].key) {
            *trie_slot(&larger, self->edges[i].key) = self->edges[i];
        }
    }
    free(self->edges);
    self->edges = larger.edges;
    self->edge_mask = larger.edge_mask;
    return TL_OK;
}

static tl_status step_or_add(trie *self, uint32_t *node, char byte, tl_error *error) {
    const uint32_t key = *node << 8 | (uint8_t)byte;
    trie_edge *edge = trie_slot(self, key);
    if (edge->key) {
        *node = edge->child;
        return TL_OK;
    }
    if (self->tokens.count == MAX_NODES) {
        return FAIL(error, TL_ERR_LIMIT, "the pieces have more than the limit of %d prefixes",
                    MAX_NODES);
    }
    *node = (uint32_t)self->tokens.count;
    *edge = (trie_edge){key, *node};
    TRY(token_list_push(&self->tokens, NO_TOKEN, error));
    const size_t slot_count = self->edge_mask + 1;
    return self->tokens.count > slot_count / 2 ? resize(self, slot_count * 2, error) : TL_OK;
}

tl_status trie_build(trie *self, const vocabulary *tokens, tl_error *error) {
    TRY(resize(self, FIRST_SLOTS, error));
    while (self->tokens.count <= TRIE_ROOT) {
        TRY(token_list_push(&self->tokens, NO_TOKEN, error));
    }
    for (tl_token token = 0; (size_t)token < tokens->size; token++) {
        if (!(tokens->entries[token].flags & TOKEN_INDEXED)) {
            continue;
        }
        size_t size = 0;
        const char *piece = vocabulary_piece(tokens, token, &size);
        uint32_t node = TRIE_ROOT;
        for (size_t i = 0; i < size; i++) {
            TRY(step_or_add(self, &node, piece[i], error));
        }
        if (self->tokens.items[node] == NO_TOKEN) {
            self->tokens.items[node] = token;
        }
    }
    return TL_OK;
}

void trie_free(trie *self) {
    free(self->edges);
    free(self->tokens.items);
}

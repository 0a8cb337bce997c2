// Builds the trie a level at a time, by sorting each node's tokens on their next byte.
#include "guide/mask/trie.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "tokenizer/spelling.h"

enum { FEW_TOKENS = 24 };

// A token on its way down. `key` is 0 where it ends, else 1 + its next byte.
typedef struct descent {
    const char *rest;
    tl_token token;
    uint16_t left;
    uint16_t key;
} descent;

typedef struct builder {
    token_trie *trie;
    descent *items;  // of this level, node after node
    descent *spare;
    uint32_t *shares;  // how many items each node has
    size_t node_count;
} builder;

const char *trie_token_bytes(const token_trie *self, tl_token token, size_t *size) {
    const char *bytes = tl_tokenizer_token_bytes(self->tokenizer, token, size);
    if (!bytes || self->respelt[token] == 0) {
        return *size <= MAX_GUIDED_TOKEN_BYTES ? bytes : NULL;
    }
    bytes = self->spellings.data + self->respelt[token] - 1;
    *size = (uint8_t)*bytes == SPELLING_LEAD ? SPELLING_SIZE : *size;
    return bytes;
}

static bool respell_token(token_trie *self, tl_token token) {
    size_t size = 0;
    const char *bytes = tl_tokenizer_token_bytes(self->tokenizer, token, &size);
    buffer *out = &self->spellings;
    const size_t start = out->size;
    if (spelling_applies(self->tokenizer, token)) {
        char spelling[SPELLING_SIZE];
        spelling_of_id(spelling, token);
        self->respelt[token] = (uint32_t)start + 1;
        return buffer_append(out, spelling, sizeof spelling);
    }
    if (size > MAX_GUIDED_TOKEN_BYTES || !memchr(bytes, SPELLING_LEAD, size)) {
        return true;
    }
    self->respelt[token] = (uint32_t)start + 1;
    const bool copied = buffer_append(out, bytes, size);
    for (size_t i = start; i < out->size; i++) {
        out->data[i] = (char)MIN((uint8_t)out->data[i], SPELLING_LEAD - 1);
    }
    return copied;
}

static bool respell(token_trie *self) {
    self->respelt = calloc(self->vocabulary_size, sizeof *self->respelt);
    bool done = self->respelt != NULL;
    for (tl_token token = 0; (size_t)token < self->vocabulary_size && done; token++) {
        size_t size = 0;
        done =
            !tl_tokenizer_token_bytes(self->tokenizer, token, &size) || respell_token(self, token);
    }
    return done;
}

// Stable, so that twins stay in the order of their ids.
static void sort_by_key(descent *sorted, const descent *items, size_t count) {
    if (count <= FEW_TOKENS) {
        for (size_t i = 0; i < count; i++) {
            size_t at = i;
            for (; at > 0 && sorted[at - 1].key > items[i].key; at--) {
                sorted[at] = sorted[at - 1];
            }
            sorted[at] = items[i];
        }
        return;
    }
    uint32_t starts[258] = {0};
    for (size_t i = 0; i < count; i++) {
        starts[items[i].key + 1]++;
    }
    for (size_t key = 1; key < COUNT_OF(starts); key++) {
        starts[key] += starts[key - 1];
    }
    for (size_t i = 0; i < count; i++) {
        sorted[starts[items[i].key]++] = items[i];
    }
}

static descent descent_of(tl_token token, const char *rest, size_t left) {
    return (descent){rest, token, (uint16_t)left, left > 0 ? 1 + (uint8_t)*rest : 0};
}

// Gives a node its token and children. Items that go on are written to `*kept`.
static bool fill_node(builder *self, size_t at, const descent *items, descent **kept) {
    token_trie *trie = self->trie;
    const size_t count = self->shares[at];
    const descent *sorted = self->spare;
    sort_by_key(self->spare, items, count);
    trie->nodes[at] = (token_node){(uint32_t)self->node_count, TRIE_NO_TOKEN};
    for (size_t i = 0; i < count; i++) {
        const bool repeats = i > 0 && sorted[i - 1].key == sorted[i].key;
        if (sorted[i].key > 0) {
            if (!repeats) {
                trie->bytes[self->node_count] = (uint8_t)(sorted[i].key - 1);
                self->shares[self->node_count++] = 0;
            }
            self->shares[self->node_count - 1]++;
            *(*kept)++ = descent_of(sorted[i].token, sorted[i].rest + 1, sorted[i].left - 1U);
        } else if (!repeats) {
            trie->nodes[at].token = sorted[i].token;
        } else {
            if (!trie->twins && (trie->twins = malloc(trie->vocabulary_size * sizeof(tl_token)))) {
                memset(trie->twins, 0xFF, trie->vocabulary_size * sizeof(tl_token));
            }
            if (!trie->twins) {
                return false;
            }
            trie->twins[sorted[i - 1].token] = sorted[i].token;
        }
    }
    return true;
}

static bool fill_levels(builder *self) {
    token_trie *trie = self->trie;
    size_t count = 0;
    size_t most_nodes = 2;  // untouched memory costs nothing
    for (tl_token token = 0; (size_t)token < trie->vocabulary_size; token++) {
        size_t size = 0;
        const char *bytes = trie_token_bytes(trie, token, &size);
        if (bytes) {
            self->items[count++] = descent_of(token, bytes, size);
            most_nodes += size;
            trie->longest = MAX(trie->longest, size);
        }
    }
    trie->nodes = malloc(most_nodes * sizeof *trie->nodes);
    trie->bytes = malloc(most_nodes);
    self->shares = malloc(most_nodes * sizeof *self->shares);
    if (!trie->nodes || !trie->bytes || !self->shares) {
        return false;
    }
    self->shares[self->node_count++] = (uint32_t)count;
    for (size_t at = 0; at < self->node_count;) {
        const descent *items = self->items;
        descent *kept = self->items;
        for (const size_t end = self->node_count; at < end; items += self->shares[at++]) {
            if (!fill_node(self, at, items, &kept)) {
                return false;
            }
        }
    }
    trie->nodes[self->node_count].children = (uint32_t)self->node_count;
    return true;
}

bool token_trie_build(token_trie *out, const tl_tokenizer *tokenizer) {
    const size_t size = tl_tokenizer_size(tokenizer);
    *out = (token_trie){.tokenizer = tokenizer, .vocabulary_size = size, .longest = 1};
    builder self = {out, malloc(size * sizeof(descent)), malloc(size * sizeof(descent)), NULL, 0};
    const bool built = self.items && self.spare && respell(out) && fill_levels(&self);
    free(self.items);
    free(self.spare);
    free(self.shares);
    return built;
}

void token_trie_free(token_trie *self) {
    free(self->nodes);
    free(self->bytes);
    free(self->twins);
    free(self->respelt);
    buffer_free(&self->spellings);
}

// Prefix reuse. A row's bits do not depend on the pass that computed it, so reuse changes none.
#include "decode/prefixes.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/sizes.h"
#include "base/tokens.h"
#include "kernels/kernels.h"

// One that is not a whole page has no holders and no children.
struct prefix_node {
    tl_token tokens[PAGE_TOKENS];  // [pages.length]
    kv_sequence pages;
    prefix_node *parent;
    prefix_children *siblings;
    prefix_children children;
    size_t holders;
    prefix_node *older;  // while it has none
    prefix_node *newer;
};

static int shared_with(const prefix_node *node, const tl_token *tokens, int count) {
    return (int)tokens_shared(node->tokens, tokens, (size_t)MIN(count, node->pages.length));
}

static prefix_children *children_of(prefix_cache *self, const prefix_hold *hold) {
    if (hold->last) {
        return &hold->last->children;
    }
    return hold->roots ? hold->roots : &self->roots;
}

// The first child that does not sort before `tokens`.
static size_t place_of(const prefix_children *children, const tl_token *tokens, int count) {
    size_t low = 0;
    for (size_t high = children->count; low < high;) {
        const size_t middle = (low + high) / 2;
        const prefix_node *node = children->nodes[middle];
        const int shared = shared_with(node, tokens, count);
        if (shared < count &&
            (shared == node->pages.length || node->tokens[shared] < tokens[shared])) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

// The child that shares most with `tokens` is a neighbour of their place. NULL if none shares any.
static prefix_node *nearest(int *shared, const prefix_children *children, const tl_token *tokens,
                            int count) {
    const size_t place = place_of(children, tokens, count);
    prefix_node *best = NULL;
    *shared = 0;
    for (size_t i = place - (place > 0); i <= place && i < children->count; i++) {
        const int length = shared_with(children->nodes[i], tokens, count);
        if (length > *shared) {
            *shared = length;
            best = children->nodes[i];
        }
    }
    return best;
}

static void join_idle(prefix_cache *self, prefix_node *node) {
    node->older = self->newest;
    node->newer = NULL;
    *(self->newest ? &self->newest->newer : &self->oldest) = node;
    self->newest = node;
    self->idle_count++;
}

static void leave_idle(prefix_cache *self, prefix_node *node) {
    *(node == self->oldest ? &self->oldest : &node->older->newer) = node->newer;
    *(node->newer ? &node->newer->older : &self->newest) = node->older;
    self->idle_count--;
}

// Notes that a sequence has the first `length` tokens of a child of the last node that it holds.
static void use(prefix_cache *self, prefix_hold *hold, prefix_node *node, int length) {
    if (node->holders == 0) {
        leave_idle(self, node);
    }
    if (length == PAGE_TOKENS) {
        node->holders++;
        *hold = (prefix_hold){node, hold->length + length, hold->roots};
    }
    if (node->holders == 0) {
        join_idle(self, node);
    }
}

// Nothing else frees the list.
static void free_if_empty(prefix_children *children) {
    if (children->count == 0) {
        free(children->nodes);
        *children = (prefix_children){0};
    }
}

// For an idle node without children.
static void remove_node(prefix_cache *self, prefix_node *node) {
    prefix_children *siblings = node->siblings;
    const size_t place = place_of(siblings, node->tokens, node->pages.length);
    memmove(siblings->nodes + place, siblings->nodes + place + 1,
            (--siblings->count - place) * sizeof(prefix_node *));
    free_if_empty(siblings);
    leave_idle(self, node);
    cache_roll_back(self->cache, &node->pages, 0);
    free(node);
}

// Adds an idle node for the `count` tokens of `sequence` that follow `hold`.
static prefix_node *insert(prefix_cache *self, const prefix_hold *hold, const kv_sequence *sequence,
                           const tl_token *tokens, int count) {
    prefix_children *siblings = children_of(self, hold);
    prefix_node *node = calloc(1, sizeof *node);
    if (!node || !RESERVE(siblings->nodes, siblings->capacity, siblings->count + 1) ||
        cache_excerpt(self->cache, &node->pages, sequence, hold->length, count, NULL) != TL_OK) {
        free_if_empty(siblings);
        free(node);
        return NULL;
    }
    memcpy(node->tokens, tokens, (size_t)count * sizeof *tokens);
    node->parent = hold->last;
    node->siblings = siblings;
    const size_t place = place_of(siblings, tokens, count);
    memmove(siblings->nodes + place + 1, siblings->nodes + place,
            (siblings->count++ - place) * sizeof(prefix_node *));
    siblings->nodes[place] = node;
    join_idle(self, node);
    return node;
}

void prefixes_fork(prefix_cache *self, prefix_hold *hold, kv_sequence *sequence,
                   const tl_token *tokens, size_t count) {
    for (int shared = PAGE_TOKENS; shared == PAGE_TOKENS;) {
        const int wanted = MIN((int)count - hold->length, PAGE_TOKENS);
        prefix_node *node =
            nearest(&shared, children_of(self, hold), tokens + hold->length, wanted);
        if (!node || cache_splice(self->cache, sequence, hold->length, &node->pages, shared,
                                  NULL) != TL_OK) {
            return;
        }
        use(self, hold, node, shared);
    }
}

static bool add_page(prefix_cache *self, prefix_hold *hold, kv_sequence *sequence,
                     const tl_token *tokens, int count) {
    int shared = 0;
    prefix_node *node = nearest(&shared, children_of(self, hold), tokens, count);
    if (node && shared == count) {
        cache_splice(self->cache, sequence, hold->length, &node->pages, count, NULL);
    } else {
        if (node && shared == node->pages.length) {  // the new one will hold all that this does
            remove_node(self, node);
        }
        node = insert(self, hold, sequence, tokens, count);
    }
    if (node) {
        use(self, hold, node, count);
    }
    return node != NULL;
}

void prefixes_add(prefix_cache *self, prefix_hold *hold, kv_sequence *sequence,
                  const tl_token *tokens, bool all) {
    for (int count = PAGE_TOKENS; count == PAGE_TOKENS;) {
        count = MIN(sequence->length - hold->length, PAGE_TOKENS);
        if (count < (all ? 1 : PAGE_TOKENS) ||
            !add_page(self, hold, sequence, tokens + hold->length, count)) {
            return;
        }
    }
}

void prefixes_release(prefix_cache *self, prefix_hold *hold, kv_sequence *sequence) {
    for (prefix_node *node = hold->last; node; node = node->parent) {
        if (--node->holders == 0) {
            join_idle(self, node);
        }
    }
    *hold = (prefix_hold){.roots = hold->roots};
    cache_roll_back(self->cache, sequence, 0);
}

size_t prefixes_idle_bytes(const prefix_cache *self) {
    return cache_bytes_for(self->cache, self->idle_count * PAGE_TOKENS);
}

bool prefixes_evict(prefix_cache *self) {
    if (!self->oldest) {
        return false;
    }
    remove_node(self, self->oldest);
    return true;
}

void prefixes_trim(prefix_cache *self, size_t bytes) {
    while (prefixes_idle_bytes(self) > bytes) {
        prefixes_evict(self);
    }
}

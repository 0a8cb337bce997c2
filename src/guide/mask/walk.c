// The inner loops of every mask that is not cached.
#include "guide/mask/walk.h"

#include <stdlib.h>

#include "guide/term/nodes.h"

// How far a token has gone past a binding.
typedef enum doubt {
    DOUBT_NONE,
    DOUBT_LOOSE,
    DOUBT_LOOSE_COMMA,
    DOUBT_LOOSE_QUOTE,
    DOUBT_TIGHT,
    DOUBT_SUSPECT,
} doubt;

static doubt doubt_after(doubt before, uint8_t flags, uint8_t byte) {
    static const struct {
        uint8_t byte;
        doubt next;
    } STEPS[] = {
        [DOUBT_NONE] = {0, DOUBT_NONE},
        [DOUBT_LOOSE] = {',', DOUBT_LOOSE_COMMA},
        [DOUBT_LOOSE_COMMA] = {'"', DOUBT_LOOSE_QUOTE},
        [DOUBT_LOOSE_QUOTE] = {'"', DOUBT_SUSPECT},
        [DOUBT_TIGHT] = {',', DOUBT_SUSPECT},
        [DOUBT_SUSPECT] = {0, DOUBT_SUSPECT},
    };
    if (flags & NODE_BINDS_TIGHT) {
        before = before <= DOUBT_LOOSE || before == DOUBT_TIGHT ? DOUBT_TIGHT : DOUBT_SUSPECT;
    } else if (flags & NODE_BINDS_LOOSE && before == DOUBT_NONE) {
        before = DOUBT_LOOSE;
    }
    return byte == STEPS[before].byte ? STEPS[before].next : before;
}

static inline void add_tokens(walker *self, uint32_t at, term state, unsigned rounds,
                              bool suspect) {
    for (tl_token token = self->trie->nodes[at].token; token != TRIE_NO_TOKEN;
         token = trie_twin(self->trie, token)) {
        if (!RESERVE(self->found, self->capacity, self->count + 1)) {
            terms_fail_memory(self->pool);
            return;
        }
        suspect |= self->pool->nodes[state].shortest >= UNSPELT_BYTE;
        self->found[self->count++] = (reached){token, state, (uint16_t)rounds, suspect};
    }
}

// The children of `parent` that are worth trying on `t`.
static inline uint32_t first_child(const walker *self, uint32_t parent, term t, uint32_t *end) {
    const byte_set *first = self->pool->nodes[t].first;
    const uint32_t start = self->trie->nodes[parent].children;
    *end = first->count > 0 ? self->trie->nodes[parent + 1].children : start;
    if (first->count == 1 && *end > start + 4) {
        const uint32_t child = trie_child(self->trie, parent, first->members[0]);
        *end = child + (child != TRIE_ROOT);
        return child;
    }
    return start;
}

static void walk_in_doubt(walker *self, uint32_t parent, term t, doubt before) {
    const uint8_t binds = self->pool->nodes[t].flags & NODE_BINDS;
    const doubt least_suspect = self->distrusts_guesses ? DOUBT_LOOSE : DOUBT_SUSPECT;
    uint32_t end = 0;
    for (uint32_t child = first_child(self, parent, t, &end); child < end; child++) {
        const uint8_t byte = self->trie->bytes[child];
        const term next = derive(self->pool, t, byte);
        if (next != TERM_NOTHING) {
            const doubt after = binds || before ? doubt_after(before, binds, byte) : DOUBT_NONE;
            add_tokens(self, child, next, 0, after >= least_suspect);
            if (trie_has_children(self->trie, child)) {
                walk_in_doubt(self, child, next, after);
            }
        }
    }
}

void walk_from(walker *self, uint32_t from, term t) {
    walk_in_doubt(self, from, t, DOUBT_NONE);
}

typedef struct inside {
    walker *walk;
    const byte_bits *follow;
    term loop;  // or TERM_NOTHING
    bool ambiguous;
} inside;

static void add_exit(walker *self, exit_point point) {
    if (RESERVE(self->exits, self->exit_capacity, self->exit_count + 1)) {
        self->exits[self->exit_count++] = point;
    } else {
        terms_fail_memory(self->pool);
    }
}

static void walk_inside(inside *self, exit_point at, term t) {
    walker *walk = self->walk;
    const token_trie *trie = walk->trie;
    bool may_leave = at.depth > 0 && walk->pool->nodes[t].flags & NODE_ACCEPTS;
    unsigned rounds = at.rounds;
    if (self->loop && t == TERM_EMPTY) {
        t = self->loop;
        rounds++;
    } else if (self->loop && may_leave) {
        self->ambiguous = true;
        return;
    }
    const uint32_t end = trie->nodes[at.node + 1].children;
    for (uint32_t child = trie->nodes[at.node].children; child < end; child++) {
        const uint8_t byte = trie->bytes[child];
        if (may_leave && byte_bits_has(self->follow, byte)) {
            add_exit(walk, at);
            may_leave = false;
        }
        const term next = derive(walk->pool, t, byte);
        if (next != TERM_NOTHING) {
            add_tokens(walk, child, next, rounds, false);
            if (trie_has_children(trie, child)) {
                walk_inside(self, (exit_point){child, (uint16_t)rounds, at.depth + 1}, next);
            }
        }
    }
}

void walk_lexeme(walker *self, term t, const byte_bits *follow) {
    walk_inside(&(inside){self, follow, TERM_NOTHING, false}, (exit_point){TRIE_ROOT, 0, 0}, t);
}

bool walk_loop(walker *self, term body, const byte_bits *follow) {
    inside loop = {self, follow, body, term_accepts(self->pool, body)};
    if (!loop.ambiguous) {
        walk_inside(&loop, (exit_point){TRIE_ROOT, 0, 0}, TERM_EMPTY);
    }
    return !loop.ambiguous;
}

void walker_free(walker *self) {
    free(self->found);
    free(self->exits);
}

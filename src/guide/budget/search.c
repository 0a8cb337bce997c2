// A best-first search over tokens, for when the shortest document is not the one with the fewest
// tokens, or cannot be spelt. Its work is counted in steps, so its result is the same everywhere.
#include <stdlib.h>

#include "base/sizes.h"
#include "guide/budget/finisher.h"

enum {
    MAX_WORK = 1500000,
    MAX_DETOURS = 2,  // bytes of one token that bring the end no nearer
};

typedef struct stop {
    term state;
    uint32_t parent;
    tl_token token;
    uint32_t taken;
    size_t total;  // with the direct completion, or NO_COMPLETION
    bool expanded;
} stop;

typedef struct search {
    finisher *finish;
    buffer *text;
    size_t text_start;
    stop *stops;
    size_t count;
    size_t capacity;
    interner seen;  // of (state, tokens taken)
    size_t best;
    size_t work;
} search;

static void add_stop(search *self, stop made) {
    finisher *finish = self->finish;
    const size_t rest = finisher_count(finish, made.state, self->text, SIZE_MAX, NULL);
    made.total = rest == NO_COMPLETION ? rest : made.taken + rest;
    self->work += 8 * (distance_bytes(term_shortest(finish->pool, made.state)) + 1);
    if (!RESERVE(self->stops, self->capacity, self->count + 1)) {
        terms_fail_memory(finish->pool);
        return;
    }
    self->stops[self->count] = made;
    self->best = made.total < self->stops[self->best].total ? self->count : self->best;
    self->count++;
}

static void append_token(search *self, tl_token token) {
    size_t size = 0;
    const char *bytes = trie_token_bytes(self->finish->trie, token, &size);
    if (!buffer_append(self->text, bytes, size)) {
        terms_fail_memory(self->finish->pool);
    }
}

// Whether no path as short has led to `state` yet. Marks it.
static bool is_news(search *self, term state, uint32_t taken) {
    for (uint32_t fewer = taken > 4 ? taken - 4 : 0; fewer <= taken; fewer++) {
        if (interner_find(&self->seen, (uint32_t[]){state, fewer}, sizeof(uint32_t[2])) !=
            MAP_NONE) {
            return false;
        }
    }
    if (interner_add(&self->seen, (uint32_t[]){state, taken}, sizeof(uint32_t[2])) == MAP_NONE) {
        terms_fail_memory(self->finish->pool);
    }
    return true;
}

// `guess` is where the token leads if bindings are not asked.
static void try_token(search *self, uint32_t from, tl_token token, term guess) {
    const stop parent = self->stops[from];
    if (guess == parent.state || !is_news(self, guess, parent.taken + 1)) {
        return;
    }
    const size_t start = self->text->size;
    append_token(self, token);
    const term state =
        term_advance(self->finish->pool, parent.state, self->text->data, start, self->text->size);
    if (state != TERM_NOTHING) {
        add_stop(self, (stop){state, from, token, parent.taken + 1, 0, false});
    }
    buffer_truncate(self->text, start);
}

static void try_below(search *self, uint32_t from, uint32_t parent, term t, size_t detours) {
    const token_trie *trie = self->finish->trie;
    terms *pool = self->finish->pool;
    const uint32_t end = trie->nodes[parent + 1].children;
    for (uint32_t child = trie->nodes[parent].children; child < end && self->work < MAX_WORK;
         child++) {
        const term next = term_derive(pool, t, trie->bytes[child]);
        const bool detour = term_shortest(pool, next) >= term_shortest(pool, t);
        self->work++;
        if (next != TERM_NOTHING && detours >= detour) {
            const tl_token token = finisher_token_at(self->finish, child);
            if (token != TRIE_NO_TOKEN) {
                try_token(self, from, token, next);
            }
            try_below(self, from, child, next, detours - detour);
        }
    }
}

// Appends to `path` the tokens that lead to a stop.
static void trace(search *self, size_t to, token_run *path) {
    const size_t taken = self->stops[to].taken;
    if (!RESERVE(path->items, path->capacity, path->count + taken)) {
        terms_fail_memory(self->finish->pool);
        return;
    }
    for (size_t at = to; at > 0; at = self->stops[at].parent) {
        path->items[path->count + self->stops[at].taken - 1] = self->stops[at].token;
    }
    path->count += taken;
}

static void expand(search *self, uint32_t from, token_run *path) {
    path->count = 0;
    trace(self, from, path);
    buffer_truncate(self->text, self->text_start);
    for (size_t i = 0; i < path->count; i++) {
        append_token(self, path->items[i]);
    }
    stop *it = &self->stops[from];
    it->expanded = true;
    try_below(self, from, TRIE_ROOT, it->state,
              it->total == NO_COMPLETION ? SIZE_MAX : MAX_DETOURS);
}

// The fewest tokens first and then the deepest, which follows the best way known and tries every
// turning off it. States with no direct completion come last, the nearest to an end first.
static bool comes_before(const search *self, const stop *a, const stop *b) {
    if (a->total != NO_COMPLETION || b->total != NO_COMPLETION) {
        return a->total < b->total || (a->total == b->total && a->taken > b->taken);
    }
    const terms *pool = self->finish->pool;
    return a->taken + distance_bytes(term_shortest(pool, a->state)) <
           b->taken + distance_bytes(term_shortest(pool, b->state));
}

// MAP_NONE when nothing is left that could improve on the best.
static uint32_t next_stop(search *self) {
    uint32_t next = MAP_NONE;
    for (uint32_t i = 0; i < self->count; i++) {
        const stop *it = &self->stops[i];
        if (!it->expanded && it->taken + 1 < self->stops[self->best].total &&
            (next == MAP_NONE || comes_before(self, it, &self->stops[next]))) {
            next = i;
        }
    }
    self->work += self->count / 4;
    return next;
}

size_t finisher_search(finisher *self, term t, buffer *text, size_t most, token_run *plan) {
    search hunt = {self, text, .text_start = text->size};
    token_run path = {0};
    add_stop(&hunt, (stop){.state = t});
    size_t total = NO_COMPLETION;
    while (terms_status(self->pool, NULL) == TL_OK) {
        total = hunt.stops[hunt.best].total;
        if (total != NO_COMPLETION && total <= most) {
            trace(&hunt, hunt.best, plan);
            break;
        }
        const uint32_t next = hunt.work < MAX_WORK ? next_stop(&hunt) : MAP_NONE;
        if (next == MAP_NONE) {
            break;
        }
        expand(&hunt, next, &path);
    }
    buffer_truncate(text, hunt.text_start);
    free(path.items);
    free(hunt.stops);
    interner_free(&hunt.seen);
    return total;
}

// Takes a state apart into alternatives. Where one starts with a wide lexeme, the tokens inside
// that lexeme come from a table, and only those that leave it are walked.
#include "guide/mask/cache.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "guide/term/nodes.h"

enum {
    MAX_CACHE_BYTES = 32 << 20,  // then it starts afresh
    WIDE_LEXEME = 8,             // first bytes
    MAX_PARTS = 256,             // then the rest of a state is walked as it is
};

typedef enum entry_kind { ENTRY_STATE, ENTRY_LEXEME, ENTRY_LOOP } entry_kind;

typedef struct cache_key {
    uint32_t kind;
    term subject;
    uint32_t follow;  // the number of a byte set
} cache_key;

static const mask_table AMBIGUOUS_LOOP = {0};

void cache_start(mask_cache *self, terms *pool, const lexicon *shared, bool share_tables) {
    const walker walk = {.pool = pool, .trie = &shared->trie};
    *self = (mask_cache){share_tables ? shared : NULL, .direct = walk, .for_tables = walk};
}

static void forget(mask_cache *self) {
    arena_free(&self->store.memory);
    self->store = (table_store){0};
    interner_free(&self->keys);
}

void mask_cache_free(mask_cache *self) {
    forget(self);
    free((void *)self->values);
    walker_free(&self->direct);
    walker_free(&self->for_tables);
    free(self->sets.items);
    free(self->suspects.items);
    free(self->parts);
}

static const void *recall(const mask_cache *self, const cache_key *key) {
    const uint32_t number = interner_find(&self->keys, key, sizeof *key);
    return number == MAP_NONE ? NULL : self->values[number];
}

static const void *remember(mask_cache *self, const cache_key *key, const void *value) {
    const size_t number = self->keys.count;
    if (!value || !RESERVE(self->values, self->value_capacity, number + 1) ||
        interner_add(&self->keys, key, sizeof *key) == MAP_NONE) {
        terms_fail_memory(self->direct.pool);
        return NULL;
    }
    return self->values[number] = value;
}

static void add_set(mask_cache *self, set_list *list, const token_set *set) {
    if (!set->bits && set->count == 0) {
        return;
    }
    if (RESERVE(list->items, list->capacity, list->count + 1)) {
        list->items[list->count++] = *set;
    } else {
        terms_fail_memory(self->direct.pool);
    }
}

static void add_level(mask_cache *self, const mask_table *table, size_t rounds, distance beyond) {
    add_set(self, &self->sets, &table->levels[MIN(rounds, table->level_count - 1)]);
    add_set(self, &self->suspects, &table->suspects);
    self->farthest = MAX(self->farthest, distance_add(table->farthest, beyond));
}

// NULL after a failure, and for a loop whose rounds cannot be counted.
static const mask_table *table_for(mask_cache *self, entry_kind kind, term subject, term rest) {
    walker *walk = &self->for_tables;
    const byte_set *follow = walk->pool->nodes[rest].first;
    if (kind == ENTRY_LOOP && self->shared && follow->count == 1 && follow->members[0] == '"') {
        for (size_t i = 0; i < STRING_TABLES; i++) {
            if (subject == lexicon_string_body(walk->pool, i)) {
                return self->shared->strings[i];
            }
        }
    }
    const cache_key key = {kind, subject, follow->number};
    const mask_table *table = recall(self, &key);
    if (!table && kind == ENTRY_LEXEME) {
        walk_lexeme(walk, subject, &follow->bits);
        table = remember(self, &key, table_pack(&self->store, walk));
    } else if (!table) {
        const bool countable = walk_loop(walk, subject, &follow->bits);
        table = table_pack(&self->store, walk);
        table = remember(self, &key, countable ? table : &AMBIGUOUS_LOOP);
    }
    return table == &AMBIGUOUS_LOOP ? NULL : table;
}

// Whether the bytes that lead to an exit are a string of `t`.
static bool exit_matches(const walker *walk, const exit_point *point, term t) {
    uint32_t at = point->node;
    while (walk->trie->nodes[at].token == TRIE_NO_TOKEN) {
        at = walk->trie->nodes[at].children;
    }
    size_t size = 0;
    const char *bytes = trie_token_bytes(walk->trie, walk->trie->nodes[at].token, &size);
    return term_matches(walk->pool, t, bytes, point->depth);
}

// A repeat, or an endless one without a few strings: that keeps every way in and loses some exits.
static bool add_loop(mask_cache *self, term head, term rest) {
    terms *pool = self->direct.pool;
    const bool filtered = pool->nodes[head].kind == NODE_MINUS && term_is_open_ended(pool, head);
    const term removed = filtered ? pool->nodes[head].b : TERM_NOTHING;
    const node loop = pool->nodes[filtered ? pool->nodes[head].a : head];
    const bool loops = loop.kind == NODE_REPEAT && loop.c > 1 && !(filtered && loop.b > 0);
    const mask_table *table = loops ? table_for(self, ENTRY_LOOP, loop.a, rest) : NULL;
    if (!table) {
        return false;
    }
    // A way round the removed strings is to go on until they are all too short.
    const distance detour =
        filtered ? pool->nodes[removed].longest + term_shortest(pool, loop.a) : 0;
    add_level(self, table, loop.c, distance_add(loop.shortest + detour, term_shortest(pool, rest)));
    for (const exit_point *it = table->exits; it != END_OF(table->exits, table->exit_count); it++) {
        if (it->rounds >= loop.b && it->rounds <= loop.c &&
            !(removed && exit_matches(&self->direct, it, removed))) {
            walk_from(&self->direct, it->node, rest);
        }
    }
    return true;
}

static void add_lexeme(mask_cache *self, term head, term rest) {
    const mask_table *table = table_for(self, ENTRY_LEXEME, head, rest);
    if (table) {
        add_level(self, table, 0, term_shortest(self->direct.pool, rest));
        for (size_t i = 0; i < table->exit_count; i++) {
            walk_from(&self->direct, table->exits[i].node, rest);
        }
    }
}

static bool overlap(const byte_bits *a, const byte_bits *b) {
    uint64_t common = 0;
    for (size_t i = 0; i < COUNT_OF(a->words); i++) {
        common |= a->words[i] & b->words[i];
    }
    return common != 0;
}

// A counted repeat at the start of a lexeme gives a new state at each step, but needs one table.
static bool starts_with_counter(const terms *pool, term body) {
    const node *it = &pool->nodes[body];
    if (it->kind != NODE_CONCAT) {
        return false;
    }
    const node *head = &pool->nodes[it->a];
    return head->kind == NODE_REPEAT && !overlap(&head->first->bits, term_first(pool, it->b));
}

static bool is_new_part(mask_cache *self, term t) {
    for (size_t i = 0; i < self->part_count; i++) {
        if (self->parts[i] == t) {
            return false;
        }
    }
    if (!RESERVE(self->parts, self->part_capacity, self->part_count + 1)) {
        terms_fail_memory(self->direct.pool);
        return false;
    }
    self->parts[self->part_count++] = t;
    return true;
}

static void add_part(mask_cache *self, term t) {
    terms *pool = self->direct.pool;
    const bool chain = pool->nodes[t].kind == NODE_CONCAT;
    const term head = chain ? pool->nodes[t].a : t;
    const term rest = chain ? pool->nodes[t].b : TERM_EMPTY;
    const node it = pool->nodes[head];
    const bool tabled = !(it.flags & NODE_IRREGULAR) && it.kind != NODE_BYTES &&
                        (it.kind == NODE_REPEAT || it.first->count >= WIDE_LEXEME);
    const bool unrolls = !tabled && it.kind == NODE_REPEAT && it.first->count >= WIDE_LEXEME &&
                         !term_accepts(pool, it.a);
    const bool opens = unrolls || it.kind == NODE_UNION || it.kind == NODE_RULE;
    if (!(tabled || opens) || pool->nodes[t].first->count == 1 || self->part_count >= MAX_PARTS ||
        term_shortest(pool, t) >= UNSPELT_BYTE) {
        walk_from(&self->direct, TRIE_ROOT, t);
    } else if (!is_new_part(self, t)) {
        return;
    } else if (it.kind == NODE_UNION) {
        for (size_t i = 0; i < it.b; i++) {
            add_part(self, term_concat(pool, union_member(pool, head, i), rest));
        }
    } else if (it.kind == NODE_RULE) {
        add_part(self, term_concat(pool, rule_body(pool, head), rest));
    } else if (unrolls) {
        const term others =
            term_repeat(pool, it.a, it.b - (it.b > 0), it.c - (it.c != TERM_UNBOUNDED));
        add_part(self, term_concat(pool, it.a, term_concat(pool, others, rest)));
        if (it.b == 0) {
            add_part(self, rest);
        }
    } else if (it.kind == NODE_LEXEME && starts_with_counter(pool, it.a)) {
        const node body = pool->nodes[it.a];
        add_part(self,
                 term_concat(pool, body.a, term_concat(pool, term_lexeme(pool, body.b), rest)));
    } else {
        if (!add_loop(self, head, rest)) {
            add_lexeme(self, head, rest);
        }
        if (it.flags & NODE_ACCEPTS) {
            add_part(self, rest);
        }
    }
}

static const token_set *keep(mask_cache *self, const set_list *list) {
    token_set *copy = store_allocate(&self->store, self->direct.pool, list->count, sizeof *copy);
    for (size_t i = 0; copy && i < list->count; i++) {
        copy[i] = list->items[i];
    }
    return copy;
}

const state_mask *cache_mask(mask_cache *self, term state) {
    const cache_key key = {ENTRY_STATE, state, 0};
    const state_mask *known = recall(self, &key);
    if (known) {
        return known;
    }
    if (self->store.bytes > MAX_CACHE_BYTES) {
        forget(self);
    }
    self->sets.count = 0;
    self->suspects.count = 0;
    self->part_count = 0;
    self->farthest = 0;
    add_part(self, state);
    const mask_table *walked = table_pack(&self->store, &self->direct);
    state_mask *made = store_allocate(&self->store, self->direct.pool, 1, sizeof *made);
    if (!walked || !made) {
        return NULL;
    }
    add_level(self, walked, 0, 0);
    *made = (state_mask){keep(self, &self->sets), self->sets.count, keep(self, &self->suspects),
                         self->suspects.count, self->farthest};
    return self->direct.pool->status == TL_OK ? remember(self, &key, made) : NULL;
}

// Packs tokens as lists where they are few and as bits where they are many.
#include "guide/mask/table.h"

#include "base/sizes.h"
#include "guide/term/nodes.h"

enum { LONGEST_LIST = 400 };  // setting more bits than this takes longer than merging a whole mask

void *store_allocate(table_store *self, terms *pool, size_t count, size_t item_size) {
    self->bytes += count * item_size;
    void *memory = arena_allocate(&self->memory, MAX(count, 1), item_size);
    if (!memory) {
        terms_fail_memory(pool);
    }
    return memory;
}

void token_set_add_to(const token_set *self, uint32_t *restrict mask, size_t words) {
    const uint32_t *restrict bits = self->bits;
    for (size_t i = 0; bits && i < words; i++) {
        mask[i] |= bits[i];
    }
    for (size_t i = 0; i < self->count; i++) {
        mask_add(mask, self->tokens[i]);
    }
}

// Where the tokens of one number of rounds go: to a level's bits, or else to a list.
typedef struct share {
    size_t count;
    uint32_t *bits;
    tl_token *next;
} share;

// A level has bits of its own once its list would be too long; they then hold every earlier level.
static bool lay_out(table_store *store, walker *walk, token_set *levels, share *shares,
                    size_t count) {
    const size_t words = DIVIDE_UP(walk->trie->vocabulary_size, 32);
    for (size_t start = 0; start < count;) {
        size_t end = start;
        size_t listed = 0;
        while (end < count && listed + shares[end].count <= LONGEST_LIST) {
            listed += shares[end++].count;
        }
        tl_token *list = store_allocate(store, walk->pool, listed, sizeof *list);
        uint32_t *bits = store_allocate(store, walk->pool, end < count ? words : 0, sizeof *bits);
        if (!list || !bits) {
            return false;
        }
        token_set level = {start > 0 ? levels[start - 1].bits : NULL, list, 0};
        for (; start < end; start++) {
            shares[start].next = list + level.count;
            level.count += shares[start].count;
            levels[start] = level;
        }
        if (start < count) {
            shares[start].bits = bits;
            levels[start++] = (token_set){bits, NULL, 0};
        }
    }
    return true;
}

static bool pack_tokens(mask_table *table, table_store *store, walker *walk) {
    for (const reached *it = walk->found; it != END_OF(walk->found, walk->count); it++) {
        table->level_count = MAX(table->level_count, it->rounds + 1U);
        table->suspects.count += it->suspect;
    }
    const size_t count = table->level_count;
    token_set *levels = store_allocate(store, walk->pool, count, sizeof *levels);
    share *shares = store_allocate(store, walk->pool, count, sizeof *shares);
    tl_token *suspects = store_allocate(store, walk->pool, table->suspects.count, sizeof *suspects);
    if (!levels || !shares || !suspects) {
        return false;
    }
    table->levels = levels;
    table->suspects.tokens = suspects;
    shares[0].count = count == 1 ? walk->count - table->suspects.count : 0;
    for (size_t i = 0; count > 1 && i < walk->count; i++) {
        shares[walk->found[i].rounds].count += !walk->found[i].suspect;
    }
    if (!lay_out(store, walk, levels, shares, count)) {
        return false;
    }
    distance farthest = 0;
    for (const reached *it = walk->found; it != END_OF(walk->found, walk->count); it++) {
        if (it->suspect) {
            *suspects++ = it->token;
            continue;
        }
        farthest = MAX(farthest, walk->pool->nodes[it->state].shortest);
        if (shares[it->rounds].bits) {
            mask_add(shares[it->rounds].bits, it->token);
        } else {
            *shares[it->rounds].next++ = it->token;
        }
    }
    table->farthest = farthest;
    for (size_t i = 1; i < count; i++) {
        if (shares[i].bits) {
            token_set_add_to(&levels[i - 1], shares[i].bits,
                             DIVIDE_UP(walk->trie->vocabulary_size, 32));
        }
    }
    return true;
}

const mask_table *table_pack(table_store *store, walker *walk) {
    mask_table *table = store_allocate(store, walk->pool, 1, sizeof *table);
    exit_point *exits = store_allocate(store, walk->pool, walk->exit_count, sizeof *exits);
    if (table && exits) {
        *table = (mask_table){.level_count = 1, .exits = exits, .exit_count = walk->exit_count};
        for (size_t i = 0; i < walk->exit_count; i++) {
            exits[i] = walk->exits[i];
        }
        pack_tokens(table, store, walk);
    }
    walk->count = 0;
    walk->exit_count = 0;
    return walk->pool->status == TL_OK ? table : NULL;
}

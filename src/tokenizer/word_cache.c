// A direct-mapped table whose entries each fill a cache line.
#include "tokenizer/word_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

// No table is made for the first 2^FIRST_BITS words. The largest has 1 MiB.
enum { FIRST_BITS = 4, BITS_PER_GROWTH = 2, MOST_BITS = 14 };

word_key word_key_of(const char *word, size_t size) {
    word_key key = {0};
    memcpy(&key, word, size);
    ((char *)&key)[CACHED_BYTES] = (char)size;
    return key;
}

static cached_word *entry_of(const word_cache *self, const word_key *key) {
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(key->parts); i++) {
        hash = (hash ^ hash >> 29 ^ key->parts[i]) * 0x9E3779B97F4A7C15U;
    }
    return &self->entries[hash >> (64 - self->bits)];
}

const cached_word *word_cache_find(const word_cache *self, const word_key *key) {
    const cached_word *entry = self->entries ? entry_of(self, key) : NULL;
    return entry && memcmp(&entry->key, key, sizeof *key) == 0 ? entry : NULL;
}

static void grow(word_cache *self, int bits) {
    const word_cache larger = {calloc((size_t)1 << bits, sizeof *self->entries), bits, 0};
    if (!larger.entries) {
        return;
    }
    for (size_t i = 0; self->entries && i < (size_t)1 << self->bits; i++) {
        if (self->entries[i].count > 0) {
            *entry_of(&larger, &self->entries[i].key) = self->entries[i];
        }
    }
    free(self->entries);
    *self = larger;
}

void word_cache_store(word_cache *self, const word_key *key, const tl_token *tokens, size_t count) {
    const int bits = MAX(self->bits, FIRST_BITS);
    if (bits < MOST_BITS && ++self->stores > (size_t)1 << bits) {
        grow(self, bits + BITS_PER_GROWTH);
    }
    if (self->entries && count <= CACHED_TOKENS) {
        cached_word *entry = entry_of(self, key);
        entry->key = *key;
        entry->count = (uint32_t)count;
        memcpy(entry->tokens, tokens, count * sizeof *tokens);
    }
}

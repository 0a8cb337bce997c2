// The short words that are known to be one token, learnt as they are met. An entry is one atomic
// value that holds all of both, so threads share the table without locks, and a lookup is one load.
#ifndef TOKENIZER_SHORT_WORDS_H
#define TOKENIZER_SHORT_WORDS_H

#include <stdatomic.h>
#include <string.h>

#include "tokenizer/vocabulary.h"

// A key is a word's bytes and three bits of size, scrambled without loss. Its high bits choose the
// entry, which holds the others above the token.
enum {
    SHORT_WORD_BYTES = 7,
    SHORT_KEY_BITS = 8 * SHORT_WORD_BYTES + 3,
    SHORT_KEPT_BITS = 64 - TOKEN_BITS,
    SHORT_WORD_ENTRIES = 1 << (SHORT_KEY_BITS - SHORT_KEPT_BITS),
};

typedef _Atomic uint64_t short_word;

// `readable` bytes may be read at `word`. Gives 0, which is no word's key, for a longer word.
static inline uint64_t short_word_key(const char *word, size_t size, size_t readable) {
    uint64_t bytes = 0;
    if (readable >= sizeof bytes) {
        memcpy(&bytes, word, sizeof bytes);
    } else {
        memcpy(&bytes, word, size);
    }
    const size_t kept = size <= SHORT_WORD_BYTES ? size : 0;
    bytes &= ((uint64_t)1 << 8 * kept) - 1;
    return (bytes << 3 | kept) * 0x9E3779B97F4A7C15U & (((uint64_t)1 << SHORT_KEY_BITS) - 1);
}

static inline short_word *short_word_entry(short_word *table, uint64_t key) {
    return &table[key >> SHORT_KEPT_BITS];
}

// NO_TOKEN if the word is not known.
static inline tl_token short_word_find(short_word *table, uint64_t key) {
    const uint64_t entry = atomic_load_explicit(short_word_entry(table, key), memory_order_relaxed);
    const uint64_t difference = entry ^ key << TOKEN_BITS;
    return difference <= MAX_TOKENS ? (tl_token)difference - 1 : NO_TOKEN;
}

static inline void short_word_store(short_word *table, uint64_t key, tl_token token) {
    if (key != 0) {
        atomic_store_explicit(short_word_entry(table, key),
                              key << TOKEN_BITS | (uint64_t)(token + 1), memory_order_relaxed);
    }
}

#endif

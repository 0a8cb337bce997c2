// The tokens of words that have been merged already. A word takes the place of any other with
// the same hash, and the table grows with use, so a short text pays for little of it.
#ifndef TOKENIZER_WORD_CACHE_H
#define TOKENIZER_WORD_CACHE_H

#include "tokenizer/fragment.h"

enum { CACHED_BYTES = 31, CACHED_TOKENS = 7 };

// A word, padded with zeros, and its size in the last byte.
typedef struct word_key {
    uint64_t parts[(CACHED_BYTES + 1) / sizeof(uint64_t)];
} word_key;

typedef struct cached_word {
    word_key key;
    uint32_t count;
    tl_token tokens[CACHED_TOKENS];
} cached_word;

// Starts as {0}. The owner frees `entries`.
typedef struct word_cache {
    cached_word *entries;
    int bits;
    size_t stores;  // since the table last grew
} word_cache;

// For a word of 1 to CACHED_BYTES bytes.
word_key word_key_of(const char *word, size_t size);

// NULL if the word is not there.
const cached_word *word_cache_find(const word_cache *self, const word_key *key);

// May keep nothing, as when memory is short or the tokens are many.
void word_cache_store(word_cache *self, const word_key *key, const tl_token *tokens, size_t count);

#endif

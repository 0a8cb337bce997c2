// Every token's piece (what the model matches) and text (what it decodes to), in one pool.
#ifndef TOKENIZER_VOCABULARY_H
#define TOKENIZER_VOCABULARY_H

#include "tokenizer/fragment.h"

enum {
    NO_TOKEN = -1,
    TOKEN_BITS = 21,
    MAX_TOKENS = (1 << TOKEN_BITS) - 1,
    MAX_TOKEN_BYTES = UINT16_MAX,
    LOOKUP_BATCH = 96,
};

enum {
    TOKEN_PRESENT = 1,  // ids may have gaps
    TOKEN_SPECIAL = 2,
    TOKEN_LITERAL = 4,  // its text is set already, and no decoder changes it
    TOKEN_INDEXED = 8,  // the model can produce it
};

typedef struct token_entry {
    uint32_t piece;  // offsets into the pool
    uint32_t text;
    uint16_t piece_size;
    uint16_t text_size;
    uint8_t flags;
} token_entry;

typedef struct vocabulary {
    token_entry *entries;  // [size]
    size_t size;
    buffer pool;
    uint32_t *slots;  // open addressing: some bits of a piece's hash above its id + 1, or 0
    size_t slot_mask;
    size_t longest_piece;
    bool byte_level;  // files spell the pieces in GPT-2's alphabet; the pool holds the bytes
} vocabulary;

// Makes room for the ids below `size`.
tl_status vocabulary_reserve(vocabulary *self, size_t size, tl_error *error);
void vocabulary_free(vocabulary *self);

// Adds a piece as a file spells it.
tl_status vocabulary_add(vocabulary *self, tl_token token, const char *spelling, size_t size,
                         tl_error *error);

// Adds a token that the model cannot produce, and that vocabulary_find does not give.
tl_status vocabulary_add_outside(vocabulary *self, tl_token token, const char *text, size_t size,
                                 tl_error *error);

// `text` must not point into the pool.
tl_status vocabulary_set_text(vocabulary *self, tl_token token, const char *text, size_t size,
                              tl_error *error);

// Comes after the last vocabulary_add and before any lookup. Of equal pieces, the lowest id wins.
void vocabulary_index(vocabulary *self);

// NO_TOKEN for a piece that is not there.
tl_token vocabulary_find(const vocabulary *self, const char *piece, size_t size);

// The same for a piece as a file spells it.
tl_token vocabulary_find_spelling(const vocabulary *self, const char *spelling, size_t size);

// The token that is spelt like <0x0A>, or NO_TOKEN.
tl_token vocabulary_find_byte(const vocabulary *self, uint8_t byte);

// As vocabulary_find, for up to LOOKUP_BATCH pieces, whose waits for memory then overlap.
void vocabulary_find_batch(const vocabulary *self, const fragment *pieces, size_t count,
                           tl_token *found);

// Turns a file's spelling into the piece, which is no longer. False if it cannot be one.
bool vocabulary_piece_of(const vocabulary *self, char *piece, size_t *piece_size,
                         const char *spelling, size_t size);

static inline bool vocabulary_has(const vocabulary *self, int64_t token) {
    return token >= 0 && (uint64_t)token < self->size &&
           (self->entries[token].flags & TOKEN_PRESENT);
}

static inline const char *vocabulary_piece(const vocabulary *self, tl_token token, size_t *size) {
    *size = self->entries[token].piece_size;
    return self->pool.data + self->entries[token].piece;
}

#endif

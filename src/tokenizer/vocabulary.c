// The pool of pieces, and a flat hash table from piece to id.
#include "tokenizer/vocabulary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/characters.h"

enum { MAX_POOL_BYTES = 1 << 30 };

static uint64_t mix(uint64_t value) {
    value *= 0x9E3779B97F4A7C15U;
    return value ^ (value >> 32);
}

static uint64_t load_four(const char *bytes) {
    uint32_t value = 0;
    memcpy(&value, bytes, sizeof value);
    return value;
}

// Reads overlap rather than loop over a tail, since most pieces are a few bytes long.
static uint64_t hash_bytes(const char *bytes, size_t size) {
    uint64_t hash = mix(size);
    for (; size > 8; bytes += 8, size -= 8) {
        hash = mix(hash ^ load_four(bytes) ^ load_four(bytes + 4) << 32);
    }
    if (size >= 4) {
        hash ^= load_four(bytes) ^ load_four(bytes + size - 4) << 32;
    } else if (size > 0) {
        const uint8_t *few = (const uint8_t *)bytes;
        hash ^= (uint64_t)(few[0] | few[size / 2] << 8 | few[size - 1] << 16);
    }
    return mix(mix(hash));
}

static uint32_t tag_of(uint64_t hash) {
    return (uint32_t)(hash >> 32) & ~(uint32_t)MAX_TOKENS;
}

static tl_token token_in(uint32_t slot) {
    return (tl_token)(slot & MAX_TOKENS) - 1;
}

// The slot that holds `piece`, or the empty one where it belongs.
static uint32_t *find_slot(const vocabulary *self, const char *piece, size_t size, uint64_t hash) {
    for (size_t at = hash;; at++) {
        uint32_t *slot = &self->slots[at & self->slot_mask];
        if (*slot == 0) {
            return slot;
        }
        if ((*slot & ~(uint32_t)MAX_TOKENS) == tag_of(hash)) {
            const token_entry *entry = &self->entries[token_in(*slot)];
            if (entry->piece_size == size &&
                memcmp(self->pool.data + entry->piece, piece, size) == 0) {
                return slot;
            }
        }
    }
}

tl_status vocabulary_reserve(vocabulary *self, size_t size, tl_error *error) {
    if (size == 0) {
        return FAIL(error, TL_ERR_FORMAT, "the vocabulary is empty");
    }
    if (size > MAX_TOKENS) {
        return FAIL(error, TL_ERR_LIMIT, "the vocabulary has %zu ids; the limit is %d", size,
                    MAX_TOKENS);
    }
    size_t slot_count = 2;
    while (slot_count <= size + size / 2) {
        slot_count *= 2;
    }
    self->size = size;
    self->slot_mask = slot_count - 1;
    self->entries = calloc(size, sizeof *self->entries);
    self->slots = calloc(slot_count, sizeof *self->slots);
    const bool made = self->entries && self->slots && buffer_append(&self->pool, "", 0);
    self->size = made ? self->size : 0;
    return made ? TL_OK : FAIL_MEMORY(error);
}

void vocabulary_free(vocabulary *self) {
    free(self->entries);
    free(self->slots);
    buffer_free(&self->pool);
}

tl_status vocabulary_set_text(vocabulary *self, tl_token token, const char *text, size_t size,
                              tl_error *error) {
    if (size > MAX_TOKEN_BYTES) {
        return FAIL(error, TL_ERR_LIMIT, "token %d has %zu bytes; the limit is %d", token, size,
                    MAX_TOKEN_BYTES);
    }
    if (self->pool.size > MAX_POOL_BYTES) {
        return FAIL(error, TL_ERR_LIMIT, "the tokens together are past the limit of 1 GiB");
    }
    self->entries[token].text = (uint32_t)self->pool.size;
    self->entries[token].text_size = (uint16_t)size;
    return buffer_append(&self->pool, text, size) ? TL_OK : FAIL_MEMORY(error);
}

tl_status vocabulary_add_outside(vocabulary *self, tl_token token, const char *text, size_t size,
                                 tl_error *error) {
    token_entry *entry = &self->entries[token];
    if (entry->flags & TOKEN_PRESENT) {
        return FAIL(error, TL_ERR_FORMAT, "two tokens have the id %d", token);
    }
    TRY(vocabulary_set_text(self, token, text, size, error));
    entry->piece = entry->text;
    entry->piece_size = entry->text_size;
    entry->flags |= TOKEN_PRESENT;
    return TL_OK;
}

tl_status vocabulary_add(vocabulary *self, tl_token token, const char *spelling, size_t size,
                         tl_error *error) {
    TRY(vocabulary_add_outside(self, token, spelling, size, error));
    token_entry *entry = &self->entries[token];
    char *piece = self->pool.data + entry->piece;
    if (self->byte_level) {
        if (!bytes_from_spelling(piece, &size, spelling, size)) {
            memcpy(piece, spelling, size);  // no text can become it, and it decodes as spelt
            return TL_OK;
        }
        entry->piece_size = (uint16_t)size;
        entry->text_size = (uint16_t)size;
        buffer_truncate(&self->pool, entry->piece + size);
    }
    entry->flags |= TOKEN_INDEXED;
    self->longest_piece = MAX(self->longest_piece, size);
    return TL_OK;
}

static uint64_t hash_and_prefetch(const vocabulary *self, const char *piece, size_t size) {
    const uint64_t hash = hash_bytes(piece, size);
    __builtin_prefetch(&self->slots[hash & self->slot_mask]);
    return hash;
}

void vocabulary_index(vocabulary *self) {
    for (size_t first = 0; first < self->size; first += LOOKUP_BATCH) {
        const token_entry *entries = self->entries + first;
        const size_t count = MIN(self->size - first, LOOKUP_BATCH);
        uint64_t hashes[LOOKUP_BATCH];
        for (size_t i = 0; i < count; i++) {
            hashes[i] =
                hash_and_prefetch(self, self->pool.data + entries[i].piece, entries[i].piece_size);
        }
        for (size_t i = 0; i < count; i++) {
            uint32_t *slot = find_slot(self, self->pool.data + entries[i].piece,
                                       entries[i].piece_size, hashes[i]);
            if (*slot == 0 && entries[i].flags & TOKEN_INDEXED) {
                *slot = tag_of(hashes[i]) | (uint32_t)(first + i + 1);
            }
        }
    }
}

// The first token whose hash looks the same, which is nearly always the one, or else token 0.
static const token_entry *likely_entry(const vocabulary *self, uint64_t hash) {
    for (size_t at = hash;; at++) {
        const uint32_t slot = self->slots[at & self->slot_mask];
        if (slot == 0 || (slot & ~(uint32_t)MAX_TOKENS) == tag_of(hash)) {
            return &self->entries[MAX(token_in(slot), 0)];
        }
    }
}

void vocabulary_find_batch(const vocabulary *self, const fragment *pieces, size_t count,
                           tl_token *found) {
    uint64_t hashes[LOOKUP_BATCH];
    const token_entry *likely[LOOKUP_BATCH];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_and_prefetch(self, pieces[i].data, pieces[i].size);
    }
    for (size_t i = 0; i < count; i++) {
        likely[i] = likely_entry(self, hashes[i]);
        __builtin_prefetch(likely[i]);
    }
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(self->pool.data + likely[i]->piece);
    }
    for (size_t i = 0; i < count; i++) {
        found[i] = token_in(*find_slot(self, pieces[i].data, pieces[i].size, hashes[i]));
    }
}

tl_token vocabulary_find(const vocabulary *self, const char *piece, size_t size) {
    if (size > self->longest_piece) {
        return NO_TOKEN;
    }
    return token_in(*find_slot(self, piece, size, hash_bytes(piece, size)));
}

tl_token vocabulary_find_spelling(const vocabulary *self, const char *spelling, size_t size) {
    if (!self->byte_level) {
        return vocabulary_find(self, spelling, size);
    }
    char piece[MAX_TOKEN_BYTES];
    const bool spells_bytes =
        size <= sizeof piece && bytes_from_spelling(piece, &size, spelling, size);
    return spells_bytes ? vocabulary_find(self, piece, size) : NO_TOKEN;
}

tl_token vocabulary_find_byte(const vocabulary *self, uint8_t byte) {
    char name[sizeof "<0x00>"];
    snprintf(name, sizeof name, "<0x%02X>", byte);
    return vocabulary_find(self, name, sizeof name - 1);
}

bool vocabulary_piece_of(const vocabulary *self, char *piece, size_t *piece_size,
                         const char *spelling, size_t size) {
    if (self->byte_level) {
        return bytes_from_spelling(piece, piece_size, spelling, size);
    }
    memcpy(piece, spelling, size);
    *piece_size = size;
    return true;
}

// Encodes a word by the cheapest means that is sure: a lookup, the cache, or else the merge loop.
#include "tokenizer/bpe.h"

#include <stdlib.h>
#include <string.h>

#include "base/half.h"
#include "tokenizer/bpe_merge.h"

enum { BYTE_TOKEN_SIZE = sizeof "<0x00>" - 1 };

int32_t bpe_rank_of_score(float score) {
    const uint32_t bits = float_to_bits(score);
    const int32_t magnitude = (int32_t)(bits & INT32_MAX);
    return bits >> 31 ? magnitude : -magnitude;
}

static bool byte_tokens_may_merge(const bpe_model *self, const vocabulary *tokens) {
    if (!self->byte_fallback || self->late_fallback) {
        return false;
    }
    for (tl_token token = 0; (size_t)token < tokens->size; token++) {
        size_t size = 0;
        const char *piece = vocabulary_piece(tokens, token, &size);
        if (size > BYTE_TOKEN_SIZE && memmem(piece, size, "<0x", 3)) {
            return true;
        }
    }
    return false;
}

static void find_plain_bytes(bpe_model *self, const vocabulary *tokens) {
    const bool inert = !byte_tokens_may_merge(self, tokens);
    bool spells_any_character = inert;
    for (unsigned byte = 0x80; byte < 256; byte++) {
        spells_any_character = spells_any_character && self->fallback_bytes[byte] != NO_TOKEN;
    }
    for (unsigned byte = 0; byte < 256; byte++) {
        const bool spelt = self->single_bytes[byte] != NO_TOKEN ||
                           (inert && self->fallback_bytes[byte] != NO_TOKEN);
        self->plain_bytes[byte] = tokens->byte_level || byte < 0x80 ? spelt : spells_any_character;
    }
}

tl_status bpe_finish(bpe_model *self, const vocabulary *tokens, tl_error *error) {
    for (unsigned byte = 0; byte < 256; byte++) {
        const char alone = (char)byte;
        self->single_bytes[byte] = vocabulary_find(tokens, &alone, 1);
        self->fallback_bytes[byte] =
            self->byte_fallback ? vocabulary_find_byte(tokens, (uint8_t)byte) : NO_TOKEN;
    }
    find_plain_bytes(self, tokens);
    if (!tokens->byte_level) {
        cuts_find(&self->cuts, tokens, self->plain_bytes);
    }
    self->whole = calloc(DIVIDE_UP(tokens->size, 32), sizeof *self->whole);
    return self->whole ? TL_OK : FAIL_MEMORY(error);
}

void bpe_free(bpe_model *self) {
    merges_free(&self->merges);
    free(self->ranks);
    free(self->whole);
}

void bpe_scratch_free(bpe_scratch *self) {
    free(self->symbols);
    free(self->pairs.nodes);
    free(self->cache.entries);
}

static bool is_known_whole(const bpe_model *self, tl_token token) {
    return atomic_load_explicit(&self->whole[token / 32], memory_order_relaxed) >> token % 32 & 1;
}

// `same` is the token that is spelt as the word, or NO_TOKEN.
static bool merge_and_remember(const bpe_model *self, const vocabulary *tokens,
                               bpe_scratch *scratch, fragment word, tl_token same,
                               token_list *out) {
    const bool fits = word.size <= CACHED_BYTES;
    const word_key key = fits ? word_key_of(word.data, word.size) : (word_key){0};
    const cached_word *cached = fits ? word_cache_find(&scratch->cache, &key) : NULL;
    tl_token *made = out->items + out->count;
    if (cached) {
        memcpy(made, cached->tokens, sizeof cached->tokens);
        out->count += cached->count;
        return true;
    }
    if (!bpe_merge(self, tokens, scratch, word, out)) {
        return false;
    }
    const size_t count = (size_t)(out->items + out->count - made);
    if (count == 1 && *made == same) {
        atomic_fetch_or_explicit(&self->whole[same / 32], 1U << same % 32, memory_order_relaxed);
    } else if (fits) {
        word_cache_store(&scratch->cache, &key, made, count);
    }
    return true;
}

static tl_token find_word(const bpe_model *self, const vocabulary *tokens, const char *word,
                          size_t size) {
    return size == 1 ? self->single_bytes[(uint8_t)*word] : vocabulary_find(tokens, word, size);
}

tl_status bpe_encode(const bpe_model *self, const vocabulary *tokens, bpe_scratch *scratch,
                     fragment word, token_list *out, tl_error *error) {
    if (!RESERVE(out->items, out->capacity, out->count + word.size + CACHED_TOKENS)) {
        return FAIL_MEMORY(error);
    }
    const tl_token entire = find_word(self, tokens, word.data, word.size);
    if (entire != NO_TOKEN && (self->ignore_merges || is_known_whole(self, entire))) {
        out->items[out->count++] = entire;
        return TL_OK;
    }
    for (size_t at = 0, size = 0; at < word.size; at += size) {
        const char *part = word.data + at;
        size = tokens->byte_level ? word.size : cuts_first(&self->cuts, part, word.size - at);
        const tl_token same = size == word.size ? entire : find_word(self, tokens, part, size);
        if (same != NO_TOKEN && is_known_whole(self, same)) {
            out->items[out->count++] = same;
        } else if (!merge_and_remember(self, tokens, scratch,
                                       (fragment){.data = part, .size = size}, same, out)) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

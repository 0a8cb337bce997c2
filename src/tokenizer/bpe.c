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
    self->hints = calloc(1, sizeof *self->hints + DIVIDE_UP(tokens->size, 32) * sizeof(uint32_t));
    return self->hints ? TL_OK : FAIL_MEMORY(error);
}

void bpe_free(bpe_model *self) {
    merges_free(&self->merges);
    free(self->ranks);
    if (self->hints) {
        free(self->hints->cache.entries);
    }
    free(self->hints);
}

void bpe_scratch_free(bpe_scratch *self) {
    free(self->symbols);
    free(self->pairs.nodes);
    free(self->own_cache.entries);
    if (self->lender) {
        atomic_store(&self->lender->cache_taken, false);
    }
}

static word_cache *take_cache(bpe_hints *hints, bpe_scratch *scratch) {
    if (!scratch->lender && !scratch->own_cache.entries &&
        !atomic_exchange(&hints->cache_taken, true)) {
        scratch->lender = hints;
    }
    return scratch->lender ? &hints->cache : &scratch->own_cache;
}

static bool is_known_whole(const bpe_model *self, tl_token token) {
    return atomic_load_explicit(&self->hints->whole[token / 32], memory_order_relaxed) >>
               token % 32 &
           1;
}

// `same` is the token that is spelt as the word, or NO_TOKEN.
static bool merge_and_remember(const bpe_model *self, const vocabulary *tokens,
                               bpe_scratch *scratch, fragment word, tl_token same,
                               token_list *out) {
    word_cache *cache = take_cache(self->hints, scratch);
    const bool fits = word.size <= CACHED_BYTES;
    const word_key key = fits ? word_key_of(word.data, word.size) : (word_key){0};
    const cached_word *cached = fits ? word_cache_find(cache, &key) : NULL;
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
    if (count == 1 && same >= 0 && *made == same) {
        atomic_fetch_or_explicit(&self->hints->whole[same / 32], 1U << same % 32,
                                 memory_order_relaxed);
    } else if (fits) {
        word_cache_store(cache, &key, made, count);
    }
    return true;
}

// Neighbouring parts of a text, each of which merges alone. Their lookups wait for memory together.
typedef struct batch {
    const char *start;
    const char *limit;  // the end of the text
    size_t count;
    uint32_t ends[LOOKUP_BATCH];  // from `start`

    tl_token found[LOOKUP_BATCH];  // in the table of short words
    size_t miss_count;             // the parts that it lacks
    fragment misses[LOOKUP_BATCH];
    uint8_t places[LOOKUP_BATCH];
} batch;

// Moves `start` past the parts.
static void find_short_words(const bpe_model *self, batch *parts) {
    size_t count = 0;
    const char *part = parts->start;
    for (size_t i = 0; i < parts->count; i++) {
        const size_t size = (size_t)(parts->start + parts->ends[i] - part);
        const uint64_t key = short_word_key(part, size, (size_t)(parts->limit - part));
        parts->found[i] = short_word_find(self->hints->short_words, key);
        parts->misses[count] = (fragment){.data = part, .size = size};
        parts->places[count] = (uint8_t)i;
        count += parts->found[i] == NO_TOKEN;
        part += size;
    }
    parts->miss_count = count;
    parts->start = part;
}

static void append_found(token_list *out, const batch *parts, size_t first, size_t end) {
    memcpy(out->items + out->count, parts->found + first, (end - first) * sizeof *out->items);
    out->count += end - first;
}

static tl_status encode_batch(const bpe_model *self, const vocabulary *tokens, bpe_scratch *scratch,
                              batch *parts, token_list *out, tl_error *error) {
    const char *start = parts->start;
    find_short_words(self, parts);
    const size_t most = (size_t)(parts->start - start) + CACHED_TOKENS;
    if (!RESERVE(out->items, out->capacity, out->count + most)) {
        return FAIL_MEMORY(error);
    }
    tl_token same[LOOKUP_BATCH];
    const size_t miss_count = parts->miss_count;
    if (miss_count > 0) {
        vocabulary_find_batch(tokens, parts->misses, miss_count, same);
    }
    const bool all_whole = self->ignore_merges && tokens->byte_level;  // then parts are words
    size_t done = 0;
    for (size_t i = 0; i < miss_count; i++) {
        const fragment part = parts->misses[i];
        append_found(out, parts, done, parts->places[i]);
        done = parts->places[i] + 1U;
        if (same[i] != NO_TOKEN && (all_whole || is_known_whole(self, same[i]))) {
            out->items[out->count++] = same[i];
            const uint64_t key =
                short_word_key(part.data, part.size, (size_t)(parts->limit - part.data));
            short_word_store(self->hints->short_words, key, same[i]);
        } else if (!merge_and_remember(self, tokens, scratch, part, same[i], out)) {
            return FAIL_MEMORY(error);
        }
    }
    append_found(out, parts, done, parts->count);
    return TL_OK;
}

static void find_cuts(const bpe_model *self, const vocabulary *tokens, batch *parts) {
    const size_t size = (size_t)(parts->limit - parts->start);
    parts->count = 0;
    for (size_t at = 0; at < size && parts->count < LOOKUP_BATCH;) {
        at += tokens->byte_level ? size : cuts_first(&self->cuts, parts->start + at, size - at);
        parts->ends[parts->count++] = (uint32_t)at;
    }
}

tl_status bpe_encode_text(const bpe_model *self, const vocabulary *tokens, bpe_scratch *scratch,
                          const splitter *words, fragment text, token_list *out, tl_error *error) {
    batch parts;
    parts.limit = text.data + text.size;
    for (parts.start = text.data; parts.start < parts.limit;) {
        if (words) {
            const size_t size = (size_t)(parts.limit - parts.start);
            parts.count = splitter_ends(words, parts.start, size, parts.ends, LOOKUP_BATCH);
        } else {
            find_cuts(self, tokens, &parts);
        }
        TRY(encode_batch(self, tokens, scratch, &parts, out, error));
    }
    return TL_OK;
}

tl_status bpe_encode(const bpe_model *self, const vocabulary *tokens, bpe_scratch *scratch,
                     fragment word, token_list *out, tl_error *error) {
    if (self->ignore_merges && !tokens->byte_level) {
        const tl_token entire = vocabulary_find(tokens, word.data, word.size);
        if (entire != NO_TOKEN) {
            return token_list_push(out, entire, error);
        }
    }
    return bpe_encode_text(self, tokens, scratch, NULL, word, out, error);
}

// Small vocabularies, and short ways to drive a guide on them.
#ifndef GUIDE_HARNESS_H
#define GUIDE_HARNESS_H

#include <string.h>

#include "base/base64.h"
#include "base/random.h"
#include "base/sizes.h"
#include "support/testing.h"
#include "tokenloom/guide.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

// Every vocabulary here starts with its end token.
enum { END = 0, MOST_WORDS = 128 };

static const tl_token END_TOKENS[] = {END};
#define OPTIONS(...) \
    (&(tl_guide_options){sizeof(tl_guide_options), .end_tokens = END_TOKENS, 1, __VA_ARGS__})
#define DEFAULTS OPTIONS(TL_WHITESPACE_SPACED)

typedef struct ranks {
    buffer lines;
    int count;
} ranks;

static inline void add_rank(ranks *self, const char *bytes, size_t size) {
    buffer line = {0};
    assert_true(buffer_append_text(&line, "\n") && base64_append(&line, bytes, size) &&
                buffer_append_text(&line, " "));
    if (!self->lines.data || !strstr(self->lines.data, line.data)) {
        assert_true(buffer_printf(&self->lines, "%s%d", line.data, self->count++));
    }
    buffer_free(&line);
}

static inline tl_tokenizer *load_ranks(ranks *self) {
    tl_tokenizer *tokenizer = NULL;
    const tl_tokenizer_options options = {sizeof options, .pattern = "gpt2"};
    ASSERT_OK(tl_tokenizer_from_text(&tokenizer, self->lines.data + 1, self->lines.size - 1,
                                     &options, &error));
    buffer_free(&self->lines);
    return tokenizer;
}

// The end token, the words, and then each single byte up to `last_byte`.
static inline ranks ranks_of(const char *const *words, int last_byte) {
    ranks made = {0};
    add_rank(&made, "<end>", 5);
    for (; *words; words++) {
        add_rank(&made, *words, strlen(*words));
    }
    for (int byte = 0; byte <= last_byte; byte++) {
        add_rank(&made, &(char){(char)byte}, 1);
    }
    return made;
}

static inline tl_tokenizer *only_words(const char *const *words) {
    ranks made = ranks_of(words, -1);
    return load_ranks(&made);
}

static inline tl_tokenizer *words_and_bytes(const char *const *words) {
    ranks made = ranks_of(words, UINT8_MAX);
    return load_ranks(&made);
}

static inline tl_token token_of(const tl_tokenizer *tokenizer, const char *word) {
    for (tl_token token = 0;; token++) {
        size_t size = 0;
        const char *bytes = tl_tokenizer_token_bytes(tokenizer, token, &size);
        assert_non_null(bytes);
        if (size == strlen(word) && memcmp(bytes, word, size) == 0) {
            return token;
        }
    }
}

// The state keeps the guide, which is released here.
static inline tl_guide_state *start_and_release(tl_guide *guide, size_t max_tokens) {
    tl_guide_state *state = NULL;
    ASSERT_OK(tl_guide_start(&state, guide, max_tokens, &error));
    tl_guide_free(guide);
    return state;
}

static inline tl_guide *regex_guide(const tl_tokenizer *tokenizer, const char *pattern) {
    tl_guide *guide = NULL;
    ASSERT_OK(tl_guide_from_regex(&guide, tokenizer, pattern, strlen(pattern), DEFAULTS, &error));
    return guide;
}

// Single quotes in `schema` stand for double ones.
static inline void requote(buffer *out, const char *schema) {
    for (; *schema; schema++) {
        assert_true(buffer_append(out, *schema == '\'' ? "\"" : schema, 1));
    }
}

static inline tl_guide *schema_guide(const tl_tokenizer *tokenizer, const char *schema,
                                     const tl_guide_options *options) {
    buffer text = {0};
    requote(&text, schema);
    tl_guide *guide = NULL;
    ASSERT_OK(tl_guide_from_schema(&guide, tokenizer, text.data, text.size, options, &error));
    buffer_free(&text);
    return guide;
}

static inline void take(tl_guide_state *state, const tl_tokenizer *tokenizer,
                        const char *const *words) {
    for (; *words; words++) {
        ASSERT_OK(tl_guide_advance(state, token_of(tokenizer, *words), &error));
    }
}

// Asserts that the mask holds just these words.
static inline void assert_allowed(tl_guide_state *state, const tl_tokenizer *tokenizer,
                                  unsigned flags, const char *const *words) {
    uint32_t mask[MOST_WORDS] = {0};
    uint32_t expected[MOST_WORDS] = {0};
    ASSERT_OK(tl_guide_mask(mask, state, flags, &error));
    for (; *words; words++) {
        const tl_token token = token_of(tokenizer, *words);
        expected[token / 32] |= UINT32_C(1) << token % 32;
    }
    assert_memory_equal(mask, expected, sizeof mask);
}

#endif

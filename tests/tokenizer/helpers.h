// What the tokenizer's tests share.
#ifndef TOKENIZER_HELPERS_H
#define TOKENIZER_HELPERS_H

#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/sizes.h"
#include "support/testing.h"
#include "tokenloom/tokenizer.h"

#define TOKENIZERS FIXTURES "/tokenizers/"

// The model of the smallest useful tokenizer.json, with ' for ".
#define HI_MODEL "'model':{'type':'BPE','vocab':{'h':0,'i':1,'hi':2},'merges':['h i']}"

enum { ALL_SPECIAL = TL_ENCODE_ADD_SPECIAL | TL_ENCODE_PARSE_SPECIAL };

typedef struct ids {
    tl_token *items;
    size_t count;
} ids;

static inline tl_tokenizer *load(const char *path) {
    tl_tokenizer *tokenizer = NULL;
    ASSERT_OK(tl_tokenizer_load(&tokenizer, path, NULL, &error));
    return tokenizer;
}

// Writes a tokenizer.json in which each ' of `text` becomes ", and gives its path.
static inline const char *json_file(const char *text) {
    buffer json = {0};
    for (; *text; text++) {
        assert_true(buffer_append(&json, *text == '\'' ? "\"" : text, 1));
    }
    const char *path = scratch_file("tokenizer.json", json.data ? json.data : "", json.size);
    buffer_free(&json);
    return path;
}

static inline ids encode(const tl_tokenizer *tokenizer, const char *text, size_t size,
                         unsigned flags) {
    ids result = {0};
    ASSERT_OK(
        tl_tokenizer_encode(&result.items, &result.count, tokenizer, text, size, flags, &error));
    return result;
}

// `expected` is the ids, each followed by a space.
static inline void assert_ids(const tl_tokenizer *tokenizer, const char *text, unsigned flags,
                              const char *expected) {
    const ids got = encode(tokenizer, text, strlen(text), flags);
    buffer listed = {0};
    assert_true(buffer_append_text(&listed, ""));
    for (size_t i = 0; i < got.count; i++) {
        assert_true(buffer_printf(&listed, "%d ", got.items[i]));
    }
    assert_string_equal(listed.data, expected);
    buffer_free(&listed);
    tl_free(got.items);
}

// The streamed text, with `separator` after what each token gave.
static inline buffer decode(const tl_tokenizer *tokenizer, ids tokens, unsigned flags,
                            const char *separator) {
    tl_detokenizer *stream = NULL;
    ASSERT_OK(tl_detokenizer_new(&stream, tokenizer, flags, &error));
    buffer all = {0};
    const char *text = NULL;
    size_t size = 0;
    for (size_t i = 0; i < tokens.count; i++) {
        ASSERT_OK(tl_detokenizer_push(&text, &size, stream, tokens.items[i], &error));
        assert_true(buffer_append(&all, text, size) && buffer_append_text(&all, separator));
    }
    ASSERT_OK(tl_detokenizer_flush(&text, &size, stream, &error));
    assert_true(buffer_append(&all, text, size));
    tl_detokenizer_free(stream);
    return all;
}

#endif

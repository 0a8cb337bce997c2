// Ids, offsets and decoded text equal those that `tokenizers` and `sentencepiece` recorded.
#include <stdlib.h>

#include "base/file.h"
#include "base/json.h"
#include "tokenizer/helpers.h"

typedef struct reference {
    const char *tokenizer;
    const char *cases;
} reference;

static ids check_ids(const tl_tokenizer *tokenizer, const json_t *row, const char *key,
                     unsigned flags) {
    const json_t *text = json_object_get(row, "text");
    const json_t *expected = json_object_get(row, key);
    const ids got = encode(tokenizer, json_string_value(text), json_string_length(text), flags);
    bool same = got.count == json_array_size(expected);
    for (size_t i = 0; same && i < got.count; i++) {
        same = got.items[i] == json_integer_value(json_array_get(expected, i));
    }
    if (!same) {
        fail_msg("wrong %s for \"%s\"", key, json_string_value(text));
    }
    return got;
}

static void check_text(const tl_tokenizer *tokenizer, ids tokens, const json_t *expected,
                       unsigned flags) {
    buffer text = decode(tokenizer, tokens, flags, "");
    assert_string_equal(text.data, json_string_value(expected));
    assert_int_equal(text.size, json_string_length(expected));
    assert_memory_equal(text.data, json_string_value(expected), text.size);
    char *whole = NULL;
    size_t size = 0;
    ASSERT_OK(
        tl_tokenizer_decode(&whole, &size, tokenizer, tokens.items, tokens.count, flags, &error));
    assert_int_equal(size, text.size);
    assert_memory_equal(whole, text.data, size + 1);
    tl_free(whole);
    buffer_free(&text);
}

static void check_offsets(const tl_tokenizer *tokenizer, const json_t *row, ids expected) {
    const json_t *text = json_object_get(row, "text");
    ids got = {0};
    tl_span *offsets = NULL;
    ASSERT_OK(tl_tokenizer_encode_offsets(&got.items, &offsets, &got.count, tokenizer,
                                          json_string_value(text), json_string_length(text),
                                          ALL_SPECIAL, &error));
    assert_int_equal(got.count, expected.count);
    for (size_t i = 0; i < got.count; i++) {
        const json_t *pair = json_array_get(json_object_get(row, "offsets"), i);
        assert_int_equal(got.items[i], expected.items[i]);
        if ((json_int_t)offsets[i].start != json_integer_value(json_array_get(pair, 0)) ||
            (json_int_t)offsets[i].end != json_integer_value(json_array_get(pair, 1))) {
            fail_msg("token %zu of \"%s\" is not at %zu to %zu", i, json_string_value(text),
                     offsets[i].start, offsets[i].end);
        }
    }
    tl_free(got.items);
    tl_free(offsets);
}

static void check_row(const tl_tokenizer *tokenizer, const json_t *row, bool with_offsets) {
    const ids plain = check_ids(tokenizer, row, "plain", 0);
    if (json_object_get(row, "ids")) {
        const ids full = check_ids(tokenizer, row, "ids", ALL_SPECIAL);
        check_text(tokenizer, full, json_object_get(row, "decoded"), 0);
        check_text(tokenizer, full, json_object_get(row, "skipped"), TL_DECODE_SKIP_SPECIAL);
        if (with_offsets) {
            check_offsets(tokenizer, row, full);
        }
        tl_free(full.items);
    } else {
        check_text(tokenizer, plain, json_object_get(row, "plain_decoded"), 0);
    }
    tl_free(plain.items);
}

static void matches_reference(void **state) {
    const reference *files = *state;
    tl_tokenizer *tokenizer = load(files->tokenizer);
    const bool is_json =
        strcmp(strrchr(files->tokenizer, '.'), ".json") == 0;  // GGUF trims no offsets
    mapped_file cases;
    ASSERT_OK(file_map(&cases, files->cases, &error));
    const char *text = (const char *)cases.data;
    size_t rows = 0;
    for (size_t start = 0, end = 0; end < cases.size; end++) {
        if (text[end] == '\n') {
            json_t *row = NULL;
            ASSERT_OK(json_parse(&row, text + start, end - start, files->cases, &error));
            check_row(tokenizer, row, is_json);
            json_decref(row);
            start = end + 1;
            rows++;
        }
    }
    assert_true(rows > 20);
    file_unmap(&cases);
    tl_tokenizer_free(tokenizer);
}

#define REFERENCE(stem, format)                                                              \
    {                                                                                        \
        .name = stem "_" format "_matches_its_reference", .test_func = matches_reference,    \
        .initial_state = &(reference){TOKENIZERS stem "." format, TOKENIZERS stem ".cases"}, \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        REFERENCE("gpt2", "json"),
        REFERENCE("smollm", "json"),
        REFERENCE("llama3", "json"),
        REFERENCE("qwen2_nfc", "json"),
        REFERENCE("bloom", "json"),
        REFERENCE("splits", "json"),
        REFERENCE("llama2", "json"),
        REFERENCE("mistral", "json"),
        REFERENCE("metaspace", "json"),
        REFERENCE("gpt2", "gguf"),
        REFERENCE("smollm", "gguf"),
        REFERENCE("llama3", "gguf"),
        REFERENCE("qwen2", "gguf"),
        REFERENCE("bloom", "gguf"),
        REFERENCE("unnamed", "gguf"),
        REFERENCE("sentencepiece", "gguf"),
        REFERENCE("bert", "json"),
        REFERENCE("bert_cased", "json"),
        REFERENCE("t5", "json"),
        REFERENCE("xlm_roberta", "json"),
        REFERENCE("unigram_bytes", "json"),
        REFERENCE("roberta", "json"),
        REFERENCE("gemma", "json"),
        REFERENCE("bert", "gguf"),
        REFERENCE("gemma", "gguf"),
        REFERENCE("sentencepiece_unigram", "gguf"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The short cuts of BPE (whole words, the cache, cuts and windows) against the plain merge loop.
#include <pthread.h>
#include <stdlib.h>

#include "base/random.h"
#include "helpers.h"
#include "tokenizer/bpe_merge.h"
#include "tokenizer/pipeline.h"

enum { PIECES = 40, LONGEST_PIECE = 160, THREADS = 4 };

// Runs of a few of `parts`, of up to `longest_run` each.
static buffer random_word(uint64_t *stream, const char *const *parts, size_t part_count,
                          size_t size, size_t longest_run) {
    buffer word = {0};
    while (word.size < size) {
        const char *part = parts[random_next(stream) % part_count];
        for (size_t left = 1 + random_next(stream) % longest_run; left > 0; left--) {
            assert_true(buffer_append_text(&word, part));
        }
    }
    return word;
}

static void compare(const tl_tokenizer *tokenizer, bpe_scratch *scratch, const buffer *text) {
    const fragment word = {.data = text->data, .size = text->size};
    bpe_model model = tokenizer->model;
    model.ignore_merges = false;
    token_list got = {0};
    token_list expected = {0};
    assert_true(RESERVE(expected.items, expected.capacity, word.size));
    assert_true(bpe_merge_whole(&model, &tokenizer->tokens, scratch, word, &expected));
    ASSERT_OK(bpe_encode(&model, &tokenizer->tokens, scratch, word, &got, &error));
    assert_int_equal(got.count, expected.count);
    assert_memory_equal(got.items, expected.items, got.count * sizeof *got.items);
    free(got.items);
    free(expected.items);
}

static void compare_on_words(const tl_tokenizer *tokenizer, uint64_t *stream,
                             const char *const *parts, size_t part_count, size_t rounds) {
    static const size_t sizes[] = {2, 5, 12, 30, 129, 700};
    static const size_t runs[] = {1, 1, 3, 40, 600};
    bpe_scratch scratch = {0};
    for (size_t i = 0; i < rounds; i++) {
        buffer word = random_word(stream, parts, part_count, sizes[i % COUNT_OF(sizes)],
                                  runs[i % COUNT_OF(runs)]);
        compare(tokenizer, &scratch, &word);
        buffer_free(&word);
    }
    bpe_scratch_free(&scratch);
}

static bool is_among(char pieces[PIECES][LONGEST_PIECE], size_t count, const char *piece) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(pieces[i], piece) == 0) {
            return true;
        }
    }
    return false;
}

// Its merges come in an order that no training would give, so their effects reach far.
static tl_tokenizer *random_tokenizer(uint64_t *stream, const char *settings) {
    char pieces[PIECES][LONGEST_PIECE] = {"?", "a", "b", "é"};
    size_t parents[PIECES][2] = {0};
    buffer json = {0};
    assert_true(buffer_printf(&json, "{'model':{%s'vocab':{'?':0,'a':1,'b':2,'é':3", settings));
    for (size_t count = 4; count < PIECES;) {
        const size_t left = parents[count][0] = random_next(stream) % count;
        const size_t right = parents[count][1] = random_next(stream) % count;
        char joined[LONGEST_PIECE];
        if (snprintf(joined, sizeof joined, "%s%s", pieces[left], pieces[right]) < LONGEST_PIECE &&
            !is_among(pieces, count, joined)) {
            memcpy(pieces[count], joined, sizeof joined);
            assert_true(buffer_printf(&json, ",'%s':%zu", joined, count++));
        }
    }
    assert_true(buffer_append_text(&json, "},'merges':["));
    for (size_t i = 0; i < PIECES; i++) {
        const size_t *pair = parents[4 + random_next(stream) % (PIECES - 4)];
        assert_true(buffer_printf(&json, "'%s %s'%s", pieces[pair[0]], pieces[pair[1]],
                                  i + 1 < PIECES ? "," : "]}}"));
    }
    tl_tokenizer *tokenizer = load(json_file(json.data));
    buffer_free(&json);
    return tokenizer;
}

TEST(short_cuts_change_no_token_with_any_merges) {
    static const char *const settings[] = {"", "'unk_token':'?',",
                                           "'unk_token':'?','fuse_unk':true,"};
    static const char *const parts[] = {"a", "b", "ab", "é", "x", "☃", "\xC3"};
    uint64_t stream = random_start(2);
    for (size_t i = 0; i < 120; i++) {
        tl_tokenizer *tokenizer = random_tokenizer(&stream, settings[i % COUNT_OF(settings)]);
        compare_on_words(tokenizer, &stream, parts, 1 + i % COUNT_OF(parts), 120);
        tl_tokenizer_free(tokenizer);
    }
}

static const char *const prose[] = {"▁", "a",  "the", "▁loom", "e",   " ",
                                    "1", "\n", "织",  "☃",     "\x96"};

TEST(short_cuts_change_no_token_with_trained_vocabularies) {
    static const char *const paths[] = {TOKENIZERS "gpt2.json", TOKENIZERS "llama2.json",
                                        TOKENIZERS "smollm.gguf", TOKENIZERS "sentencepiece.gguf"};
    uint64_t stream = random_start(3);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        tl_tokenizer *tokenizer = load(paths[i]);
        compare_on_words(tokenizer, &stream, prose, COUNT_OF(prose), 1500);
        tl_tokenizer_free(tokenizer);
    }
}

typedef struct task {
    const tl_tokenizer *tokenizer;
    const buffer *text;
    ids result;
} task;

static void *run_task(void *argument) {
    task *self = argument;
    tl_tokenizer_encode(&self->result.items, &self->result.count, self->tokenizer, self->text->data,
                        self->text->size, 0, NULL);
    return NULL;
}

TEST(threads_that_share_a_fresh_tokenizer_get_the_same_ids) {
    uint64_t stream = random_start(4);
    buffer text = random_word(&stream, prose, COUNT_OF(prose), 100000, 2);
    tl_tokenizer *tokenizer = load(TOKENIZERS "llama2.json");
    task tasks[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        tasks[i] = (task){.tokenizer = tokenizer, .text = &text};
        assert_int_equal(pthread_create(&threads[i], NULL, run_task, &tasks[i]), 0);
    }
    const ids expected = encode(tokenizer, text.data, text.size, 0);
    for (size_t i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_int_equal(tasks[i].result.count, expected.count);
        assert_memory_equal(tasks[i].result.items, expected.items,
                            expected.count * sizeof(tl_token));
        tl_free(tasks[i].result.items);
    }
    tl_free(expected.items);
    tl_tokenizer_free(tokenizer);
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_cuts_change_no_token_with_any_merges),
        cmocka_unit_test(short_cuts_change_no_token_with_trained_vocabularies),
        cmocka_unit_test(threads_that_share_a_fresh_tokenizer_get_the_same_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

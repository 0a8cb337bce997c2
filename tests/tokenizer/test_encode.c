// Encoding: the order of merges, special tokens, broken UTF-8, huge words and threads.
#include <stdlib.h>

#include "base/pool.h"
#include "tokenizer/helpers.h"

static void assert_json_ids(const char *json, const char *text, const char *expected) {
    tl_tokenizer *tokenizer = load(json_file(json));
    assert_ids(tokenizer, text, ALL_SPECIAL, expected);
    tl_tokenizer_free(tokenizer);
}

TEST(a_listed_pair_merges) {
    assert_json_ids("{" HI_MODEL "}", "hi", "2 ");
    tl_tokenizer *tokenizer = load(TOKENIZERS "tiny-hi.gguf");
    assert_ids(tokenizer, "hi", ALL_SPECIAL, "2 ");
    tl_tokenizer_free(tokenizer);
}

TEST(the_earliest_merge_wins_and_then_the_leftmost) {
    const char *json =
        "{'model':{'vocab':{'a':0,'b':1,'aa':2,'ab':3},'merges':[['a','b'],['a','a']]}}";
    assert_json_ids(json, "aab", "0 3 ");
    assert_json_ids(json, "aaa", "2 0 ");
}

TEST(a_merge_given_as_a_pair_may_hold_spaces) {
    assert_json_ids(
        "{'model':{'vocab':{'a':0,' ':1,'a ':2,'a  ':3},"
        "'merges':[['a',' '],['a ',' ']]}}",
        "a  a ", "3 2 ");
}

TEST(an_unknown_symbol_is_skipped_unless_there_is_an_unknown_token) {
    assert_json_ids("{" HI_MODEL "}", "xhixx", "2 ");
    assert_json_ids("{'model':{'vocab':{'h':0,'?':1},'merges':[],'unk_token':'?'}}", "xhxx",
                    "1 0 1 1 ");
}

TEST(ignore_merges_keeps_a_word_that_is_a_token) {
    assert_json_ids("{'model':{'vocab':{'h':0,'i':1,'hi':2},'merges':[],'ignore_merges':true}}",
                    "hi", "2 ");
    assert_json_ids("{'model':{'vocab':{'h':0,'i':1,'hi':2},'merges':[]}}", "hi", "0 1 ");
}

TEST(a_text_that_spells_bos_gets_exactly_one_without_add_special) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "llama2.json");
    assert_ids(tokenizer, "<s>", TL_ENCODE_PARSE_SPECIAL, "1 ");
    assert_ids(tokenizer, "", TL_ENCODE_ADD_SPECIAL, "1 ");
    tl_tokenizer_free(tokenizer);
}

TEST(the_spelling_of_a_special_token_stays_text_unless_parsed) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "tiny-switches.gguf");
    assert_ids(tokenizer, "<s>", 0, "12 11 ");
    assert_ids(tokenizer, "<s>", TL_ENCODE_PARSE_SPECIAL, "1 ");
    assert_ids(tokenizer, "<|end|>", 0, "9 0 11 ");
    assert_ids(tokenizer, "<|end|>", TL_ENCODE_PARSE_SPECIAL, "7 ");
    tl_tokenizer_free(tokenizer);
}

TEST(gguf_switches_override_the_defaults) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "tiny-switches.gguf");
    assert_ids(tokenizer, "hi h", TL_ENCODE_ADD_SPECIAL, "5 6 3 2 ");
    tl_tokenizer_free(tokenizer);
    tokenizer = load(TOKENIZERS "sentencepiece.gguf");
    assert_ids(tokenizer, "", TL_ENCODE_ADD_SPECIAL, "1 ");
    tl_tokenizer_free(tokenizer);
}

// Gives the number of tokens.
static size_t assert_round_trip(const tl_tokenizer *tokenizer, const char *text, size_t size,
                                const char *prefix) {
    const ids tokens = encode(tokenizer, text, size, 0);
    buffer joined = {0};
    for (size_t i = 0; i < tokens.count; i++) {
        size_t count = 0;
        const char *bytes = tl_tokenizer_token_bytes(tokenizer, tokens.items[i], &count);
        assert_true(buffer_append(&joined, bytes, count));
    }
    assert_int_equal(joined.size, strlen(prefix) + size);
    assert_memory_equal(joined.data + strlen(prefix), text, size);
    buffer_free(&joined);
    tl_free(tokens.items);
    return tokens.count;
}

static const struct {
    const char *path;
    const char *prefix;
} lossless[] = {
    {TOKENIZERS "gpt2.json", ""},    {TOKENIZERS "llama3.json", ""},
    {TOKENIZERS "unnamed.gguf", ""}, {TOKENIZERS "qwen2.gguf", ""},
    {TOKENIZERS "llama2.json", " "}, {TOKENIZERS "sentencepiece.gguf", " "},
};

TEST(any_bytes_round_trip) {
    char text[3000];
    uint32_t seed = 1;
    for (size_t i = 0; i < sizeof text; i++) {
        seed = seed * 1664525 + 1013904223;
        text[i] = (char)(i < 256 ? i : seed >> 24);
    }
    for (size_t i = 0; i < COUNT_OF(lossless); i++) {
        tl_tokenizer *tokenizer = load(lossless[i].path);
        for (size_t size = 1; size <= sizeof text; size += 97) {
            assert_round_trip(tokenizer, text, size, lossless[i].prefix);
        }
        tl_tokenizer_free(tokenizer);
    }
}

TEST(normalizing_keeps_broken_utf8) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "qwen2_nfc.json");
    const char *text = "e\xFF\xCC\x81 \xE2\x82 \xED\xA0\x80\xC3";
    assert_round_trip(tokenizer, text, strlen(text), "");
    tl_tokenizer_free(tokenizer);
}

static void append_copies(buffer *text, const char *unit, size_t copies) {
    for (size_t i = 0; i < copies; i++) {
        assert_true(buffer_append_text(text, unit));
    }
}

static void assert_decodes_to(const char *path, buffer text, buffer expected) {
    tl_tokenizer *tokenizer = load(path);
    const ids tokens = encode(tokenizer, text.data, text.size, 0);
    buffer decoded = decode(tokenizer, tokens, 0, "");
    assert_int_equal(decoded.size, expected.size);
    assert_true(memcmp(decoded.data, expected.data, expected.size) == 0);
    buffer_free(&decoded);
    tl_free(tokens.items);
    tl_tokenizer_free(tokenizer);
}

TEST(long_runs_come_back_whole) {
    const char *paths[] = {TOKENIZERS "qwen2_nfc.json", TOKENIZERS "sentencepiece.gguf",
                           TOKENIZERS "unigram_bytes.json"};
    const char *units[] = {"a", " ", "1"};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        buffer text = {0};
        append_copies(&text, "q", 1);
        append_copies(&text, units[i], 200000);
        append_copies(&text, "q", 1);
        for (size_t j = 0; j < COUNT_OF(paths); j++) {
            assert_decodes_to(paths[j], text, text);
        }
        buffer_free(&text);
    }
}

// A dot below (class 220) sorts before a dot above (230). Swapping neighbours would take 10^11
// steps.
TEST(a_million_combining_marks_are_put_in_order) {
    enum { PAIRS = 500000 };
    buffer text = {0};
    buffer sorted = {0};
    append_copies(&text, "\xCC\x87\xCC\xA3", PAIRS);
    append_copies(&sorted, "\xCC\xA3", PAIRS);
    append_copies(&sorted, "\xCC\x87", PAIRS);
    assert_decodes_to(TOKENIZERS "qwen2_nfc.json", text, sorted);
    buffer_free(&text);
    buffer_free(&sorted);
}

TEST(a_huge_word_merges_all_the_way) {
    enum { SIZE = 200000 };
    static char text[SIZE];
    memset(text, 'a', SIZE);
    tl_tokenizer *tokenizer =
        load(json_file("{'decoder':{'type':'Fuse'},'model':{'vocab':{'a':0,'aa':1,'aaaa':2},"
                       "'merges':['a a','aa aa']}}"));
    assert_int_equal(assert_round_trip(tokenizer, text, SIZE, ""), SIZE / 4);
    tl_tokenizer_free(tokenizer);
}

TEST(a_pattern_that_backtracks_without_end_is_stopped) {
    tl_tokenizer *tokenizer =
        load(json_file("{'pre_tokenizer':{'type':'Split','behavior':'Isolated',"
                       "'pattern':{'Regex':'(h|hh)+(?=[0-9])'}}," HI_MODEL "}"));
    char text[80];
    memset(text, 'h', sizeof text);
    ids got;
    ASSERT_FAILS(
        tl_tokenizer_encode(&got.items, &got.count, tokenizer, text, sizeof text, 0, &error),
        TL_ERR_LIMIT, "pattern cannot split this text");
    tl_tokenizer_free(tokenizer);
}

TEST(unknown_flags_and_oversized_texts_are_refused) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "tiny-hi.gguf");
    ids got;
    ASSERT_FAILS(tl_tokenizer_encode(&got.items, &got.count, tokenizer, "h", 1, 4, &error),
                 TL_ERR_ARGUMENT, "flags");
    ASSERT_FAILS(tl_tokenizer_encode(&got.items, &got.count, tokenizer, "h", SIZE_MAX, 0, &error),
                 TL_ERR_LIMIT, "1 GiB");
    tl_tokenizer_free(tokenizer);
}

enum { TASKS = 400 };
static const char shared_text[] = "The weaver's me\xCC\x81tier <s> wove 1200345 metres.\n";

typedef struct shared_work {
    const tl_tokenizer *tokenizer;
    ids results[TASKS];
} shared_work;

static void encode_task(void *context, int task, int thread) {
    (void)thread;
    shared_work *work = context;
    tl_tokenizer_encode(&work->results[task].items, &work->results[task].count, work->tokenizer,
                        shared_text, sizeof shared_text - 1, ALL_SPECIAL, NULL);
}

TEST(threads_may_share_a_tokenizer) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "qwen2_nfc.json");
    const ids alone = encode(tokenizer, shared_text, sizeof shared_text - 1, ALL_SPECIAL);
    shared_work work = {.tokenizer = tokenizer};
    pool *threads = NULL;
    ASSERT_OK(pool_new(&threads, 4, &error));
    pool_run(threads, encode_task, &work, TASKS);
    pool_free(threads);
    for (size_t i = 0; i < TASKS; i++) {
        assert_int_equal(work.results[i].count, alone.count);
        assert_memory_equal(work.results[i].items, alone.items, alone.count * sizeof(tl_token));
        tl_free(work.results[i].items);
    }
    tl_free(alone.items);
    tl_tokenizer_free(tokenizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listed_pair_merges),
        cmocka_unit_test(the_earliest_merge_wins_and_then_the_leftmost),
        cmocka_unit_test(a_merge_given_as_a_pair_may_hold_spaces),
        cmocka_unit_test(an_unknown_symbol_is_skipped_unless_there_is_an_unknown_token),
        cmocka_unit_test(ignore_merges_keeps_a_word_that_is_a_token),
        cmocka_unit_test(a_text_that_spells_bos_gets_exactly_one_without_add_special),
        cmocka_unit_test(the_spelling_of_a_special_token_stays_text_unless_parsed),
        cmocka_unit_test(gguf_switches_override_the_defaults),
        cmocka_unit_test(any_bytes_round_trip),
        cmocka_unit_test(normalizing_keeps_broken_utf8),
        cmocka_unit_test(long_runs_come_back_whole),
        cmocka_unit_test(a_million_combining_marks_are_put_in_order),
        cmocka_unit_test(a_huge_word_merges_all_the_way),
        cmocka_unit_test(a_pattern_that_backtracks_without_end_is_stopped),
        cmocka_unit_test(unknown_flags_and_oversized_texts_are_refused),
        cmocka_unit_test(threads_may_share_a_tokenizer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

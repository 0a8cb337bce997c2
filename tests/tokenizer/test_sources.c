// Rank files, vocab.json with merges.txt, loading from memory, and the end token.
#include "tokenizer/helpers.h"

// a, b, ab, a space and 1.
#define RANKS "YQ== 0\nYg== 1\nYWI= 2\nIA== 3\nMQ== 4\n"
#define VOCAB "{\"h\":0,\"i\":1,\"hi\":2,\"\xC4\xA0\":3,\"<|endoftext|>\":4,\"<s>\":5,\"</s>\":6}"
#define WITH_PATTERN(regex) \
    (&(tl_tokenizer_options){.size = sizeof(tl_tokenizer_options), .pattern = (regex)})

static const char *write_text(const char *name, const char *text) {
    return scratch_file(name, text, strlen(text));
}

static tl_tokenizer *from_text(const char *text, const tl_tokenizer_options *options) {
    tl_tokenizer *tokenizer = NULL;
    ASSERT_OK(tl_tokenizer_from_text(&tokenizer, text, strlen(text), options, &error));
    return tokenizer;
}

static void assert_once(tl_tokenizer *tokenizer, const char *text, const char *expected) {
    assert_ids(tokenizer, text, ALL_SPECIAL, expected);
    tl_tokenizer_free(tokenizer);
}

static void assert_end_token(tl_tokenizer *tokenizer, tl_token expected) {
    assert_int_equal(tl_tokenizer_end_token(tokenizer), expected);
    tl_tokenizer_free(tokenizer);
}

static void assert_refused(const char *path, const char *regex, tl_status status,
                           const char *words) {
    tl_tokenizer *tokenizer = NULL;
    ASSERT_FAILS(tl_tokenizer_load(&tokenizer, path, WITH_PATTERN(regex), &error), status, words);
    assert_null(tokenizer);
}

TEST(a_rank_is_an_id_and_a_priority) {
    tl_tokenizer *tokenizer = from_text(RANKS, WITH_PATTERN("gpt2"));
    size_t size = 0;
    assert_memory_equal(tl_tokenizer_token_bytes(tokenizer, 2, &size), "ab", 2);
    assert_int_equal(size, 2);
    assert_once(tokenizer, "aba b", "2 0 3 1 ");
    assert_once(from_text(RANKS "YmE= 5\n", WITH_PATTERN("gpt2")), "aba", "2 0 ");
    assert_once(from_text("YQ== 0\nYg== 1\nYmE= 2\nYWI= 3", WITH_PATTERN("gpt2")), "aba", "0 2 ");
}

TEST(a_rank_file_is_read_as_people_save_it_under_any_name) {
    const char *path = write_text("ranks", "\xEF\xBB\xBFYWI=\t2 \r\n\r\nYQ== 0\r\nYg==  1");
    tl_tokenizer *tokenizer = NULL;
    ASSERT_OK(tl_tokenizer_load(&tokenizer, path, WITH_PATTERN("o200k"), &error));
    assert_once(tokenizer, "bab", "1 2 ");
}

TEST(a_pattern_has_the_meaning_that_tiktoken_gives_it) {
    assert_once(from_text(RANKS, WITH_PATTERN("[ab]{1,3}+")), "ababab", "2 0 1 2 ");
    assert_once(from_text(RANKS "Cg== 5", WITH_PATTERN("ab$|[^$]")), "ab\nab", "0 1 5 2 ");
    assert_once(from_text(RANKS "Cg== 5", WITH_PATTERN("^ab|[^$]")), "ab\nab", "2 5 0 1 ");
}

TEST(a_bad_rank_file_names_the_line) {
    static const char *const rows[][2] = {
        {"YQ== 0\n\nYg==\n", "line 3: expected a token in base64"},
        {"YQ== 0\nY*== 1\n", "line 2: expected a token in base64"},
        {"YQ= 0\n", "line 1: expected"},
        {"YQ== -1\n", "line 1: expected"},
        {"YQ== 0\nYg== 0\n", "line 2: two tokens have the id 0"},
        {"", "it is empty"},
        {"\n", "the vocabulary is empty"},
        {"\x1F\x8B", "gzip"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_refused(write_text("a.tiktoken", rows[i][0]), "gpt2", TL_ERR_FORMAT, rows[i][1]);
    }
    assert_refused(write_text("a.tiktoken", "YQ== 2097151"), "gpt2", TL_ERR_LIMIT, "line 1");
}

TEST(a_pattern_is_needed_where_the_file_has_none_and_refused_elsewhere) {
    const char *ranks = write_text("a.tiktoken", RANKS);
    assert_refused(ranks, NULL, TL_ERR_ARGUMENT, "give its pattern");
    assert_refused(ranks, "cl100", TL_ERR_ARGUMENT, "pattern: \"cl100\" is not");
    assert_refused(ranks, "(a+", TL_ERR_UNSUPPORTED, "does not compile");
    assert_refused(TOKENIZERS "gpt2.json", "gpt2", TL_ERR_ARGUMENT, "pattern applies only");
    assert_refused(TOKENIZERS "gpt2.gguf", "gpt2", TL_ERR_ARGUMENT, "pattern applies only");
    tl_tokenizer *tokenizer = NULL;
    ASSERT_FAILS(tl_tokenizer_load(&tokenizer, ranks, &(tl_tokenizer_options){0}, &error),
                 TL_ERR_ARGUMENT, "size");
}

TEST(a_tokenizer_json_loads_from_memory) {
    assert_once(from_text("{\"model\":{\"vocab\":" VOCAB ",\"merges\":[\"h i\"]}}", NULL), "hih",
                "2 0 ");
    tl_tokenizer *tokenizer = NULL;
    ASSERT_FAILS(tl_tokenizer_from_text(&tokenizer, "{", 1, NULL, &error), TL_ERR_FORMAT, "line 1");
    ASSERT_FAILS(tl_tokenizer_from_text(&tokenizer, NULL, 0, NULL, &error), TL_ERR_FORMAT, "empty");
}

static const char *pair_folder(const char *settings) {
    write_text("pair/vocab.json", VOCAB);
    write_text("pair/merges.txt", "\xEF\xBB\xBF#version: 0.2\r\nh i\r\n\r\n");
    write_text("pair/tokenizer_config.json", settings);
    return scratch_path("pair");
}

TEST(vocab_json_and_merges_txt_follow_the_folder_s_settings) {
    assert_once(load(pair_folder("{}")), "hi ih<|endoftext|>", "2 3 1 0 4 ");
    assert_once(load(pair_folder("{\"add_prefix_space\":true,\"add_bos_token\":true}")), "hi",
                "4 3 2 ");
    assert_once(load(pair_folder("{\"tokenizer_class\":\"RobertaTokenizerFast\"}")), "hi",
                "5 2 6 ");
    const char *added = "{\"added_tokens_decoder\":{\"9\":{\"content\":\"<x>\",\"rstrip\":true}}}";
    assert_once(load(pair_folder(added)), "<x> hi", "9 2 ");
    write_text("pair/added_tokens.json", "{\"<y>\":8}");
    assert_once(load(pair_folder("{}")), "h<y>", "0 8 ");
}

TEST(a_bad_pair_of_files_is_refused_by_name) {
    const char *folder = pair_folder("{\"tokenizer_class\":\"CLIPTokenizer\"}");
    assert_refused(folder, NULL, TL_ERR_UNSUPPORTED, "\"CLIPTokenizer\"");
    write_text("pair/merges.txt", "h i\nhi\n");
    assert_refused(folder, "gpt2", TL_ERR_FORMAT, "merges.txt: line 2");
    write_text("pair/merges.txt", "h x\n");
    assert_refused(folder, "gpt2", TL_ERR_FORMAT, "the vocabulary lacks");
    write_text("pair/merges.txt", "");
    assert_refused(folder, "gpt2", TL_ERR_FORMAT, "merges.txt: it is empty");
}

TEST(a_file_mistaken_for_a_vocabulary_says_what_to_give) {
    assert_refused(write_text("old/tokenizer.model", "\n\x0E\n\x05<unk>"), NULL, TL_ERR_UNSUPPORTED,
                   "SentencePiece's own format");
    assert_refused(scratch_path("old"), NULL, TL_ERR_IO, "old: no vocabulary: expected");
    assert_refused(write_text("merges.txt", "h i\n"), NULL, TL_ERR_UNSUPPORTED, "or a folder");
    assert_refused(write_text("vocab.json", VOCAB), NULL, TL_ERR_FORMAT, "give its folder");
    assert_refused(write_text("a.safetensors", "h"), NULL, TL_ERR_UNSUPPORTED, "model's folder");
}

TEST(the_end_token_is_the_one_named_or_else_a_well_known_one) {
    assert_end_token(load(pair_folder("{\"eos_token\":{\"content\":\"</s>\"}}")), 6);
    assert_end_token(load(pair_folder("{}")), 4);
    assert_end_token(load(TOKENIZERS "sentencepiece.gguf"), 2);
    assert_end_token(from_text(RANKS, WITH_PATTERN("gpt2")), -1);
    assert_end_token(load(json_file("{'added_tokens':[{'id':3,'content':'</s>'}]," HI_MODEL "}")),
                     -1);
}

TEST(special_tokens_map_names_the_end_token_only_beside_an_old_config) {
    static const char *const rows[] = {"{\"eos_token\":\"<s>\"}",
                                       "{\"eos_token\":\"<s>\",\"added_tokens_decoder\":{}}"};
    for (size_t i = 0; i < 2; i++) {
        write_text("pair/special_tokens_map.json", "{\"eos_token\":\"</s>\"}");
        assert_end_token(load(pair_folder(rows[i])), i == 0 ? 6 : 5);
    }
    write_text("pair/special_tokens_map.json", "{}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rank_is_an_id_and_a_priority),
        cmocka_unit_test(a_rank_file_is_read_as_people_save_it_under_any_name),
        cmocka_unit_test(a_pattern_has_the_meaning_that_tiktoken_gives_it),
        cmocka_unit_test(a_bad_rank_file_names_the_line),
        cmocka_unit_test(a_pattern_is_needed_where_the_file_has_none_and_refused_elsewhere),
        cmocka_unit_test(a_tokenizer_json_loads_from_memory),
        cmocka_unit_test(vocab_json_and_merges_txt_follow_the_folder_s_settings),
        cmocka_unit_test(a_bad_pair_of_files_is_refused_by_name),
        cmocka_unit_test(a_file_mistaken_for_a_vocabulary_says_what_to_give),
        cmocka_unit_test(the_end_token_is_the_one_named_or_else_a_well_known_one),
        cmocka_unit_test(special_tokens_map_names_the_end_token_only_beside_an_old_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

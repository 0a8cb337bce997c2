// Unigram and WordPiece on vocabularies small enough to work by hand.
#include "tokenizer/encode.h"
#include "tokenizer/helpers.h"

#define MARK "\xE2\x96\x81"
#define METASPACE(fields) "{'type':'Metaspace','replacement':'" MARK "'" fields "}"
#define UNIGRAM_WITH(fields, pieces)                               \
    "{'pre_tokenizer':" METASPACE(fields) ",'decoder':" METASPACE( \
        fields) ",'model':{'type':'Unigram','vocab':[" pieces "]}}"
#define UNIGRAM(pieces) UNIGRAM_WITH("", pieces)
#define WORDPIECE(pieces)                                                         \
    "{'pre_tokenizer':{'type':'WhitespaceSplit'},'decoder':{'type':'WordPiece'}," \
    "'model':{'type':'WordPiece','vocab':{" pieces "}}}"
#define HELLO "['<unk>',-20],['" MARK "hello',-1],['" MARK "world',-1],['" MARK "',-5]"
#define PLAYING "'[UNK]':0,'play':1,'##ing':2,'@ing':3,'?':4"

static void assert_encodes(const char *json, const char *text, const char *expected) {
    tl_tokenizer *tokenizer = load(json_file(json));
    assert_ids(tokenizer, text, 0, expected);
    tl_tokenizer_free(tokenizer);
}

static void assert_decodes(const tl_tokenizer *tokenizer, ids tokens, unsigned flags,
                           const char *expected) {
    buffer text = decode(tokenizer, tokens, flags, "|");
    assert_string_equal(text.data, expected);
    buffer_free(&text);
}

static void assert_refused(const char *json, tl_tokenizer_options options, tl_status status,
                           const char *words) {
    tl_tokenizer *tokenizer = NULL;
    options.size = sizeof options;
    ASSERT_FAILS(tl_tokenizer_load(&tokenizer, json_file(json), &options, &error), status, words);
}

TEST(unigram_takes_the_cut_with_the_highest_sum) {
    assert_encodes(UNIGRAM(HELLO), "hello world", "1 2 ");
    assert_encodes(UNIGRAM("['<unk>',0],['" MARK "',-3],['h',-4],['i',-4],['" MARK "hi',-5]"), "hi",
                   "4 ");
    assert_encodes(UNIGRAM("['<unk>',0],['" MARK "',-1],['h',-1],['i',-1],['" MARK "hi',-5]"), "hi",
                   "1 2 3 ");
}

TEST(an_uncovered_character_is_unk_or_else_token_zero) {
    assert_encodes(UNIGRAM("['" MARK "',-1],['<unk>',0]"), "xy z", "0 1 0 1 ");
    assert_encodes(UNIGRAM("['a',-1],['" MARK "',-1]"), "x", "1 0 ");
}

// With the lowest score at -4, an unknown "a" costs 14, and "ab" and "c" together cost 8.
TEST(an_unknown_character_costs_ten_more_than_the_worst_piece) {
    assert_encodes(UNIGRAM("['<unk>',0],['" MARK "',0],['ab',-4],['c',-4],['bc',5.5]"), "abc",
                   "1 2 3 ");
    assert_encodes(UNIGRAM("['<unk>',0],['" MARK "',0],['ab',-4],['c',-4],['bc',6.5]"), "abc",
                   "1 0 4 ");
}

#define RUN_OF_G(one, two) \
    "{'model':{'type':'Unigram','vocab':[['<unk>',0],['g'," one "],['gg'," two "]]}}"

// The first ids are those of `tokenizers` 0.21, whose sums differ in their last bit.
TEST(the_same_pieces_come_in_the_order_that_tokenizers_gives) {
    assert_encodes(RUN_OF_G("-7.5127339363098145", "-9.112908363342285"), "ggggggg", "2 2 1 2 ");
    assert_encodes(RUN_OF_G("-7.5", "-9.125"), "ggggggg", "1 2 2 2 ");
}

TEST(the_leading_mark_can_be_turned_off) {
    assert_encodes(UNIGRAM_WITH(",'prepend_scheme':'never'", HELLO), "hello world", "0 2 ");
}

TEST(wordpiece_takes_the_longest_piece_and_gives_up_on_a_whole_word) {
    assert_encodes(WORDPIECE(PLAYING), "playing", "1 2 ");
    assert_encodes(WORDPIECE(PLAYING), "play playingx ing", "1 0 0 ");
    assert_encodes(WORDPIECE("'a':0,'ab':1,'##b':2,'##c':3,'[UNK]':4"), "abc x", "1 3 4 ");
    assert_encodes(WORDPIECE("'a':0,'b':1"), "b x", "1 0 ");
}

TEST(options_override_the_settings_of_wordpiece) {
    const tl_tokenizer_options options = {.size = sizeof options,
                                          .unk_token = "?",
                                          .continuing_subword_prefix = "@",
                                          .max_input_chars_per_word = 7};
    tl_tokenizer *tokenizer = NULL;
    ASSERT_OK(tl_tokenizer_load(&tokenizer, json_file(WORDPIECE(PLAYING)), &options, &error));
    assert_ids(tokenizer, "playing x playinging", 0, "1 3 4 4 ");
    assert_decodes(tokenizer, (ids){(tl_token[]){1, 3, 2}, 3}, 0, "play|ing| ##ing|");
    tl_tokenizer_free(tokenizer);
}

TEST(an_option_that_cannot_apply_is_refused) {
    const tl_tokenizer_options unknown = {.unk_token = "x"};
    assert_refused("{" HI_MODEL "}", unknown, TL_ERR_ARGUMENT, "unk_token applies only");
    assert_refused(UNIGRAM(HELLO), unknown, TL_ERR_ARGUMENT, "unk_token is \"x\"");
    assert_refused(UNIGRAM(HELLO), (tl_tokenizer_options){.continuing_subword_prefix = "@"},
                   TL_ERR_ARGUMENT, "continuing_subword_prefix applies only");
    assert_refused(UNIGRAM(HELLO), (tl_tokenizer_options){.max_input_chars_per_word = 1},
                   TL_ERR_ARGUMENT, "max_input_chars_per_word applies only");
}

TEST(a_bad_vocabulary_is_refused) {
    static const char *const rows[][2] = {
        {UNIGRAM("['a',0],['a',-1]"), "tokens 0 and 1 are both the piece \"a\""},
        {UNIGRAM(""), "the vocabulary is empty"},
        {UNIGRAM("['a']"), "vocab[0] must be a piece and its score"},
        {WORDPIECE(""), "the vocabulary is empty"},
        {"{'model':{'type':'Unigram','vocab':{'a':0}}}", "\"vocab\" must be a list"},
        {"{'model':{'type':'Unigram','unk_id':1,'vocab':[['a',0]]}}", "\"unk_id\" is 1"},
        {"{'normalizer':{'type':'Precompiled','precompiled_charsmap':'?'}," HI_MODEL "}",
         "is not base64"},
        {"{'normalizer':{'type':'Precompiled','precompiled_charsmap':'/////w=='}," HI_MODEL "}",
         "character map is damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_refused(rows[i][0], (tl_tokenizer_options){0}, TL_ERR_FORMAT, rows[i][1]);
    }
}

TEST(a_token_gives_its_bytes_except_at_the_start_of_a_text) {
    const ids tokens = {(tl_token[]){1, 2, 1}, 3};
    size_t size = 0;
    tl_tokenizer *tokenizer = load(json_file(WORDPIECE(PLAYING)));
    assert_memory_equal(tl_tokenizer_token_bytes(tokenizer, 1, &size), " play", 5);
    assert_int_equal(size, 5);
    assert_decodes(tokenizer, tokens, 0, "play|ing| play|");
    assert_decodes(tokenizer, tokens, TL_DECODE_CONTINUATION, " play|ing| play|");
    tl_tokenizer_free(tokenizer);
    tokenizer = load(json_file(UNIGRAM(HELLO)));
    assert_memory_equal(tl_tokenizer_token_bytes(tokenizer, 2, &size), " world", 6);
    assert_int_equal(size, 6);
    assert_decodes(tokenizer, tokens, 0, "hello| world| hello|");
    tl_tokenizer_free(tokenizer);
}

#define SPECIAL_HI "{'added_tokens':[{'id':2,'content':'hi','special':true}],"

TEST(no_model_makes_a_special_token_of_protected_text) {
    static const char *const files[] = {
        SPECIAL_HI HI_MODEL "}",
        SPECIAL_HI "'model':{'type':'Unigram','vocab':[['h',-9],['i',-9],['hi',0]]}}",
        SPECIAL_HI
        "'model':{'type':'WordPiece','continuing_subword_prefix':'','vocab':{'h':0,'i':1,'hi':2}}}",
    };
    const encode_request request = {.text = "hihi",
                                    .size = 4,
                                    .flags = ALL_SPECIAL,
                                    .protected_ranges = &(byte_range){2, 4},
                                    .protected_count = 1};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        tl_tokenizer *tokenizer = load(json_file(files[i]));
        assert_ids(tokenizer, "hi", 0, "0 1 ");
        ids got = {0};
        ASSERT_OK(tokenizer_encode(&got.items, &got.count, tokenizer, &request, &error));
        assert_int_equal(got.count, 3);
        assert_memory_equal(got.items, ((tl_token[]){2, 0, 1}), 3 * sizeof *got.items);
        tl_free(got.items);
        tl_tokenizer_free(tokenizer);
    }
}

TEST(offsets_pass_over_a_character_that_is_left_out) {
    tl_tokenizer *tokenizer = load(json_file("{" HI_MODEL "}"));
    ids got = {0};
    tl_span *offsets = NULL;
    ASSERT_OK(tl_tokenizer_encode_offsets(&got.items, &offsets, &got.count, tokenizer, "xixhxi", 6,
                                          0, &error));
    assert_int_equal(got.count, 2);
    assert_memory_equal(offsets, ((tl_span[]){{1, 2}, {3, 6}}), 2 * sizeof *offsets);
    tl_free(got.items);
    tl_free(offsets);
    tl_tokenizer_free(tokenizer);
}

static void assert_offsets_lie_within(const tl_tokenizer *tokenizer, const char *text,
                                      size_t size) {
    const ids expected = encode(tokenizer, text, size, ALL_SPECIAL);
    ids got = {0};
    tl_span *offsets = NULL;
    ASSERT_OK(tl_tokenizer_encode_offsets(&got.items, &offsets, &got.count, tokenizer, text, size,
                                          ALL_SPECIAL, &error));
    assert_int_equal(got.count, expected.count);
    for (size_t i = 0; i < got.count; i++) {
        assert_int_equal(got.items[i], expected.items[i]);
        assert_true(offsets[i].start <= offsets[i].end && offsets[i].end <= size);
    }
    tl_free(expected.items);
    tl_free(got.items);
    tl_free(offsets);
}

TEST(broken_utf8_passes_through_every_component) {
    static const char *const paths[] = {
        TOKENIZERS "bert.json",
        TOKENIZERS "bert_cased.json",
        TOKENIZERS "t5.json",
        TOKENIZERS "xlm_roberta.json",
        TOKENIZERS "unigram_bytes.json",
        TOKENIZERS "roberta.json",
        TOKENIZERS "gemma.gguf",
        TOKENIZERS "metaspace.json",
        TOKENIZERS "sentencepiece.gguf",
        TOKENIZERS "sentencepiece_unigram.gguf",
    };
    static const char bytes[] = "  e\x01\xCC\x81\xA3\xC3\xE2\x96\xEF\xBD\xB6\xAC\xF0\x9F\xFF";
    uint32_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        tl_tokenizer *tokenizer = load(paths[i]);
        for (size_t round = 0; round < 2000; round++) {
            char text[12];
            for (size_t at = 0; at < sizeof text; at++) {
                seed = seed * 1664525 + 1013904223;
                text[at] = bytes[(seed >> 16) % sizeof bytes];
            }
            assert_offsets_lie_within(tokenizer, text, round % (sizeof text + 1));
        }
        tl_tokenizer_free(tokenizer);
    }
}

TEST(a_gguf_file_that_names_no_pre_tokenizer_has_a_note) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "unnamed.gguf");
    assert_non_null(strstr(tl_tokenizer_note(tokenizer, 0), "tokenizer.ggml.pre"));
    assert_null(tl_tokenizer_note(tokenizer, 1));
    tl_tokenizer_free(tokenizer);
    tokenizer = load(TOKENIZERS "gpt2.gguf");
    assert_null(tl_tokenizer_note(tokenizer, 0));
    tl_tokenizer_free(tokenizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unigram_takes_the_cut_with_the_highest_sum),
        cmocka_unit_test(an_uncovered_character_is_unk_or_else_token_zero),
        cmocka_unit_test(an_unknown_character_costs_ten_more_than_the_worst_piece),
        cmocka_unit_test(the_same_pieces_come_in_the_order_that_tokenizers_gives),
        cmocka_unit_test(the_leading_mark_can_be_turned_off),
        cmocka_unit_test(wordpiece_takes_the_longest_piece_and_gives_up_on_a_whole_word),
        cmocka_unit_test(options_override_the_settings_of_wordpiece),
        cmocka_unit_test(an_option_that_cannot_apply_is_refused),
        cmocka_unit_test(a_bad_vocabulary_is_refused),
        cmocka_unit_test(a_token_gives_its_bytes_except_at_the_start_of_a_text),
        cmocka_unit_test(no_model_makes_a_special_token_of_protected_text),
        cmocka_unit_test(offsets_pass_over_a_character_that_is_left_out),
        cmocka_unit_test(broken_utf8_passes_through_every_component),
        cmocka_unit_test(a_gguf_file_that_names_no_pre_tokenizer_has_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

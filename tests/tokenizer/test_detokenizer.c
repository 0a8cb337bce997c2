// Streaming: what each token gives, and when.
#include "tokenizer/helpers.h"

#define BAD "\xEF\xBF\xBD"

// In `expected`, a | follows what each token gives.
static void assert_stream(const tl_tokenizer *tokenizer, ids tokens, unsigned flags,
                          const char *expected) {
    buffer text = decode(tokenizer, tokens, flags, "|");
    assert_string_equal(text.data, expected);
    buffer_free(&text);
}

// Streams a token for each byte. In this vocabulary <0x00> follows three special tokens.
static void assert_bytes_stream(const char *bytes, const char *expected) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "sentencepiece.gguf");
    tl_token tokens[16];
    for (size_t i = 0; bytes[i]; i++) {
        tokens[i] = 3 + (uint8_t)bytes[i];
    }
    assert_stream(tokenizer, (ids){tokens, strlen(bytes)}, 0, expected);
    tl_tokenizer_free(tokenizer);
}

TEST(a_character_comes_whole_with_its_last_byte) {
    assert_bytes_stream("aé织🧵", "a||é|||织||||🧵|");
}

// The bytes of table 3-8 of the Unicode Standard, then an overlong form, a surrogate and U+110000.
TEST(each_maximal_broken_part_becomes_one_replacement) {
    assert_bytes_stream("\x61\xF1\x80\x80\xE1\x80\xC2\x62\x80\x63\x80\xBF\x64",
                        "a||||" BAD "||" BAD "|" BAD "b|" BAD "|c|" BAD "|" BAD "|d|");
    assert_bytes_stream("\xE0\x80\xED\xA0\xF4\x90", "|" BAD BAD "||" BAD BAD "||" BAD BAD "|");
}

TEST(flush_gives_an_unfinished_character_as_a_replacement) {
    assert_bytes_stream("\xF0\x9F", "||" BAD);
}

TEST(spaces_survive_token_by_token_and_only_the_first_is_dropped) {
    tl_tokenizer *tokenizer = load(json_file(
        "{'decoder':{'type':'Sequence','decoders':[{'type':'Replace','pattern':{'String':'▁'},"
        "'content':' '},{'type':'Fuse'},{'type':'Strip','content':' ','start':1,'stop':0}]},"
        "'added_tokens':[{'id':2,'content':'<s>','special':true}],"
        "'model':{'vocab':{'▁':0,'▁hi':1},'merges':[]}}"));
    const ids tokens = {(tl_token[]){2, 1, 0, 1}, 4};
    assert_stream(tokenizer, tokens, 0, "<s>| hi| | hi|");
    assert_stream(tokenizer, tokens, TL_DECODE_SKIP_SPECIAL, "|hi| | hi|");
    assert_stream(tokenizer, tokens, TL_DECODE_SKIP_SPECIAL | TL_DECODE_CONTINUATION,
                  "| hi| | hi|");
    tl_tokenizer_free(tokenizer);
}

TEST(tokens_are_joined_by_spaces_without_a_decoder) {
    tl_tokenizer *tokenizer = load(json_file("{" HI_MODEL "}"));
    assert_stream(tokenizer, (ids){(tl_token[]){2, 0}, 2}, 0, "hi| h|");
    tl_tokenizer_free(tokenizer);
}

TEST(a_byte_level_decoder_works_without_its_pre_tokenizer) {
    tl_tokenizer *tokenizer = load(json_file(
        "{'decoder':{'type':'ByteLevel'},'model':{'vocab':{'ĠÃ©':0,'织':1},'merges':[]}}"));
    assert_stream(tokenizer, (ids){(tl_token[]){0, 1}, 2}, 0, " é|织|");
    tl_tokenizer_free(tokenizer);
}

TEST(an_unused_gguf_token_gives_no_text) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "tiny-switches.gguf");
    assert_stream(tokenizer, (ids){(tl_token[]){6, 8, 5}, 3}, 0, " ||hi|");
    tl_tokenizer_free(tokenizer);
}

TEST(an_id_that_the_vocabulary_lacks_is_refused) {
    tl_tokenizer *tokenizer = load(json_file("{'model':{'vocab':{'a':0,'b':2},'merges':[]}}"));
    assert_int_equal(tl_tokenizer_size(tokenizer), 3);
    tl_detokenizer *stream = NULL;
    ASSERT_FAILS(tl_detokenizer_new(&stream, tokenizer, 4, &error), TL_ERR_ARGUMENT, "flags");
    ASSERT_OK(tl_detokenizer_new(&stream, tokenizer, 0, &error));
    for (tl_token token = -1; token <= 3; token += 2) {
        const char *text = NULL;
        size_t size = 0;
        assert_null(tl_tokenizer_token_bytes(tokenizer, token, &size));
        ASSERT_FAILS(tl_detokenizer_push(&text, &size, stream, token, &error), TL_ERR_ARGUMENT,
                     "has no token");
    }
    tl_detokenizer_free(stream);
    tl_tokenizer_free(tokenizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_character_comes_whole_with_its_last_byte),
        cmocka_unit_test(each_maximal_broken_part_becomes_one_replacement),
        cmocka_unit_test(flush_gives_an_unfinished_character_as_a_replacement),
        cmocka_unit_test(spaces_survive_token_by_token_and_only_the_first_is_dropped),
        cmocka_unit_test(tokens_are_joined_by_spaces_without_a_decoder),
        cmocka_unit_test(a_byte_level_decoder_works_without_its_pre_tokenizer),
        cmocka_unit_test(an_unused_gguf_token_gives_no_text),
        cmocka_unit_test(an_id_that_the_vocabulary_lacks_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Loading: the paths that work, and one clear line for each file that does not.
#include "base/file.h"
#include "tokenizer/helpers.h"

#define WITH(section, component) "{'" section "':" component "," HI_MODEL "}"
#define SPLIT(regex)                                                                         \
    WITH("pre_tokenizer", "{'type':'Split','behavior':'Isolated','pattern':{'Regex':'" regex \
                          "'}"                                                               \
                          "}")

typedef struct refusal {
    const char *input;
    const char *words;
} refusal;

static void assert_refused(const char *path, tl_status status, const char *words) {
    tl_tokenizer *tokenizer = NULL;
    ASSERT_FAILS(tl_tokenizer_load(&tokenizer, path, NULL, &error), status, words);
    ASSERT_FAILS(tl_tokenizer_load(&tokenizer, path, NULL, &error), status, path);
    assert_int_equal(tl_tokenizer_load(&tokenizer, path, NULL, NULL), status);
    assert_null(tokenizer);
}

static void assert_all_refused(const refusal *rows, size_t count, tl_status status) {
    for (size_t i = 0; i < count; i++) {
        assert_refused(json_file(rows[i].input), status, rows[i].words);
    }
}

TEST(a_folder_and_a_file_with_a_bom_and_crlf_load) {
    json_file("\xEF\xBB\xBF{\r\n" HI_MODEL "\r\n}\r\n");
    tl_tokenizer *tokenizer = load(scratch_path(""));
    assert_ids(tokenizer, "hi", 0, "2 ");
    tl_tokenizer_free(tokenizer);
}

TEST(a_missing_file_is_named) {
    assert_refused(scratch_path("absent.json"), TL_ERR_IO, "absent.json");
    assert_refused(TOKENIZERS, TL_ERR_IO, "tokenizer.json");
}

TEST(malformed_json_names_the_place) {
    static const refusal rows[] = {
        {"{'model':", "line 1"},
        {"[]", "expected a JSON object"},
        {"{}", "no \"model\""},
        {"{'model':{'type':'BPE','vocab':[]}}", "\"vocab\" must be an object"},
        {"{'model':{'vocab':{},'merges':[]}}", "the vocabulary is empty"},
        {"{'model':{'type':'BPE','vocab':{'a':0}}}", "\"merges\" must be a list"},
        {"{'model':{'vocab':{'a':-1},'merges':[]}}", "\"a\" has a bad id"},
        {"{'model':{'vocab':{'a':0,'b':0},'merges':[]}}", "two tokens have the id 0"},
        {"{'model':{'vocab':{'a':0},'merges':['a b']}}", "merge 0: the vocabulary lacks"},
        {"{'model':{'vocab':{'a':0},'merges':['a a']}}", "merge 0: the vocabulary lacks"},
        {"{'model':{'vocab':{'a':0},'merges':['aa']}}", "merge 0 is not a pair"},
        {"{'model':{'vocab':{'a':0},'merges':[['a',1]]}}", "merge 0 is not a pair"},
        {"{'model':{'vocab':{'a':0},'merges':[],'fuse_unk':1}}", "\"fuse_unk\" must be true"},
        {"{'model':{'vocab':{'a':0},'merges':[],'dropout':'x'}}", "\"dropout\" must be a number"},
        {WITH("added_tokens", "[{'id':1,'content':'x'}]"), "added_tokens[0]: two tokens"},
        {WITH("added_tokens", "[{'content':'x'}]"), "added_tokens[0]: \"id\" must be"},
        {WITH("normalizer", "7"), "normalizer: \"type\" must be a string"},
        {SPLIT(""), "pre_tokenizer: Split: \"pattern\" must hold"},
        {WITH("post_processor",
              "{'type':'TemplateProcessing','single':[{'SpecialToken':{'id':'s'}},"
              "{'Sequence':{'id':'A'}}],'special_tokens':{'s':{'ids':[9]}}}"),
         "the vocabulary has no token 9"},
    };
    assert_all_refused(rows, COUNT_OF(rows), TL_ERR_FORMAT);
}

TEST(an_unsupported_component_is_refused_by_name) {
    static const refusal rows[] = {
        {"{'model':{'type':'WordLevel','vocab':{'a':0}}}", "model: type \"WordLevel\""},
        {"{'model':{'vocab':{'a':0}}}", "is not BPE, Unigram or WordPiece"},
        {"{'model':{'type':'BPE','dropout':0.1}}", "\"dropout\""},
        {"{'model':{'type':'BPE','end_of_word_suffix':'</w>'}}", "\"end_of_word_suffix\""},
        {WITH("normalizer", "{'type':'Sequence','normalizers':[{'type':'Dye'}]}"),
         "normalizer: type \"Dye\""},
        {WITH("pre_tokenizer", "{'type':'NFC'}"), "pre_tokenizer: type \"NFC\""},
        {WITH("post_processor", "{'type':'Hem'}"), "post_processor: type \"Hem\""},
        {WITH("decoder", "{'type':'CTC'}"), "decoder: type \"CTC\""},
        {WITH("decoder", "{'type':'Strip','content':' ','start':1,'stop':0}"), "decoder: Strip"},
        {WITH("decoder", "{'type':'Replace','content':'','pattern':{'Regex':'a'}}"), "\"Regex\""},
        {WITH("decoder",
              "{'type':'Sequence','decoders':[{'type':'Fuse'},{'type':'ByteFallback'}]}"),
         "ByteFallback: not supported after Fuse"},
        {WITH("pre_tokenizer",
              "{'type':'Sequence','pretokenizers':[{'type':'ByteLevel'},{'type':'Digits'}]}"),
         "Digits: not supported after ByteLevel"},
        {WITH("pre_tokenizer", "{'type':'Split','behavior':'Frayed'}"), "behavior \"Frayed\""},
        {SPLIT("("), "does not compile"},
        {SPLIT("[a-z&&b]"), "\"&&\""},
        {SPLIT("a{1,3}+"), "\"}+\""},
    };
    assert_all_refused(rows, COUNT_OF(rows), TL_ERR_UNSUPPORTED);
}

// The file holds `count` copies of `opening`, and then as many of `closing`.
static void assert_past_limit(const char *before, const char *opening, const char *closing,
                              size_t count, const char *after) {
    buffer json = {0};
    assert_true(buffer_append_text(&json, before));
    for (size_t i = 0; i < 2 * count; i++) {
        assert_true(buffer_append_text(&json, i < count ? opening : closing));
    }
    assert_true(buffer_append_text(&json, after));
    assert_refused(json_file(json.data), TL_ERR_LIMIT, "limit");
    buffer_free(&json);
}

TEST(each_limit_is_enforced) {
    assert_refused(json_file("{'model':{'vocab':{'a':2097151},'merges':[]}}"), TL_ERR_LIMIT,
                   "the limit is 2097151");
    assert_past_limit("{'model':{'merges':[],'vocab':{'", "a", "", 65536, "':0}}}");
    assert_past_limit("{" HI_MODEL ",'normalizer':", "{'type':'Sequence','normalizers':[", "]}", 17,
                      "}");
    assert_past_limit("{" HI_MODEL ",'normalizer':{'type':'Sequence','normalizers':[",
                      "{'type':'NFC'},", "", 32, "{'type':'NFC'}]}}");
}

TEST(a_bad_gguf_vocabulary_names_the_key_or_name) {
    assert_refused(TOKENIZERS "bad-model.gguf", TL_ERR_UNSUPPORTED, "model \"rwkv\"");
    assert_refused(TOKENIZERS "bad-pre.gguf", TL_ERR_UNSUPPORTED, "pre-tokenizer \"tapestry\"");
    assert_refused(TOKENIZERS "bad-spaces.gguf", TL_ERR_UNSUPPORTED, "remove_extra_whitespaces");
    assert_refused(TOKENIZERS "bad-merge.gguf", TL_ERR_FORMAT, "merge 0");
    assert_refused(TOKENIZERS "bad-no-merges.gguf", TL_ERR_FORMAT, "merges is missing");
    assert_refused(TOKENIZERS "bad-scores.gguf", TL_ERR_FORMAT, "1 entries for 3 tokens");
    assert_refused(TOKENIZERS "bad-bos.gguf", TL_ERR_FORMAT, "bos_token_id is 3");
}

TEST(a_file_cut_off_anywhere_is_refused) {
    const char *paths[] = {TOKENIZERS "llama3.gguf", TOKENIZERS "llama3.json"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        mapped_file file;
        ASSERT_OK(file_map(&file, paths[i], &error));
        for (size_t size = 0; size + 64 < file.size; size += 211) {
            assert_refused(scratch_file("cut", file.data, size), TL_ERR_FORMAT, "cut");
        }
        file_unmap(&file);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_folder_and_a_file_with_a_bom_and_crlf_load),
        cmocka_unit_test(a_missing_file_is_named),
        cmocka_unit_test(malformed_json_names_the_place),
        cmocka_unit_test(an_unsupported_component_is_refused_by_name),
        cmocka_unit_test(each_limit_is_enforced),
        cmocka_unit_test(a_bad_gguf_vocabulary_names_the_key_or_name),
        cmocka_unit_test(a_file_cut_off_anywhere_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// An export, read again, gives the ids that the references recorded for its source.
#include <stdlib.h>

#include "base/file.h"
#include "base/json.h"
#include "tokenizer/helpers.h"
#include "tokenizer/lines.h"

#define BYTES "'pre_tokenizer':{'type':'ByteLevel','add_prefix_space':false},"
#define ABC "'model':{'type':'BPE','vocab':{'a':0,'b':1,'c':2,"

// Frees `source`.
static tl_tokenizer *through(tl_tokenizer *source, const char *name) {
    char *rest = NULL;
    const char *path = scratch_path(name);
    ASSERT_OK(tl_tokenizer_export(&rest, source, path, &error));
    tl_tokenizer_free(source);
    json_t *settings = rest ? json_loads(rest, 0, NULL) : NULL;
    const tl_tokenizer_options options = {
        .size = sizeof options, .pattern = json_string_value(json_object_get(settings, "pat_str"))};
    tl_tokenizer *again = NULL;
    ASSERT_OK(tl_tokenizer_load(&again, path, &options, &error));
    json_decref(settings);
    tl_free(rest);
    return again;
}

static void check_row(const tl_tokenizer *tokenizer, const json_t *row, bool special) {
    const json_t *text = json_object_get(row, "text");
    const bool with_special = special && json_object_get(row, "ids");
    const json_t *expected = json_object_get(row, with_special ? "ids" : "plain");
    const ids got = encode(tokenizer, json_string_value(text), json_string_length(text),
                           with_special ? ALL_SPECIAL : 0);
    assert_int_equal(got.count, json_array_size(expected));
    for (size_t i = 0; i < got.count; i++) {
        assert_int_equal(got.items[i], json_integer_value(json_array_get(expected, i)));
    }
    tl_free(got.items);
}

// `file` is NAME.json or NAME.gguf, and NAME.cases holds what it should give.
static void check_export(const char *file, bool by_way_of_ranks) {
    char path[1024];
    snprintf(path, sizeof path, TOKENIZERS "%s", file);
    tl_tokenizer *tokenizer = load(path);
    tokenizer = by_way_of_ranks ? through(tokenizer, "out.tiktoken") : tokenizer;
    tokenizer = through(tokenizer, "out.json");
    snprintf(path, sizeof path, TOKENIZERS "%.*s.cases", (int)strcspn(file, "."), file);
    mapped_file cases;
    ASSERT_OK(file_map(&cases, path, &error));
    line_reader lines = lines_of((const char *)cases.data, cases.size);
    for (fragment line; lines_next(&lines, &line);) {
        json_t *row = NULL;
        ASSERT_OK(json_parse(&row, line.data, line.size, path, &error));
        check_row(tokenizer, row, !by_way_of_ranks);
        json_decref(row);
    }
    assert_true(lines.number > 10);
    file_unmap(&cases);
    tl_tokenizer_free(tokenizer);
}

TEST(every_kind_of_vocabulary_survives_a_tokenizer_json) {
    static const char *const files[] = {
        "gpt2.gguf",          "llama3.gguf", "smollm.gguf", "unnamed.gguf",
        "sentencepiece.gguf", "bert.gguf",   "gemma.gguf",  "splits.json",
        "mistral.json",       "bert.json",   "t5.json",     "unigram_bytes.json",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        check_export(files[i], false);
    }
}

// None of these has plain added tokens, which a rank file leaves to its user.
TEST(merges_become_ranks_and_ranks_become_merges) {
    static const char *const files[] = {"gpt2.json", "llama3.json", "llama3.gguf", "smollm.json"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        check_export(files[i], true);
    }
}

TEST(a_rank_file_has_padded_base64_in_the_order_of_ranks) {
    tl_tokenizer *tokenizer =
        load(json_file("{" BYTES ABC "'abc':5,'ab':3},'merges':['a b','ab c']}}"));
    const char *path = scratch_path("out.tiktoken");
    ASSERT_OK(tl_tokenizer_export(NULL, tokenizer, path, &error));
    static const char expected[] = "YQ== 0\nYg== 1\nYw== 2\nYWI= 3\nYWJj 5\n";
    mapped_file file;
    ASSERT_OK(file_map(&file, path, &error));
    assert_int_equal(file.size, strlen(expected));
    assert_memory_equal(file.data, expected, file.size);
    file_unmap(&file);
    tl_tokenizer_free(tokenizer);
}

// `tokenizers` would give it the id 3 otherwise.
TEST(an_added_token_after_a_gap_is_listed_in_the_model) {
    const char *source = json_file("{'added_tokens':[{'id':7,'content':'<e>'}]," HI_MODEL "}");
    tl_tokenizer_free(through(load(source), "gap.json"));
    json_t *root = NULL;
    int id = 0;
    ASSERT_OK(json_read_object(&root, scratch_path("gap.json"), &error));
    assert_int_equal(json_unpack(root, "{s{s{si}}}", "model", "vocab", "<e>", &id), 0);
    assert_int_equal(id, 7);
    json_decref(root);
}

static void assert_refused(const char *source, const char *name, tl_status status,
                           const char *words) {
    tl_tokenizer *tokenizer = load(source);
    char *rest = NULL;
    ASSERT_FAILS(tl_tokenizer_export(&rest, tokenizer, scratch_path(name), &error), status, words);
    assert_null(rest);
    assert_int_equal(path_kind_of(scratch_path(name)), PATH_MISSING);
    tl_tokenizer_free(tokenizer);
}

TEST(a_null_path_is_refused) {
    tl_tokenizer *tokenizer = load(TOKENIZERS "gpt2.json");
    char *rest = "unset";
    ASSERT_FAILS(tl_tokenizer_export(&rest, tokenizer, NULL, &error), TL_ERR_ARGUMENT, "no path");
    assert_null(rest);
    tl_tokenizer_free(tokenizer);
}

TEST(what_a_format_cannot_say_is_refused_and_nothing_is_written) {
    static const char *const files[][3] = {
        {TOKENIZERS "llama2.json", "no.tiktoken", "only byte-level BPE"},
        {TOKENIZERS "qwen2_nfc.json", "no.tiktoken", "normalizer"},
        {TOKENIZERS "unnamed.gguf", "no.tiktoken", "pre-tokenizer"},
        {TOKENIZERS "tiny-switches.gguf", "no.json", "same score"},
        {TOKENIZERS "sentencepiece_unigram.gguf", "no.json", "character map"},
    };
    static const char *const documents[][2] = {
        {"{" BYTES ABC "'ab':3,'bc':4},'merges':['b c','a b']}}", "4 is merged before token 3"},
        {"{" BYTES ABC "'ab':3,'bc':4,'abc':5},'merges':['a b','b c','a bc']}}", "make token 5"},
        {"{" BYTES ABC "'abc':3},'merges':[]}}", "make token 3"},
        {"{'added_tokens':[{'id':3,'content':'<m>','lstrip':true}]," BYTES HI_MODEL "}", "lstrip"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_refused(files[i][0], files[i][1], TL_ERR_UNSUPPORTED, files[i][2]);
    }
    for (size_t i = 0; i < COUNT_OF(documents); i++) {
        assert_refused(json_file(documents[i][0]), "no.tiktoken", TL_ERR_UNSUPPORTED,
                       documents[i][1]);
    }
    assert_refused(TOKENIZERS "gpt2.json", "no.txt", TL_ERR_ARGUMENT, ".json or .tiktoken");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_vocabulary_survives_a_tokenizer_json),
        cmocka_unit_test(merges_become_ranks_and_ranks_become_merges),
        cmocka_unit_test(a_rank_file_has_padded_base64_in_the_order_of_ranks),
        cmocka_unit_test(an_added_token_after_a_gap_is_listed_in_the_model),
        cmocka_unit_test(a_null_path_is_refused),
        cmocka_unit_test(what_a_format_cannot_say_is_refused_and_nothing_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

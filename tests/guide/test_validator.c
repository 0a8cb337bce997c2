// The validator: its verdicts against jsonschema's, its messages, and its limits.
#include <string.h>

#include "base/buffer.h"
#include "base/json.h"
#include "support/testing.h"
#include "tokenloom/validate.h"

static tl_status validate(const char *schema, const char *document, tl_error *error) {
    tl_validator *validator = NULL;
    TRY(tl_validator_new(&validator, schema, strlen(schema), NULL, error));
    const tl_status status = tl_validator_check(validator, document, strlen(document), NULL, error);
    tl_validator_free(validator);
    return status;
}

static void expect(const char *schema, const char *document, bool valid) {
    tl_error error = {0};
    if (validate(schema, document, &error) != (valid ? TL_OK : TL_ERR_INVALID)) {
        fail_msg("%.300s on %.100s should be %s: %s", schema, document, valid ? "valid" : "invalid",
                 error.message);
    }
}

static void repeat(buffer *out, const char *text, size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_true(buffer_append_text(out, text));
    }
}

typedef struct string_case {
    const char *rule;  // both as they are written within JSON's quotes
    const char *text;
    bool valid;
} string_case;

static void expect_strings(const char *keyword, const string_case *cases, size_t count) {
    for (const string_case *at = cases; at < cases + count; at++) {
        buffer schema = {0};
        buffer document = {0};
        assert_true(buffer_printf(&schema, "{\"%s\": \"%s\"}", keyword, at->rule));
        assert_true(buffer_printf(&document, "\"%s\"", at->text));
        expect(schema.data, document.data, at->valid);
        buffer_free(&schema);
        buffer_free(&document);
    }
}

TEST(verdicts_equal_those_of_jsonschema) {
    json_t *groups = json_load_file(FIXTURES "/validation.json", 0, NULL);
    assert_true(json_array_size(groups) > 20);
    for (size_t g = 0; g < json_array_size(groups); g++) {
        const json_t *documents = json_object_get(json_array_get(groups, g), "documents");
        const json_t *schemas = json_object_get(json_array_get(groups, g), "schemas");
        for (size_t s = 0; s < json_array_size(schemas); s++) {
            const json_t *entry = json_array_get(schemas, s);
            const char *verdicts = json_string_value(json_object_get(entry, "verdicts"));
            for (size_t d = 0; d < json_array_size(documents); d++) {
                expect(json_string_value(json_object_get(entry, "schema")),
                       json_string_value(json_array_get(documents, d)), verdicts[d] == '1');
            }
        }
    }
    json_decref(groups);
}

// Python reads these otherwise; the verdicts follow ECMA-262, section 22.2.
TEST(patterns_mean_what_ecma_says) {
    static const string_case cases[] = {
        {"^a$", "a\\n", false},
        {"^\\\\d$", "٣", false},
        {"^\\\\w$", "é", false},
        {"^\\\\s+$", "\\u00a0\\ufeff\\u000b", true},
        {"\\\\s", "\\u0085\\u180e\\u001c", false},
        {"^[^\\\\S]$", "\\u2003", true},
        {"^.$", "🧵", true},
        {".", "\\r\\n\\u2028\\u2029", false},
        {"^\\\\u00e9\\\\uD83E\\\\uDDF5\\\\u{1F9F5}\\\\x41\\\\cJ\\\\v$", "é🧵🧵A\\n\\u000b",
         true},
        {"^\\\\p{Letter}\\\\P{Lu}\\\\p{Script=Greek}$", "éaλ", true},
        {"^[\\\\w-.]+$", "a-.", true},
        {"^[[:alpha:]]$", "a]", true},
        {"^a{,2}$", "a{,2}", true},
        {"[]", "a", false},
        {"^[^][\\\\b]$", "\\n\\b", true},
        {"^(?:(a)|b)\\\\1(?<x>c)\\\\k<x>$", "bcc", true},
        {"^a|b", "cb", true},
        {"a\\\\0b", "a\\u0000b", true},
    };
    expect_strings("pattern", cases, sizeof cases / sizeof *cases);
}

// Python's checkers are laxer or stricter here; the verdicts follow each format's RFC.
TEST(formats_keep_to_their_rfcs) {
    static const string_case cases[] = {
        {"time", "23:59:60Z", true},
        {"time", "00:29:60+00:30", true},
        {"time", "23:59:60+01:00", false},
        {"date", "2024-01-01\\n", false},
        {"duration", "PT1.5S", false},
        {"duration", "P1W2D", false},
        {"email", "\\\"a b\\\"@[IPv6:::1]", true},
        {"email", "a..b@example.com", false},
        {"email", "a@-example.com", false},
        {"email", "zoë@example.com", false},
        {"hostname", "xn--a", false},
        {"hostname", "é.fr", false},
        {"idn-hostname", "1a.שלום", false},
        {"idn-hostname", "ب\\u200cب", true},
        {"idn-hostname", "ا\\u200cب", false},
        {"regex", "(?i)a", false},
        {"regex", "(?<=a+)b", true},
    };
    expect_strings("format", cases, sizeof cases / sizeof *cases);
}

TEST(older_spellings_hold_where_no_draft_is_stated) {
    expect("{\"minimum\": 1, \"exclusiveMinimum\": true}", "1", false);
    expect("{\"items\": [true], \"additionalItems\": false}", "[1]", true);
    expect("{\"items\": [true], \"additionalItems\": false}", "[1, 2]", false);
    expect("{\"$schema\": \"urn:mine\", \"items\": [false]}", "[1]", false);
    expect("{\"dependencies\": {\"a\": [\"b\"]}}", "{\"a\": 1}", false);
}

TEST(a_refusal_names_the_path_the_keyword_and_the_cause) {
    static const char *const cases[][3] = {
        {"{\"items\": {\"additionalProperties\": {\"minimum\": 0.05}}}", "[{}, {\"a/~\": -12.50}]",
         "document: /1/a~1~0: \"minimum\": -12.5 is below 0.05"},
        {"{\"maximum\": 100}", "1.5e999", "document: \"maximum\": 1.5e999 is above 100"},
        {"{\"enum\": [\"a\", 2, null]}", "\"b\"", "\"enum\": \"b\" is not \"a\", 2 or null"},
        {"{\"required\": [\"a\"]}", "{}", "\"required\": \"a\" is missing"},
        {"{\"additionalProperties\": false}", "{\"a\\n\": 1}",
         "/a?: \"additionalProperties\": no value is allowed here"},
        {"{\"uniqueItems\": true}", "[1, 2, 1.0]", "items 0 and 2 are equal"},
        {"{\"anyOf\": [{\"type\": \"null\"}, {\"items\": {\"maxLength\": 1}}]}", "[\"ab\"]",
         "/0: \"maxLength\": it has 2, more than 1"},
        {"{\"oneOf\": [{\"properties\": {\"kind\": {\"const\": 1}}}, {\"required\": [\"b\"]}]}",
         "{\"kind\": 2}", "\"required\": \"b\" is missing"},
        {"{\"anyOf\": [{\"type\": \"null\"}, {\"type\": \"array\"}]}", "1",
         "\"anyOf\": matches none of the 2 schemas"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ASSERT_FAILS(validate(cases[i][0], cases[i][1], &error), TL_ERR_INVALID, cases[i][2]);
        assert_int_equal(validate(cases[i][0], cases[i][1], NULL), TL_ERR_INVALID);
    }
    ASSERT_FAILS(validate("true", "[1,", &error), TL_ERR_FORMAT, "document: line 1, column 3");
}

TEST(a_malformed_schema_is_refused_with_its_path) {
    static const char *const cases[][2] = {
        {"[]", "schema: must be a schema"},
        {"{\"properties\": {\"a\": {\"type\": \"text\"}}}", "/properties/a/type: must be null,"},
        {"{\"allOf\": [{}, 3]}", "/allOf/1: must be a schema"},
        {"{\"$defs\": {\"a\": {\"minItems\": -1}}}", "/$defs/a/minItems: must be a whole number"},
        {"{\"required\": true}", "/required: must be an array of strings"},
        {"{\"multipleOf\": 0}", "/multipleOf: must be a number above 0"},
        {"{\"$schema\": \"https://json-schema.org/draft/2020-12/schema\", \"items\": [{}]}",
         "/items: must be a schema"},
        {"{\"pattern\": \"(a\"}", "/pattern: the pattern \"(a\": a ( is not closed"},
        {"{\"patternProperties\": {\"a\\\\Z\": {}}}", "an escape that ECMA-262 does not define"},
        {"{\"not\": {\"$ref\": \"#/$defs/a\"}}", "/not/$ref: \"#/$defs/a\" names nothing"},
        {"{\"$ref\": \"#a\", \"allOf\": [{\"$anchor\": \"a\"}, {\"$anchor\": \"a\"}]}",
         "names more than one schema"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ASSERT_FAILS(validate(cases[i][0], "1", &error), TL_ERR_FORMAT, cases[i][1]);
    }
}

TEST(other_documents_and_drafts_are_refused_by_name) {
    ASSERT_FAILS(validate("{\"$ref\": \"other.json#/a\"}", "1", &error), TL_ERR_UNSUPPORTED,
                 "/$ref: \"other.json#/a\" is in another document");
    ASSERT_FAILS(validate("{\"$schema\": \"http://json-schema.org/draft-03/schema\"}", "1", &error),
                 TL_ERR_UNSUPPORTED, "draft-03");
}

TEST(loops_and_endless_nesting_end_with_a_limit) {
    ASSERT_FAILS(validate("{\"not\": {\"$ref\": \"#\"}}", "1", &error), TL_ERR_LIMIT, "loop");
    buffer deep = {0};
    repeat(&deep, "[", 2000);
    repeat(&deep, "]", 2000);
    expect("{\"items\": {\"$ref\": \"#\"}}", deep.data, true);
    ASSERT_FAILS(validate("{\"items\": {\"allOf\": [{\"$ref\": \"#\"}]}}", deep.data, &error),
                 TL_ERR_LIMIT, "/0/0: more than 5000 subschemas");
    buffer_free(&deep);
}

// Without kept verdicts, each of these takes 2^200 steps.
TEST(branches_that_share_a_schema_check_it_once) {
    buffer text = {0};
    repeat(&text, "[", 200);
    repeat(&text, "1", 1);
    repeat(&text, "]", 200);
    expect(
        "{\"type\": \"array\", \"anyOf\": [{\"items\": {\"$ref\": \"#\"}},"
        " {\"prefixItems\": [{\"$ref\": \"#\"}]}]}",
        text.data, false);
    buffer_truncate(&text, 0);
    repeat(&text, "{\"$ref\": \"#/$defs/0\", \"unevaluatedProperties\": false, \"$defs\": {", 1);
    for (int i = 0; i < 200; i++) {
        assert_true(buffer_printf(&text,
                                  "\"%d\": {\"anyOf\": [{\"$ref\": \"#/$defs/%d\", \"not\": {}},"
                                  " {\"$ref\": \"#/$defs/%d\"}]},",
                                  i, i + 1, i + 1));
    }
    repeat(&text, "\"200\": {\"properties\": {\"a\": true}}}}", 1);
    expect(text.data, "{\"a\": 1}", true);
    expect(text.data, "{\"a\": 1, \"b\": 2}", false);
    buffer_free(&text);
}

TEST(a_hundred_thousand_items_are_checked_for_repeats) {
    buffer text = {0};
    for (int i = 0; i < 100000; i++) {
        assert_true(buffer_printf(&text, "%c{\"a\": %d}", i == 0 ? '[' : ',', i));
    }
    repeat(&text, ", {\"a\": 5e4}]", 1);
    ASSERT_FAILS(validate("{\"uniqueItems\": true}", text.data, &error), TL_ERR_INVALID,
                 "items 50000 and 100000 are equal");
    buffer_free(&text);
}

TEST(patterns_that_backtrack_without_end_still_give_a_verdict) {
    buffer text = {0};
    repeat(&text, "\"a:", 1);
    repeat(&text, "word", 25000);
    repeat(&text, "!\"", 1);
    expect("{\"pattern\": \"^a:(\\\\w+\\\\s?)*$\"}", text.data, false);
    expect("{\"pattern\": \"^a:(\\\\w+\\\\s?)*$|d!\"}", text.data, true);
    expect("{\"pattern\": \"[a-z]+@\"}", text.data, false);
    expect("{\"format\": \"uri\"}", text.data, true);
    ASSERT_FAILS(validate("{\"not\": {\"pattern\": \"^a:(\\\\w+)*\\\\1$\"}}", text.data, &error),
                 TL_ERR_LIMIT, "too many steps");
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_equal_those_of_jsonschema),
        cmocka_unit_test(patterns_mean_what_ecma_says),
        cmocka_unit_test(formats_keep_to_their_rfcs),
        cmocka_unit_test(older_spellings_hold_where_no_draft_is_stated),
        cmocka_unit_test(a_refusal_names_the_path_the_keyword_and_the_cause),
        cmocka_unit_test(a_malformed_schema_is_refused_with_its_path),
        cmocka_unit_test(other_documents_and_drafts_are_refused_by_name),
        cmocka_unit_test(loops_and_endless_nesting_end_with_a_limit),
        cmocka_unit_test(branches_that_share_a_schema_check_it_once),
        cmocka_unit_test(a_hundred_thousand_items_are_checked_for_repeats),
        cmocka_unit_test(patterns_that_backtrack_without_end_still_give_a_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Guides from JSON Schemas: what they accept against jsonschema's verdicts, what they write, what
// they refuse, and their limits.
#include "base/json.h"
#include "guide/harness.h"
#include "tokenloom/validate.h"

#define COMPACT OPTIONS(TL_WHITESPACE_COMPACT)
#define ANY_ORDER OPTIONS(TL_WHITESPACE_COMPACT, .any_property_order = true)
#define RELAXED OPTIONS(TL_WHITESPACE_COMPACT, .allow_unenforced = true)

static tl_tokenizer *vocabulary;
static tl_token byte_tokens[UINT8_MAX + 1];

static int load_vocabulary(void **state) {
    (void)state;
    vocabulary = words_and_bytes(WORDS("{\"", "\":", "\",\"", "\"]", "\"}", "a\"", "1,", ", \""));
    for (tl_token token = 1; (size_t)token < tl_tokenizer_size(vocabulary); token++) {
        size_t size = 0;
        const char *bytes = tl_tokenizer_token_bytes(vocabulary, token, &size);
        if (size == 1) {
            byte_tokens[(uint8_t)*bytes] = token;
        }
    }
    return 0;
}

static int free_vocabulary(void **state) {
    (void)state;
    tl_tokenizer_free(vocabulary);
    return 0;
}

static bool accepts(const tl_guide *guide, const char *text) {
    tl_guide_state *state = NULL;
    ASSERT_OK(tl_guide_start(&state, guide, TL_NO_BUDGET, &error));
    while (*text && tl_guide_advance(state, byte_tokens[(uint8_t)*text], NULL) == TL_OK) {
        text++;
    }
    const bool accepted = !*text && tl_guide_accepting(state);
    tl_guide_state_free(state);
    return accepted;
}

// From here on, single quotes stand for double ones. A text that starts with ! must be refused.
static void expect(const char *schema, const tl_guide_options *options, const char *const *texts) {
    tl_guide *guide = schema_guide(vocabulary, schema, options);
    for (; *texts; texts++) {
        const bool valid = **texts != '!';
        buffer text = {0};
        requote(&text, *texts + !valid);
        if (accepts(guide, text.data) != valid) {
            fail_msg("%.200s is wrong about %.200s", schema, *texts);
        }
        buffer_free(&text);
    }
    tl_guide_free(guide);
}

static tl_status compile(const char *schema, tl_error *error) {
    buffer text = {0};
    requote(&text, schema);
    tl_guide *guide = NULL;
    const tl_status status = tl_guide_from_schema(&guide, vocabulary, text.data, text.size,
                                                  OPTIONS(.name = "s.json"), error);
    tl_guide_free(guide);
    buffer_free(&text);
    return status;
}

static void expect_note(const char *schema, const tl_guide_options *options, const char *words) {
    tl_guide *guide = schema_guide(vocabulary, schema, options);
    size_t index = 0;
    while (tl_guide_note(guide, index) && !strstr(tl_guide_note(guide, index), words)) {
        index++;
    }
    if (!tl_guide_note(guide, index)) {
        fail_msg("\"%s\" is in none of the %zu notes", words, index);
    }
    tl_guide_free(guide);
}

// Appends `count` copies of `item`, with commas between them and each one's number for a #.
static void append_list(buffer *out, const char *item, int count) {
    for (int i = 0; i < count; i++) {
        assert_true(buffer_append_text(out, i > 0 ? "," : ""));
        for (const char *at = item; *at; at++) {
            assert_true(*at == '#' ? buffer_printf(out, "%d", i) : buffer_append(out, at, 1));
        }
    }
}

// Lasts until the next call on `out`.
static const char *with_list(buffer *out, const char *before, const char *item, int count,
                             const char *after) {
    out->size = 0;
    assert_true(buffer_append_text(out, before));
    append_list(out, item, count);
    assert_true(buffer_append_text(out, after));
    return out->data;
}

static void each_schema(const char *path,
                        void (*check)(const char *, const json_t *, const char *)) {
    json_t *groups = json_load_file(path, 0, NULL);
    assert_true(json_array_size(groups) >= 3);
    for (size_t g = 0; g < json_array_size(groups); g++) {
        const json_t *group = json_array_get(groups, g);
        const json_t *schemas = json_object_get(group, "schemas");
        for (size_t s = 0; s < json_array_size(schemas); s++) {
            const json_t *entry = json_array_get(schemas, s);
            check(json_string_value(json_object_get(entry, "schema")),
                  json_object_get(group, "documents"),
                  json_string_value(json_object_get(entry, "verdicts")));
        }
    }
    json_decref(groups);
}

static void check_verdicts(const char *schema, const json_t *documents, const char *verdicts) {
    tl_guide *guide = schema_guide(vocabulary, schema, ANY_ORDER);
    for (size_t i = 0; i < json_array_size(documents); i++) {
        const char *text = json_string_value(json_array_get(documents, i));
        if (accepts(guide, text) != (verdicts[i] == '1')) {
            fail_msg("%s is wrong about %s", schema, text);
        }
    }
    tl_guide_free(guide);
}

TEST(each_keyword_accepts_what_jsonschema_does) {
    each_schema(FIXTURES "/schemas.json", check_verdicts);
}

static void check_invalid(const char *schema, const json_t *documents, const char *verdicts) {
    tl_guide *guide = NULL;
    tl_guide_from_schema(&guide, vocabulary, schema, strlen(schema), ANY_ORDER, NULL);
    for (size_t i = 0; guide && i < json_array_size(documents); i++) {
        const char *text = json_string_value(json_array_get(documents, i));
        if (verdicts[i] == '0' && accepts(guide, text)) {
            fail_msg("%s accepts %s", schema, text);
        }
    }
    tl_guide_free(guide);
}

TEST(odd_spellings_let_nothing_invalid_through) {
    each_schema(FIXTURES "/validation.json", check_invalid);
}

static void write_at_random(buffer *out, const tl_guide *guide, size_t budget, uint64_t seed) {
    tl_guide_state *state = NULL;
    ASSERT_OK(tl_guide_start(&state, guide, budget, &error));
    uint64_t dice = random_start(seed);
    float scores[MOST_WORDS * 32];
    const size_t count = tl_tokenizer_size(vocabulary);
    for (size_t taken = 0; !tl_guide_ended(state); taken++) {
        assert_true(taken <= budget);
        for (size_t i = 0; i < count; i++) {
            scores[i] = (float)random_uniform(&dice);
        }
        tl_token token = END;
        ASSERT_OK(tl_guide_greedy(&token, state, scores, count, 0, &error));
        ASSERT_OK(tl_guide_advance(state, token, &error));
        size_t size = 0;
        const char *bytes = tl_tokenizer_token_bytes(vocabulary, token, &size);
        assert_true(buffer_append(out, bytes, token == END ? 0 : size));
    }
    tl_guide_state_free(state);
}

static void check_written(const char *schema, const json_t *documents, const char *verdicts) {
    (void)documents;
    (void)verdicts;
    tl_validator *validator = NULL;
    ASSERT_OK(tl_validator_new(&validator, schema, strlen(schema), NULL, &error));
    for (unsigned mode = 0; mode < 6; mode++) {
        tl_guide *guide =
            schema_guide(vocabulary, schema, OPTIONS(mode / 2, .any_property_order = mode % 2));
        for (size_t budget = 24; budget <= 96; budget *= 2) {
            buffer text = {0};
            write_at_random(&text, guide, budget, budget + mode);
            ASSERT_OK(tl_validator_check(validator, text.data, text.size, schema, &error));
            buffer_free(&text);
        }
        tl_guide_free(guide);
    }
    tl_validator_free(validator);
}

TEST(random_documents_are_valid_in_every_mode) {
    each_schema(FIXTURES "/schemas.json", check_written);
}

TEST(properties_come_in_the_order_of_the_schema) {
    const char *schema = "{'required': ['a'], 'properties': {'why': {}, 'a': {}, 'b': {}}}";
    expect(schema, COMPACT,
           WORDS("{'why':1,'a':2,'b':3}", "{'a':2}", "{'a':2,'z':1,'y':1}", "!{'a':2,'why':1}",
                 "!{'z':1,'a':2}", "!{'a':2,'z':1,'b':3}", "!{'why':1}"));
    expect(schema, ANY_ORDER, WORDS("{'b':3,'z':1,'a':2,'why':1}", "!{'b':3,'why':1}"));
    expect("{'allOf': [{'properties': {'b': {}}}, {'properties': {'a': {}, 'b': {}}}]}", COMPACT,
           WORDS("{'b':1,'a':2}", "!{'a':2,'b':1}"));
}

TEST(no_name_comes_twice) {
    const char *const *texts = WORDS("{'a':1,'z':1,'zz':1}", "!{'a':1,'a':1}", "!{'z':1,'z':1}",
                                     "!{'z':1,'\\u007a':1}", "{'z':{'z':1}}");
    expect("{'properties': {'a': {}}}", COMPACT, texts);
    expect("{'properties': {'a': {}}}", ANY_ORDER, texts);
}

TEST(long_items_that_differ_anywhere_are_distinct) {
    for (int size = 14; size < 120; size += 7) {
        buffer same = {0};
        buffer different = {0};
        assert_true(buffer_printf(&same, "!['%*s','b','%*s']", size, "a", size, "a"));
        assert_true(buffer_printf(&different, "['%*s','%*s','%-*s','%*s']", size, "a", size, "b",
                                  size, "a", size, ""));
        expect("{'items': {'type': 'string'}, 'uniqueItems': true}", COMPACT,
               WORDS(same.data, different.data));
        buffer_free(&same);
        buffer_free(&different);
    }
}

TEST(whitespace_follows_its_mode) {
    expect("true", DEFAULTS,
           WORDS("{'a': [1, 2], 'b': {}}", "!{'a':1}", "![1,2]", "![1,  2]", "![ ]", "! 1"));
    expect("true", COMPACT, WORDS("{'a':[1,2],'b':{}}", "!{'a': 1}", "![1, 2]"));
    const tl_guide_options *loose = OPTIONS(TL_WHITESPACE_FREE);
    expect("true", loose,
           WORDS("{\r\n\t'a' : [ 1 ,2 ] }", "[ ]", "[1,2]", "! 1", "![] ", "![1 2]"));
    buffer most = {0};
    buffer more = {0};
    assert_true(buffer_printf(&most, "[%40s1]", "") && buffer_printf(&more, "![%41s1]", ""));
    expect("true", loose, WORDS(most.data, more.data));
    buffer_free(&most);
    buffer_free(&more);
}

TEST(an_escape_counts_as_one_character) {
    expect("{'maxLength': 1}", COMPACT,
           WORDS("'\\u00e9'", "'\\ud83e\\uddf5'", "'\\/'", "!'\\ud83e'", "!'\\na'", "!'\t'"));
}

TEST(older_spellings_hold_where_no_draft_is_stated) {
    expect("{'minimum': 1, 'exclusiveMinimum': true}", COMPACT, WORDS("2", "!1"));
    expect("{'items': [{'const': 1}], 'additionalItems': false}", COMPACT,
           WORDS("[1]", "![2]", "![1,1]"));
    expect("{'$schema': 'urn:mine', 'dependencies': {'a': ['b']}}", ANY_ORDER,
           WORDS("{'a':1,'b':1}", "!{'a':1}"));
}

TEST(many_overlapping_branches_are_told_apart_by_their_required_names) {
    buffer schema = {0};
    with_list(&schema, "{'type': 'object', 'oneOf': [",
              "{'properties': {'a#': {'const': 1}, 'b#': {}}, 'required': ['a#', 'b#']}", 30, "]}");
    expect(schema.data, COMPACT,
           WORDS("{'a7':1,'b7':2}", "{'a7':1,'b7':2,'z':3}", "!{'a7':1}",
                 "!{'a7':1,'b7':2,'a8':1,'b8':2}"));
    expect_note(schema.data, COMPACT, "\"oneOf\" has many branches that overlap");
    buffer_free(&schema);
}

TEST(a_refusal_names_the_keyword_and_its_path) {
    static const char *const cases[][2] = {
        {"{'properties': {'a/b': {'uniqueItems': true}}}",
         "s.json: /properties/a~1b: \"uniqueItems\" cannot be enforced on items that may be"},
        {"{'items': {'prefixItems': [{}], 'uniqueItems': true}}", "/items: \"uniqueItems\""},
        {"{'not': {'uniqueItems': true}}", "/not: \"uniqueItems\" cannot be enforced where it"},
        {"{'anyOf': [{'type': 'null'}, {'pattern': '(a)\\\\1'}]}", "/anyOf/1: \"pattern\""},
        {"{'multipleOf': 0.123456789012345}", "s.json: \"multipleOf\""},
        {"{'items': {'$ref': 'other.json'}}", "/items: \"$ref\" cannot be enforced as other.json"},
        {"{'not': {'format': 'date'}}", "/not: \"format\" must fail for every document"},
        {"{'allOf': [{'$ref': '#'}]}", "leads back to itself"},
        {"{'$schema': 'http://json-schema.org/draft-03/schema#'}", "\"$schema\" names"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_FAILS(compile(cases[i][0], &error), TL_ERR_UNSUPPORTED, cases[i][1]);
    }
}

TEST(a_malformed_schema_is_refused_with_its_path) {
    static const char *const cases[][2] = {
        {"{'type': ", "line 1"},
        {"{'items': {'type': 'text'}}", "/items: \"type\" must be"},
        {"{'properties': {'a': 1}}", "/properties/a: a schema must be"},
        {"{'properties': {'a\\u0000': false}}", "without U+0000 in its names"},
        {"{'required': true}", "\"required\" must be a list of names"},
        {"{'minLength': -1}", "\"minLength\" must be a whole number"},
        {"{'pattern': '('}", "\"pattern\" has a pattern that cannot be used"},
        {"{'$ref': '#/$defs/a'}", "#/$defs/a, which the schema does not have"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_FAILS(compile(cases[i][0], &error), TL_ERR_FORMAT, cases[i][1]);
    }
}

TEST(a_schema_that_nothing_satisfies_is_an_error) {
    static const char *const cases[][2] = {
        {"false", "s.json: no output can satisfy it"},
        {"{'type': 'integer', 'minimum': 1.2, 'maximum': 1.8}", "s.json: no output"},
        {"{'type': 'string', 'pattern': '^abc', 'maxLength': 2}", "s.json: no output"},
        {"{'type': 'array', 'items': {'type': 'boolean'}, 'uniqueItems': true, 'minItems': 3}",
         "s.json: no output"},
        {"{'type': 'object', 'required': ['a'], 'properties': {'a': {'$ref': '#'}}}",
         "s.json: no output"},
        {"{'type': 'object', 'required': ['a'], 'properties': {'a': {'$ref': '#/$defs/b'}},"
         "'$defs': {'b': {'allOf': [{}, {'enum': []}]}}}",
         "s.json: /$defs/b/allOf/1: no output"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_FAILS(compile(cases[i][0], &error), TL_ERR_ARGUMENT, cases[i][1]);
    }
    expect("{'properties': {'a': {'enum': []}}}", COMPACT, WORDS("{}", "!{'a':1}"));
}

TEST(an_unenforced_keyword_is_named_and_the_rest_still_holds) {
    const char *schema = "{'items': {'uniqueItems': true, 'maxItems': 2}}";
    expect(schema, RELAXED, WORDS("[[{},{}]]", "![[1,2,3]]"));
    expect_note(schema, RELAXED, "schema: /items: \"uniqueItems\" is not enforced");
    expect("{'not': {'patternProperties': {'^(a|b)$': {'const': 1}}}}", RELAXED, WORDS("{'a':2}"));
    expect("{'not': {'$ref': 'other.json'}, 'type': 'null'}", RELAXED, WORDS("null", "!1"));
}

TEST(what_has_no_effect_gets_a_note) {
    expect_note("{'format': 'colour'}", DEFAULTS, "\"colour\", which no draft defines");
    expect_note("{'maxlength': 2}", DEFAULTS, "no effect in the schema's draft: \"maxlength\"");
    expect_note("{'not': {'format': 'date', 'minimum': 1}}", DEFAULTS,
                "/not: \"format\" must fail here");
}

TEST(large_bounds_and_lists_are_exact) {
    buffer schema = {0};
    buffer most = {0};
    buffer more = {0};
    assert_true(buffer_printf(&most, "'%100000s'", "") && buffer_printf(&more, "!'%100001s'", ""));
    expect("{'maxLength': 100000}", COMPACT, WORDS(most.data, more.data));
    expect("{'maxLength': 1000000}", COMPACT, WORDS(more.data + 1));
    expect(
        "{'maxItems': 100000}", COMPACT,
        WORDS(with_list(&most, "[", "1", 100000, "]"), with_list(&more, "![", "1", 100001, "]")));
    expect(with_list(&schema, "{'enum': [", "'w#'", 10000, "]}"), COMPACT,
           WORDS("'w0'", "'w9999'", "!'w10000'", "!'w'"));
    buffer_free(&schema);
    buffer_free(&most);
    buffer_free(&more);
}

TEST(a_long_multiple_of_a_large_step_can_be_written) {
    const char *schema = "{'type': 'integer', 'multipleOf': 0.123456789, 'minimum': 1}";
    expect(schema, COMPACT, WORDS("246913578", "!246913579", "!0"));
    tl_guide *guide = schema_guide(vocabulary, schema, COMPACT);
    buffer text = {0};
    write_at_random(&text, guide, 300, 1);
    uint64_t remainder = 0;
    for (size_t i = 0; i < text.size; i++) {
        remainder = (10 * remainder + (uint64_t)(text.data[i] - '0')) % 123456789;
    }
    assert_true(text.size >= 9 && remainder == 0);
    buffer_free(&text);
    tl_guide_free(guide);
}

TEST(an_exponent_has_at_most_three_digits) {
    expect("{'type': 'number'}", COMPACT, WORDS("1e-308", "!1e1000"));
}

TEST(each_limit_is_refused_by_name) {
    buffer schema = {0};
    with_list(&schema, "{'dependentRequired': {", "'a#': ['b#']", 20, "}}");
    ASSERT_FAILS(compile(schema.data, &error), TL_ERR_LIMIT,
                 "\"dependentRequired\" cannot be enforced as it makes more than 1,000 cases");
    expect(schema.data, RELAXED, WORDS("{}"));
    with_list(&schema, "{'allOf': [", "{'contains': {'const': #}}", 5, "]}");
    ASSERT_FAILS(compile(schema.data, &error), TL_ERR_LIMIT, "more than 4 kinds of item");
    ASSERT_FAILS(compile("{'contains': {}, 'minContains': 256}", &error), TL_ERR_LIMIT,
                 "256 combinations");
    ASSERT_FAILS(compile("{'minProperties': 257}", &error), TL_ERR_LIMIT, "\"minProperties\"");
    ASSERT_FAILS(compile("{'items': {'pattern': '^a+$', 'minLength': 300000}}", &error),
                 TL_ERR_LIMIT, "/items: \"pattern\" cannot be compiled");
    schema.size = 0;
    for (int i = 0; i < 600; i++) {
        assert_true(buffer_append_text(&schema, i < 299 ? "{'items':" : i == 299 ? "{" : "}"));
    }
    ASSERT_FAILS(compile(schema.data, &error), TL_ERR_LIMIT, "nests more than 256 deep");
    buffer_free(&schema);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_keyword_accepts_what_jsonschema_does),
        cmocka_unit_test(odd_spellings_let_nothing_invalid_through),
        cmocka_unit_test(random_documents_are_valid_in_every_mode),
        cmocka_unit_test(properties_come_in_the_order_of_the_schema),
        cmocka_unit_test(no_name_comes_twice),
        cmocka_unit_test(long_items_that_differ_anywhere_are_distinct),
        cmocka_unit_test(whitespace_follows_its_mode),
        cmocka_unit_test(an_escape_counts_as_one_character),
        cmocka_unit_test(older_spellings_hold_where_no_draft_is_stated),
        cmocka_unit_test(many_overlapping_branches_are_told_apart_by_their_required_names),
        cmocka_unit_test(a_refusal_names_the_keyword_and_its_path),
        cmocka_unit_test(a_malformed_schema_is_refused_with_its_path),
        cmocka_unit_test(a_schema_that_nothing_satisfies_is_an_error),
        cmocka_unit_test(an_unenforced_keyword_is_named_and_the_rest_still_holds),
        cmocka_unit_test(what_has_no_effect_gets_a_note),
        cmocka_unit_test(large_bounds_and_lists_are_exact),
        cmocka_unit_test(a_long_multiple_of_a_large_step_can_be_written),
        cmocka_unit_test(an_exponent_has_at_most_three_digits),
        cmocka_unit_test(each_limit_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, load_vocabulary, free_vocabulary);
}

// Sets of options: what they accept, and how they refuse the rest.
#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/options.h"
#include "support/testing.h"

static int open_set(void **state) {
    return (int)tl_options_new((tl_options **)state, NULL);
}

static int close_set(void **state) {
    tl_options_free(*state);
    return 0;
}

static tl_status set_json(tl_options *options, const char *json, tl_error *error) {
    return tl_options_set_json(options, json, strlen(json), error);
}

static void assert_stored(const tl_options *options, const char *name, const char *json) {
    json_t *expected = json_loads(json, JSON_DECODE_ANY, NULL);
    assert_true(json_equal(option_given(options, name), expected));
    json_decref(expected);
}

TEST(text_is_read_as_the_type_of_its_option) {
    static const char *const CASES[][3] = {
        {"top_p", ".5", "0.5"},
        {"top_p", "1e-6", "0.000001"},
        {"presence_penalty", "-2", "-2.0"},
        {"seed", "9223372036854775807", "9223372036854775807"},
        {"top_k", "010", "10"},
        {"ignore_eos", "True", "true"},
        {"ignore_eos", "0", "false"},
        {"weights", "Q8_0", "\"q8_0\""},
        {"isa", "AVX512", "\"avx512\""},
        {"revision", "007", "\"007\""},
        {"stop", "[1]", "[\"[1]\"]"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        ASSERT_OK(tl_options_set(*state, CASES[i][0], CASES[i][1], &error));
        assert_stored(*state, CASES[i][0], CASES[i][2]);
    }
}

TEST(a_bad_value_names_the_option_the_range_and_itself) {
    static const char *const CASES[][3] = {
        {"top_p", "1.5", "top_p: expected a number from 0 to 1; got 1.5"},
        {"top_p", "0,5", "got 0,5"},
        {"top_p", "", "got \"\""},
        {"temperature", "nan", "got nan"},
        {"temperature", "1e999", "got 1e999"},
        {"threads", "0", "threads: expected an integer from 1 to 1024; got 0"},
        {"threads", "2.5", "got 2.5"},
        {"max_tokens", "4294967297", "got 4294967297"},
        {"seed", "9223372036854775808", "from 0 to 2^63 - 1"},
        {"weights", "q8", "q4_k, q4_k_m; got q8"},
        {"weights", "q8_0, q4_0", "expected one of"},
        {"ignore_eos", "maybe", "true or false"},
        {"stop", "", "not empty"},
        {"stop", "\xFF", "UTF-8"},
        {"logit_bias", "the=1", "ID=NUMBER"},
        {"logit_bias", "-1=1", "got -1=1"},
        {"logit_bias", "4294967296=1", "ID=NUMBER"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        ASSERT_FAILS(tl_options_set(*state, CASES[i][0], CASES[i][1], &error), TL_ERR_ARGUMENT,
                     CASES[i][2]);
        assert_null(option_given(*state, CASES[i][0]));
    }
}

TEST(a_misspelt_or_shortened_name_suggests_the_nearest) {
    static const char *const CASES[][2] = {
        {"temprature", "did you mean temperature?"},
        {"temp", "did you mean temperature?"},
        {"top-p", "did you mean top_p?"},
        {"Top_K", "did you mean top_k?"},
        {"sede", "did you mean seed?"},
        {"max_new_tokens", "did you mean max_tokens?"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        ASSERT_FAILS(tl_options_set(*state, CASES[i][0], "1", &error), TL_ERR_ARGUMENT,
                     CASES[i][1]);
    }
    tl_error error;
    assert_int_equal(tl_options_set(*state, "colour", "1", &error), TL_ERR_ARGUMENT);
    assert_string_equal(error.message, "unknown option \"colour\"");
}

TEST(the_last_value_wins_unless_the_option_is_a_list) {
    ASSERT_OK(set_json(*state, "{\"top_k\": 3, \"stop\": [\"a\", \"b\"]}", &error));
    ASSERT_OK(set_json(*state, "{\"top_k\": 4.0, \"stop\": \"c\"}", &error));
    ASSERT_OK(tl_options_set(*state, "logit_bias", "{\"1\": 5, \"07\": 1}", &error));
    ASSERT_OK(tl_options_set(*state, "logit_bias", "7=-2.5", &error));
    assert_stored(*state, "top_k", "4");
    assert_stored(*state, "stop", "[\"a\", \"b\", \"c\"]");
    assert_stored(*state, "logit_bias", "{\"1\": 5, \"7\": -2.5}");
}

TEST(null_means_absent) {
    ASSERT_OK(set_json(*state, "\xEF\xBB\xBF{\"seed\": 1}\r\n", &error));
    ASSERT_OK(set_json(*state, "{\"seed\": null, \"top_p\": null}", &error));
    assert_stored(*state, "seed", "1");
    assert_null(option_given(*state, "top_p"));
}

TEST(json_with_one_wrong_field_changes_nothing) {
    ASSERT_OK(set_json(*state, "{\"stop\": \"a\"}", &error));
    ASSERT_FAILS(set_json(*state, "{\"stop\": \"b\", \"seed\": 1, \"top_p\": \"1\"}", &error),
                 TL_ERR_ARGUMENT, "top_p: expected a number from 0 to 1; got \"1\"");
    ASSERT_FAILS(set_json(*state, "{\"seed\": 1e17}", &error), TL_ERR_ARGUMENT, "seed");
    ASSERT_FAILS(set_json(*state, "{\"stop\": [\"b\", 3]}", &error), TL_ERR_ARGUMENT, "stop");
    ASSERT_FAILS(set_json(*state, "{\"isa\": \"auto\\u0000\"}", &error), TL_ERR_ARGUMENT, "isa");
    ASSERT_FAILS(set_json(*state, "[]", &error), TL_ERR_FORMAT, "expected a JSON object");
    ASSERT_FAILS(set_json(*state, "{\"seed\": }", &error), TL_ERR_FORMAT, "line 1, column 10");
    assert_stored(*state, "stop", "[\"a\"]");
    assert_null(option_given(*state, "seed"));
}

TEST(typed_setters_check_type_and_range) {
    ASSERT_OK(tl_options_set_integer(*state, "temperature", 2, &error));
    ASSERT_OK(tl_options_set_number(*state, "min_p", 0.25, &error));
    ASSERT_OK(tl_options_set_boolean(*state, "ignore_eos", true, &error));
    assert_true(option_number(*state, "temperature", 0) == 2);
    assert_true(option_number(*state, "min_p", 0) == 0.25);
    assert_true(option_is_true(*state, "ignore_eos"));
    ASSERT_FAILS(tl_options_set_number(*state, "min_p", NAN, &error), TL_ERR_ARGUMENT, "got NaN");
    ASSERT_FAILS(tl_options_set_integer(*state, "top_k", -1, &error), TL_ERR_ARGUMENT, "got -1");
    ASSERT_FAILS(tl_options_set_boolean(*state, "seed", true, &error), TL_ERR_ARGUMENT, "got true");
}

TEST(a_schema_stays_as_it_was_written) {
    ASSERT_OK(set_json(*state,
                       "{\"stop\":\"}\\\"\" ,\"sch\\u0065ma\" : {\"z\": [1e400, \"]}\\\\\"], "
                       "\"a\":123456789012345678901234567890}\n,\"seed\":1}",
                       &error));
    assert_string_equal(option_text(*state, "schema", ""),
                        "{\"z\": [1e400, \"]}\\\\\"], \"a\":123456789012345678901234567890}");
    assert_stored(*state, "seed", "1");
    ASSERT_OK(set_json(*state, "{\"schema\":false}", &error));
    assert_string_equal(option_text(*state, "schema", ""), "false");
    ASSERT_FAILS(set_json(*state, "{\"schema\": [1]}", &error), TL_ERR_ARGUMENT, "a JSON Schema");
    ASSERT_FAILS(set_json(*state, "{\"schema\": {]}", &error), TL_ERR_FORMAT, "column 13");
}

TEST(a_source_names_only_the_text_that_it_came_with) {
    ASSERT_OK(tl_options_set_from(*state, "schema", "{", "order.json", &error));
    ASSERT_FAILS(tl_options_check(*state, &error), TL_ERR_FORMAT, "order.json: line 1");
    ASSERT_OK(set_json(*state, "{\"schema\": \"[\", \"json_object\": false}", &error));
    ASSERT_FAILS(tl_options_check(*state, &error), TL_ERR_FORMAT, "schema: line 1");
}

TEST(a_set_is_given_back_as_json_without_its_source) {
    ASSERT_OK(tl_options_set(*state, "stop", "a", &error));
    ASSERT_OK(tl_options_set_from(*state, "schema", "true", "order.json", &error));
    char *json = NULL;
    ASSERT_OK(tl_options_get_json(&json, *state, &error));
    assert_string_equal(json, "{\"stop\":[\"a\"],\"schema\":\"true\"}");
    ASSERT_OK(set_json(*state, json, &error));
    assert_stored(*state, "stop", "[\"a\", \"a\"]");
    tl_free(json);
}

#define WITH_SET(test) cmocka_unit_test_setup_teardown(test, open_set, close_set)

TEST(a_search_displaces_sampling_by_its_json_number) {
    assert_true(tl_option_displaces("penalty_alpha", "0.6, \"n\": 2}", "top_p"));
    assert_true(tl_option_displaces("num_beams", "2}", "temperature"));
    assert_false(tl_option_displaces("num_beams", "2", "seed"));
    assert_false(tl_option_displaces("num_beams", "1", "temperature"));
    assert_false(tl_option_displaces("num_beams", "0x10", "temperature"));
    assert_false(tl_option_displaces("penalty_alpha", "inf", "temperature"));
}

TEST(a_guide_displaces_another_and_the_settings_that_it_does_not_take) {
    assert_true(tl_option_displaces("schema", "false", "regex"));
    assert_true(tl_option_displaces("regex", "\"a\"", "whitespace"));
    assert_false(tl_option_displaces("schema", "{}", "whitespace"));
    assert_false(tl_option_displaces("json_object", "false", "regex"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_SET(text_is_read_as_the_type_of_its_option),
        WITH_SET(a_bad_value_names_the_option_the_range_and_itself),
        WITH_SET(a_misspelt_or_shortened_name_suggests_the_nearest),
        WITH_SET(the_last_value_wins_unless_the_option_is_a_list),
        WITH_SET(null_means_absent),
        WITH_SET(json_with_one_wrong_field_changes_nothing),
        WITH_SET(typed_setters_check_type_and_range),
        WITH_SET(a_schema_stays_as_it_was_written),
        WITH_SET(a_source_names_only_the_text_that_it_came_with),
        WITH_SET(a_set_is_given_back_as_json_without_its_source),
        cmocka_unit_test(a_search_displaces_sampling_by_its_json_number),
        cmocka_unit_test(a_guide_displaces_another_and_the_settings_that_it_does_not_take),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

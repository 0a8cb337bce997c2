// JSON whose numbers keep every digit.
#include <string.h>

#include "base/exact_json.h"
#include "support/testing.h"

static tl_status parse(exact_json *out, const char *text, tl_error *error) {
    return exact_json_parse(out, text, strlen(text), "text", error);
}

TEST(numbers_keep_every_digit) {
    static const struct {
        const char *text;
        decimal value;
    } cases[] = {
        {"0", {"", 0, 0, false, true}},
        {"-0.00e7", {"", 0, 0, false, false}},
        {"1200", {"12", 2, 2, false, true}},
        {"-0.0250", {"25", 2, -3, true, false}},
        {"1e999", {"1", 1, 999, false, false}},
        {"10.5E-0999", {"105", 3, -1000, false, false}},
        {"123456789012345678901234567891", {"123456789012345678901234567891", 30, 0, false, true}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        exact_json json;
        ASSERT_OK(parse(&json, cases[i].text, &error));
        const decimal *got = exact_number(json.root);
        assert_string_equal(got->digits, cases[i].value.digits);
        assert_int_equal(got->count, cases[i].value.count);
        assert_int_equal(got->exponent, cases[i].value.exponent);
        assert_int_equal(got->negative, cases[i].value.negative);
        assert_int_equal(got->plain, cases[i].value.plain);
        exact_json_free(&json);
    }
}

TEST(numbers_are_ordered_by_value) {
    exact_json json;
    ASSERT_OK(parse(&json, "[-1e999,-10,-9.5,-9,-1e-999,0,0.1,0.10000000000000000001,2]", &error));
    for (size_t i = 0; i < json_array_size(json.root); i++) {
        for (size_t j = 0; j < json_array_size(json.root); j++) {
            const int order = decimal_compare(exact_number(json_array_get(json.root, i)),
                                              exact_number(json_array_get(json.root, j)));
            assert_int_equal(order < 0, i < j);
            assert_int_equal(order > 0, i > j);
        }
    }
    exact_json_free(&json);
}

TEST(equality_ignores_spelling_and_key_order) {
    exact_json json;
    ASSERT_OK(parse(&json,
                    "[{\"a\":[1],\"b\":\"2\\\"3\"}, {\"b\":\"2\\\"3\",\"a\":[10e-1]},"
                    " {\"a\":[true],\"b\":\"2\\\"3\"}]",
                    &error));
    const json_t *first = json_array_get(json.root, 0);
    assert_string_equal(json_string_value(json_object_get(first, "b")), "2\"3");
    assert_true(exact_equal(first, json_array_get(json.root, 1)));
    assert_false(exact_equal(first, json_array_get(json.root, 2)));
    exact_json_free(&json);
}

TEST(keys_may_hold_a_nul) {
    exact_json json;
    ASSERT_OK(parse(&json, "[{\"a\\u0000\" :1, \"a\\u00010\":2, \"\\\\u0000\":3}]", &error));
    const json_t *object = json_array_get(json.root, 0);
    assert_string_equal(exact_number(json_object_getn(object, "a\0", 2))->digits, "1");
    assert_string_equal(exact_number(json_object_get(object, "a\0010"))->digits, "2");
    assert_string_equal(exact_number(json_object_get(object, "\\u0000"))->digits, "3");
    exact_json_free(&json);
}

TEST(a_mistake_is_placed_in_the_text_as_written) {
    exact_json json;
    ASSERT_FAILS(parse(&json, "[1,\n1e999, 2 34]", &error), TL_ERR_FORMAT,
                 "text: line 2, column 11: ']' expected near '34'");
    assert_null(json.root);
    ASSERT_FAILS(parse(&json, "{\"\\u0000\":1,}", &error), TL_ERR_FORMAT, "column 13");
    ASSERT_FAILS(parse(&json, "", &error), TL_ERR_FORMAT, "it is empty");
    ASSERT_FAILS(parse(&json, "[\n 1e-123456789012345678]", &error), TL_ERR_LIMIT,
                 "line 2, column 2: an exponent");
    static const char *const broken[] = {"01", "1.", "-", "1e", "1e+", "1-2", "1.5.5", "\"\\"};
    for (size_t i = 0; i < sizeof broken / sizeof *broken; i++) {
        ASSERT_FAILS(parse(&json, broken[i], &error), TL_ERR_FORMAT, "line 1");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_keep_every_digit),
        cmocka_unit_test(numbers_are_ordered_by_value),
        cmocka_unit_test(equality_ignores_spelling_and_key_order),
        cmocka_unit_test(keys_may_hold_a_nul),
        cmocka_unit_test(a_mistake_is_placed_in_the_text_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

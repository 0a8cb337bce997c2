// JSON as people save it, and what they save in its place.
#include <string.h>

#include "base/json.h"
#include "support/testing.h"

static tl_status read_text(json_t **out, const char *text, tl_error *error) {
    return json_read_object(out, scratch_file("a.json", text, strlen(text)), error);
}

TEST(a_bom_and_windows_line_ends_change_nothing) {
    json_t *value = NULL;
    ASSERT_OK(read_text(&value, "\xEF\xBB\xBF{\r\n\"a\": 5\r\n}\r\n\r\n", &error));
    assert_int_equal(json_integer_value(json_object_get(value, "a")), 5);
    json_decref(value);
}

TEST(a_lone_string_may_hold_a_nul) {
    json_t *value = NULL;
    ASSERT_OK(json_parse(&value, "\"a\\u0000b\" not read", 10, "text", &error));
    assert_int_equal(json_string_length(value), 3);
    assert_memory_equal(json_string_value(value), "a\0b", 3);
    json_decref(value);
}

TEST(a_mistake_is_given_its_line_and_column) {
    json_t *value = NULL;
    ASSERT_FAILS(read_text(&value, "{\n\"a\": 1,\n  }", &error), TL_ERR_FORMAT,
                 "a.json: line 3, column 3");
    ASSERT_FAILS(read_text(&value, "{} {}", &error), TL_ERR_FORMAT, "line 1, column 4");
}

TEST(a_file_must_hold_an_object) {
    json_t *value = NULL;
    ASSERT_FAILS(read_text(&value, "[1]", &error), TL_ERR_FORMAT, "a.json: expected a JSON object");
    assert_null(value);
}

TEST(a_huge_integer_in_a_file_is_rounded_and_others_stay_exact) {
    json_t *value = NULL;
    ASSERT_OK(
        read_text(&value,
                  "\xEF\xBB\xBF{\"a\": 1000000000000000019884624838656, \"b\": 9007199254740993, "
                  "\"c\": -10000000000000000000}",
                  &error));
    assert_true(json_real_value(json_object_get(value, "a")) == 1e30);
    assert_int_equal(json_integer_value(json_object_get(value, "b")), 9007199254740993);
    assert_true(json_real_value(json_object_get(value, "c")) == -1e19);
    json_decref(value);
    ASSERT_FAILS(read_text(&value, "{\"a\": 1e999}", &error), TL_ERR_FORMAT, "overflow");
}

TEST(foreign_content_is_named) {
    json_t *value = NULL;
    ASSERT_FAILS(read_text(&value, "", &error), TL_ERR_FORMAT, "it is empty");
    ASSERT_FAILS(read_text(&value, "<!DOCTYPE html>", &error), TL_ERR_FORMAT, "a web page");
    ASSERT_FAILS(read_text(&value, "Found. Redirecting to /a", &error), TL_ERR_FORMAT, "curl -L");
    ASSERT_FAILS(read_text(&value, "Entry not found", &error), TL_ERR_FORMAT, "check the address");
    ASSERT_FAILS(read_text(&value, "\xFF\xFE{", &error), TL_ERR_FORMAT, "UTF-16");
    ASSERT_FAILS(read_text(&value, "version https://git-lfs", &error), TL_ERR_FORMAT, "Git LFS");
}

TEST(endless_nesting_is_refused) {
    static char brackets[100000];
    memset(brackets, '[', sizeof brackets);
    json_t *value = NULL;
    ASSERT_FAILS(json_parse(&value, brackets, sizeof brackets, "text", &error), TL_ERR_FORMAT,
                 "depth");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bom_and_windows_line_ends_change_nothing),
        cmocka_unit_test(a_lone_string_may_hold_a_nul),
        cmocka_unit_test(a_mistake_is_given_its_line_and_column),
        cmocka_unit_test(a_file_must_hold_an_object),
        cmocka_unit_test(a_huge_integer_in_a_file_is_rounded_and_others_stay_exact),
        cmocka_unit_test(foreign_content_is_named),
        cmocka_unit_test(endless_nesting_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The watermark's options: keys of 64 bits, and what turns marking on.
#include "harness.h"

static bool read_json(tl_watermark *out, const char *json) {
    tl_options *options = options_from(json);
    bool given = false;
    *out = (tl_watermark){.size = sizeof *out};
    ASSERT_OK(tl_watermark_from_options(out, &given, options, &error));
    tl_options_free(options);
    return given;
}

TEST(a_key_keeps_all_its_bits_as_a_number_or_a_string) {
    const struct {
        const char *json;
        uint64_t key;
    } cases[] = {
        {"{\"watermark_key\": 18446744073709551615}", UINT64_MAX},
        {"{\"watermark_key\": \"18446744073709551614\"}", UINT64_MAX - 1},
        {"{\"watermark_key\": 9007199254740993}", (1ULL << 53) + 1},
        {"{\"watermark_key\": 42.0}", 42},
        {"{\"watermark_key\": 0}", 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tl_watermark watermark;
        assert_true(read_json(&watermark, cases[i].json));
        assert_int_equal(watermark.key, cases[i].key);
    }
}

TEST(a_key_that_would_lose_bits_is_refused) {
    const char *const values[] = {
        "18446744073709551616", "-1", "\"-1\"", "1.5", "1e19", "\"\"", "\"12a\"", "true"};
    tl_options *options = options_from("{}");
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        char json[64];
        snprintf(json, sizeof json, "{\"watermark_key\": %s}", values[i]);
        ASSERT_FAILS(tl_options_set_json(options, json, strlen(json), &error), TL_ERR_ARGUMENT,
                     "watermark_key: expected an integer from 0 to 2^64 - 1");
    }
    tl_options_free(options);
}

TEST(any_one_option_turns_marking_on_with_the_default_key) {
    const char *const cases[] = {"{\"watermark_gamma\": 0.25}", "{\"watermark_delta\": 2}",
                                 "{\"watermark_place\": \"after_filters\"}"};
    tl_watermark watermark;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(read_json(&watermark, cases[i]));
        assert_true(watermark.key == 15485863 && watermark.gamma == 0.25 && watermark.delta == 2);
        assert_int_equal(watermark.after_filters, i == 2);
    }
    assert_false(read_json(&watermark, "{\"watermark_key\": null, \"seed\": 1}"));
}

TEST(a_struct_of_another_size_is_not_written) {
    tl_watermark watermark = {.size = 8};
    ASSERT_FAILS(tl_watermark_from_options(&watermark, NULL, NULL, &error), TL_ERR_ARGUMENT,
                 "size");
    assert_int_equal(watermark.key, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_key_keeps_all_its_bits_as_a_number_or_a_string),
        cmocka_unit_test(a_key_that_would_lose_bits_is_refused),
        cmocka_unit_test(any_one_option_turns_marking_on_with_the_default_key),
        cmocka_unit_test(a_struct_of_another_size_is_not_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

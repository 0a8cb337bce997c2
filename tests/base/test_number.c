// Numbers as text.
#include <math.h>
#include <stdlib.h>

#include "base/half.h"
#include "base/number.h"
#include "base/random.h"
#include "base/sizes.h"
#include "support/testing.h"

TEST(floats_print_in_their_shortest_form) {
    static const struct {
        float value;
        const char *text;
    } CASES[] = {
        {-0.31F, "-0.31"},        {-9999, "-9999.0"}, {-0.0F, "-0.0"},
        {1.0F / 3, "0.33333334"}, {1e-7F, "1e-07"},   {0x1p-149F, "1e-45"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        buffer out = {0};
        assert_true(number_append(&out, CASES[i].value));
        assert_string_equal(out.data, CASES[i].text);
        buffer_free(&out);
    }
}

TEST(printed_floats_read_back_to_the_same_bits) {
    uint64_t random = random_start(1);
    buffer out = {0};
    for (int i = 0; i < 20000; i++) {
        const uint32_t bits = (uint32_t)random_next(&random);
        if (isfinite(float_from_bits(bits))) {
            double read = 0;
            buffer_truncate(&out, 0);
            assert_true(number_append(&out, float_from_bits(bits)));
            assert_true(number_parse(out.data, &read));
            assert_int_equal(float_to_bits((float)read), bits);
        }
    }
    buffer_free(&out);
}

TEST(only_a_whole_finite_decimal_is_read) {
    static const char *const CASES[] = {"",     "-",   "1,5", "1.5.", "1e",
                                        "0x10", "inf", "nan", "1e999"};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        double value = 0;
        assert_false(number_parse(CASES[i], &value));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_print_in_their_shortest_form),
        cmocka_unit_test(printed_floats_read_back_to_the_same_bits),
        cmocka_unit_test(only_a_whole_finite_decimal_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

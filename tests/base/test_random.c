// The random stream against its published values.
#include "base/random.h"
#include "support/testing.h"

TEST(a_seed_is_mixed_by_splitmix64) {
    assert_int_equal(random_start(0), 0xE220A8397B1DCDAF);
    assert_int_equal(random_start(1234567), 6457827717110365317);
}

TEST(the_stream_is_xorshift64_with_shifts_13_7_17) {
    uint64_t random = 88172645463325252;
    assert_int_equal(random_next(&random), 8748534153485358512);
    assert_int_equal(random_next(&random), 3040900993826735515);
}

TEST(the_seed_that_mixes_to_zero_does_not_stick) {
    uint64_t random = random_start(0 - UINT64_C(0x9E3779B97F4A7C15));
    assert_int_not_equal(random_next(&random), 0);
}

TEST(neighbouring_seeds_start_independently) {
    enum { SIDE = 8, CELLS = SIDE * SIDE, EXPECTED = 1000 };
    int counts[CELLS] = {0};
    for (uint64_t pair = 0; pair < (uint64_t)CELLS * EXPECTED; pair++) {
        uint64_t first = random_start(2 * pair);
        uint64_t second = random_start(2 * pair + 1);
        counts[(int)(random_uniform(&first) * SIDE) * SIDE +
               (int)(random_uniform(&second) * SIDE)]++;
    }
    double chi_square = 0;
    for (int i = 0; i < CELLS; i++) {
        chi_square += (double)(counts[i] - EXPECTED) * (counts[i] - EXPECTED) / EXPECTED;
    }
    assert_true(chi_square < 103.4);  // the 99.9% point for 63 degrees of freedom
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seed_is_mixed_by_splitmix64),
        cmocka_unit_test(the_stream_is_xorshift64_with_shifts_13_7_17),
        cmocka_unit_test(the_seed_that_mixes_to_zero_does_not_stick),
        cmocka_unit_test(neighbouring_seeds_start_independently),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

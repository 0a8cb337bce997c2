// Our exp, log, sin and cos against the C library's in long double.
#include <float.h>
#include <math.h>

#include "base/elementary.h"
#include "base/random.h"
#include "base/sizes.h"
#include "support/testing.h"

enum { TRIALS = 50000 };

static void assert_within_one_unit(double got, long double exact, double argument) {
    const double size = fabs((double)exact);
    const long double units = fabsl(got - exact) / (nextafter(size, INFINITY) - size);
    if (!(units < 1)) {
        fail_msg("at %a: %a is %Lg units from %La", argument, got, units, exact);
    }
}

static void check_angle(double angle) {
    double sine = 0;
    double cosine = 0;
    sin_cos_of(angle, &sine, &cosine);
    assert_within_one_unit(sine, sinl(angle), angle);
    assert_within_one_unit(cosine, cosl(angle), angle);
}

static double between(uint64_t *random, double low, double high) {
    return low + (high - low) * random_uniform(random);
}

TEST(exp_is_within_one_unit_down_to_subnormals) {
    uint64_t random = random_start(1);
    const double ranges[][2] = {{-1e-8, 1e-8}, {-2, 2}, {-745, 709.7}, {-746, -705}};
    for (size_t i = 0; i < TRIALS * COUNT_OF(ranges); i++) {
        const double x = between(&random, ranges[i / TRIALS][0], ranges[i / TRIALS][1]);
        assert_within_one_unit(exp_of(x), expl(x), x);
    }
}

TEST(log_is_within_one_unit_near_one_and_at_every_exponent) {
    uint64_t random = random_start(2);
    for (int i = 0; i < TRIALS; i++) {
        const double points[] = {between(&random, 0.999, 1.001), between(&random, 0.3, 3),
                                 exp(between(&random, -744, 709))};
        for (size_t j = 0; j < COUNT_OF(points); j++) {
            assert_within_one_unit(log_of(points[j]), logl(points[j]), points[j]);
        }
    }
}

TEST(sine_and_cosine_are_within_one_unit_up_to_the_largest_angle) {
    uint64_t random = random_start(3);
    const double limits[] = {1e-6, 7, 1e5, 1.6e9};
    for (size_t i = 0; i < TRIALS * COUNT_OF(limits); i++) {
        check_angle(between(&random, -limits[i / TRIALS], limits[i / TRIALS]));
    }
}

TEST(angles_beside_a_multiple_of_half_pi_keep_their_precision) {
    uint64_t random = random_start(4);
    for (int i = 0; i < TRIALS; i++) {
        check_angle((double)(i * acosl(0)));
        check_angle((double)(floor(between(&random, 0, 1e9)) * acosl(0)));
    }
}

TEST(the_ends_of_each_range_give_the_usual_values) {
    assert_true(exp_of(0) == 1 && log_of(1) == 0);
    assert_true(exp_of(-INFINITY) == 0 && exp_of(-746) == 0);
    assert_true(exp_of(INFINITY) == INFINITY && exp_of(709.9) == INFINITY);
    assert_true(log_of(0) == -INFINITY && log_of(INFINITY) == INFINITY);
    assert_true(isnan(exp_of(NAN)) && isnan(log_of(NAN)) && isnan(log_of(-1)));
    assert_within_one_unit(log_of(DBL_MAX), logl(DBL_MAX), DBL_MAX);
    const double refused[] = {2e9, -INFINITY, NAN};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        double sine = 0;
        double cosine = 0;
        sin_cos_of(refused[i], &sine, &cosine);
        assert_true(isnan(sine) && isnan(cosine));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exp_is_within_one_unit_down_to_subnormals),
        cmocka_unit_test(log_is_within_one_unit_near_one_and_at_every_exponent),
        cmocka_unit_test(sine_and_cosine_are_within_one_unit_up_to_the_largest_angle),
        cmocka_unit_test(angles_beside_a_multiple_of_half_pi_keep_their_precision),
        cmocka_unit_test(the_ends_of_each_range_give_the_usual_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

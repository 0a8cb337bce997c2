// The filters that look at the whole distribution, on rows small enough to work by hand.
#include <float.h>

#include "sample/rows.h"

static row logs_of(row probabilities) {
    for (size_t i = 0; i < probabilities.count; i++) {
        probabilities.values[i] = logf(probabilities.values[i]);
    }
    return probabilities;
}

#define FILTERED(probabilities, ...) \
    distribution(logs_of(probabilities), WITH(.temperature = 1, __VA_ARGS__))

TEST(typical_takes_the_tokens_whose_surprise_is_nearest_to_the_entropy) {
    const row shares = ROW(.4, .3, .2, .1);
    assert_rows_equal(FILTERED(shares, .typical_p = 0.7), ROW(4. / 9, 3. / 9, 2. / 9, 0));
    assert_rows_equal(FILTERED(shares, .typical_p = 0.4), ROW(0, .6, .4, 0));
    assert_rows_equal(FILTERED(shares, .typical_p = DBL_TRUE_MIN), ROW(0, 1, 0, 0));
    assert_rows_equal(FILTERED(shares, .typical_p = 1), shares);
}

TEST(a_filter_after_typical_keeps_the_best_token_that_is_left) {
    assert_rows_equal(FILTERED(ROW(.4, .3, .2, .1), .typical_p = 0.4, .epsilon_cutoff = 0.9),
                      ROW(0, 1, 0, 0));
}

TEST(epsilon_cuts_at_a_probability) {
    assert_rows_equal(FILTERED(ROW(.6, .3, .1), .epsilon_cutoff = 0.2), ROW(2. / 3, 1. / 3, 0));
    assert_rows_equal(FILTERED(ROW(.4, .2, .4), .epsilon_cutoff = 1), ROW(.5, 0, .5));
}

TEST(eta_cuts_lower_where_the_entropy_is_high) {
    assert_rows_equal(FILTERED(ROW(.9, .08, .02), .eta_cutoff = 0.1), ROW(1, 0, 0));
    // The entropy is 1.28, so the cut is at 0.139.
    assert_rows_equal(FILTERED(ROW(.4, .3, .2, .1), .eta_cutoff = 0.25),
                      ROW(4. / 9, 3. / 9, 2. / 9, 0));
}

TEST(top_n_sigma_keeps_the_same_tokens_at_any_temperature) {
    const row logits = ROW(0, 1, -INFINITY, 2, 3);  // the deviation is 1.118
    for (int hundreds = 0; hundreds < 3; hundreds++) {
        const row got =
            distribution(logits, WITH(.temperature = 0.5 + 100 * hundreds, .top_n_sigma = 1.7));
        assert_true(got.values[1] == 0 && got.values[3] > 0);
    }
    assert_true(distribution(logits, WITH(.temperature = 1, .top_n_sigma = 1.8)).values[1] > 0);
}

TEST(xtc_spares_the_least_probable_of_the_top_choices) {
    const row shares = ROW(.4, .3, .2, .1);
    assert_rows_equal(FILTERED(shares, .xtc_probability = 1, .xtc_threshold = 0.15),
                      ROW(0, 0, 2. / 3, 1. / 3));
    assert_rows_equal(FILTERED(shares, .xtc_probability = 0.25, .xtc_threshold = 0.15),
                      ROW(.3, .225, .15 + 1. / 6, .075 + 1. / 12));
    assert_rows_equal(FILTERED(shares, .xtc_probability = 1, .xtc_threshold = 0.35), shares);
    assert_rows_equal(FILTERED(shares, .xtc_probability = 1, .xtc_threshold = 0.45), shares);
}

TEST(mirostat_keeps_at_least_the_best_token) {
    double mu = 0;
    const tl_sampling *sampling = WITH(.temperature = 1, .mirostat_mu = &mu);
    assert_int_equal(chosen(ROW(0.2, 2.5, 1, 0.3), sampling, NULL, 0.999), 1);
    assert_rows_equal(distribution(ROW(0, 2, 2), sampling), ROW(0, 1, 0));
}

TEST(mirostat_moves_mu_by_the_surprise_before_the_cut) {
    const row logits = logs_of(ROW(.5, .25, .125, .125));
    double mu = 2.5;
    const tl_sampling *sampling =
        WITH(.temperature = 1, .mirostat_mu = &mu, .mirostat_tau = 1.25, .mirostat_eta = 0.1);
    assert_rows_equal(distribution(logits, sampling), ROW(2. / 3, 1. / 3, 0, 0));
    assert_true(mu == 2.5);
    assert_int_equal(chosen(logits, sampling, NULL, 0.9), 1);
    assert_true(fabs(mu - (2.5 - 0.1 * (2 - 1.25))) < 1e-6);
}

TEST(a_watermark_after_the_filters_undoes_neither_xtc_nor_mirostat) {
    tl_watermark watermark = TL_WATERMARK_DEFAULTS;
    watermark.after_filters = true;
    const row logits = logs_of(ROW(.5, .25, .125, .125));
    const tl_sampling *xtc =
        WITH(.watermark = &watermark, .temperature = 1, .xtc_probability = 1, .xtc_threshold = 0.2);
    assert_int_equal(chosen(logits, xtc, SEEN(1, 0), 0), 1);
    double mu = 2.5;
    const tl_sampling *mirostat =
        WITH(.watermark = &watermark, .temperature = 1, .mirostat_mu = &mu, .mirostat_eta = 1);
    assert_int_equal(chosen(logits, mirostat, SEEN(1, 0), 0), 0);
    assert_true(fabs(mu - 1.5) < 1e-6);
}

TEST(extreme_rows_and_temperatures_leave_a_distribution) {
    const row rows[] = {ROW(FLT_MAX, -FLT_MAX, 0), ROW(-FLT_MAX, NAN), ROW(7, 7, 7),
                        ROW(0, -200, 1)};
    const double temperatures[] = {1e-300, 1, 1e300};
    const tl_sampling filters[] = {
        {.top_n_sigma = DBL_MAX},
        {.top_n_sigma = 1e-300},
        {.typical_p = 0.5},
        {.epsilon_cutoff = 1},
        {.eta_cutoff = 1},
        {.xtc_probability = 1, .xtc_threshold = DBL_MIN},
        {.mirostat_mu = &(double){-DBL_MAX}},
        {.mirostat_mu = &(double){DBL_MAX}},
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        for (size_t j = 0; j < COUNT_OF(rows) * COUNT_OF(temperatures); j++) {
            tl_sampling sampling = filters[i];
            sampling.size = sizeof sampling;
            sampling.temperature = temperatures[j / COUNT_OF(rows)];
            const row logits = rows[j % COUNT_OF(rows)];
            const row got = distribution(logits, &sampling);
            assert_true(fabsf(got.values[0] + got.values[1] + got.values[2] - 1) < 1e-6);
            assert_true(got.values[chosen(logits, &sampling, NULL, 0.5)] > 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(typical_takes_the_tokens_whose_surprise_is_nearest_to_the_entropy),
        cmocka_unit_test(a_filter_after_typical_keeps_the_best_token_that_is_left),
        cmocka_unit_test(epsilon_cuts_at_a_probability),
        cmocka_unit_test(eta_cuts_lower_where_the_entropy_is_high),
        cmocka_unit_test(top_n_sigma_keeps_the_same_tokens_at_any_temperature),
        cmocka_unit_test(xtc_spares_the_least_probable_of_the_top_choices),
        cmocka_unit_test(mirostat_keeps_at_least_the_best_token),
        cmocka_unit_test(mirostat_moves_mu_by_the_surprise_before_the_cut),
        cmocka_unit_test(a_watermark_after_the_filters_undoes_neither_xtc_nor_mirostat),
        cmocka_unit_test(extreme_rows_and_temperatures_leave_a_distribution),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

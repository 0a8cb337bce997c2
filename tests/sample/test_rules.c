// The penalties, the plain filters and the errors, on rows small enough to work by hand.
#include <float.h>

#include "sample/penalties.h"
#include "sample/rows.h"

static row penalized(row logits, const tl_sampling *sampling, const tl_history *history) {
    uint32_t tallies[LONGEST] = {0};
    penalties_apply(logits.values, tallies, logits.count, sampling, history);
    assert_memory_equal(tallies, (uint32_t[LONGEST]){0}, sizeof tallies);
    return logits;
}

TEST(greedy_takes_the_highest_logit_and_no_filter_or_number_matters) {
    assert_int_equal(chosen(ROW(0.1, 2.5, 0.3), WITH(.temperature = 0), NULL, 0.999), 1);
    assert_int_equal(chosen(ROW(0.1, 2.5, 0.3), WITH(.temperature = -1, .top_k = 2), NULL, 0), 1);
    assert_rows_equal(distribution(ROW(0.1, 2.5, 0.3), WITH(.temperature = 0)), ROW(0, 1, 0));
}

TEST(nan_never_wins) {
    assert_int_equal(chosen(ROW(NAN, -5, NAN, -7), WITH(.temperature = 0), NULL, 0), 1);
    assert_rows_equal(distribution(ROW(NAN, 1, -NAN, 1), WITH(.temperature = 1, .top_k = 2)),
                      ROW(0, 0.5, 0, 0.5));
}

TEST(ties_go_to_the_lowest_id) {
    const row tied = ROW(-1, -0.0F, 0, 0, 0);
    assert_int_equal(chosen(tied, WITH(.temperature = 0), NULL, 0), 1);
    assert_rows_equal(distribution(tied, WITH(.temperature = 1, .top_k = 2)), ROW(0, .5, .5, 0, 0));
    assert_rows_equal(distribution(ROW(1, 1, 1, 1), WITH(.temperature = 1, .top_p = 0.5)),
                      ROW(0.5, 0.5, 0, 0));
}

TEST(repetition_applies_once_for_each_seen_token) {
    const tl_sampling *sampling = WITH(.repetition_penalty = 1.5);
    assert_rows_equal(penalized(ROW(3, 2.9, 0.5), sampling, SEEN(1, 0)), ROW(2, 2.9, 0.5));
    assert_int_equal(chosen(ROW(3, 2.9, 0.5), sampling, SEEN(1, 0), 0), 1);
    assert_rows_equal(penalized(ROW(3, -2, -INFINITY), sampling, SEEN(2, 0, 1, 0, 1, 2)),
                      ROW(2, -3, -INFINITY));
    assert_int_equal(chosen(ROW(3, 2.9), WITH(.repetition_penalty = -2), SEEN(1, 0), 0), 0);
}

TEST(frequency_and_presence_count_the_output_only) {
    const tl_sampling *sampling = WITH(.frequency_penalty = 0.5, .presence_penalty = 0.25);
    assert_rows_equal(penalized(ROW(3, 3, 3, 3), sampling, SEEN(2, 0, 1, 1, 2, 2, 2)),
                      ROW(3, 2.25, 1.25, 3));
}

TEST(penalties_see_only_their_window_and_ignore_foreign_ids) {
    const tl_sampling *sampling =
        WITH(.repetition_penalty = 2, .frequency_penalty = 1, .penalty_window = 5);
    assert_rows_equal(penalized(ROW(8, 8, 8), sampling, SEEN(0, 0, 1, 1, -1, 3, INT32_MAX, 2)),
                      ROW(8, 3, 3));
}

TEST(the_strongest_penalties_leave_a_token) {
    const tl_sampling *sampling =
        WITH(.repetition_penalty = DBL_MIN, .frequency_penalty = DBL_MAX, .temperature = 1);
    assert_int_equal(chosen(ROW(30, -INFINITY), sampling, SEEN(0, 0, 0, 1), 0.9), 0);
}

TEST(bias_comes_after_the_penalties_and_is_clamped) {
    const tl_logit_bias bias[] = {{0, 2}, {1, 500}, {2, -INFINITY}};
    const tl_sampling *sampling =
        WITH(.repetition_penalty = 2, .logit_bias = bias, .logit_bias_count = 3);
    assert_rows_equal(penalized(ROW(4, 1, 1), sampling, SEEN(1, 0)), ROW(4, 101, -99));
}

TEST(top_p_keeps_the_token_that_crosses_the_threshold) {
    assert_rows_equal(distribution(ROW(6, 1, 0.5), WITH(.temperature = 1, .top_p = 0.9)),
                      ROW(1, 0, 0));
    const row logits = ROW(logf(0.2F), logf(0.5F), logf(0.3F));
    assert_rows_equal(distribution(logits, WITH(.temperature = 1, .top_p = 0.6)),
                      ROW(0, 0.625, 0.375));
}

TEST(top_p_sees_what_top_k_kept_renormalised) {
    const row logits = ROW(logf(0.2F), logf(0.5F), logf(0.3F));
    assert_rows_equal(distribution(logits, WITH(.temperature = 1, .top_k = 2, .top_p = 0.6)),
                      ROW(0, 1, 0));
}

TEST(min_p_cuts_in_proportion_to_the_best) {
    assert_rows_equal(distribution(ROW(3, 0, 0, 0), WITH(.temperature = 1, .min_p = 0.2)),
                      ROW(1, 0, 0, 0));
    assert_rows_equal(distribution(ROW(3, 0, 3), WITH(.temperature = 1, .min_p = 1)),
                      ROW(0.5, 0, 0.5));
}

TEST(a_tiny_temperature_or_top_p_gives_the_best_token) {
    const double tiny[] = {1e-6, 1e-300, DBL_TRUE_MIN};
    const row logits = ROW(20, 20.01, -INFINITY, 19);
    for (size_t i = 0; i < COUNT_OF(tiny); i++) {
        const tl_sampling *cold = WITH(.temperature = tiny[i], .top_p = 0.9, .min_p = 0.1);
        assert_rows_equal(distribution(logits, cold), ROW(0, 1, 0, 0));
        assert_rows_equal(distribution(logits, WITH(.temperature = 1, .top_p = tiny[i])),
                          ROW(0, 1, 0, 0));
    }
}

TEST(a_huge_temperature_is_uniform_over_the_best_tokens) {
    assert_rows_equal(distribution(ROW(1, -INFINITY, 9, 5), WITH(.temperature = 1e300, .top_k = 2)),
                      ROW(0, 0, 0.5, 0.5));
}

TEST(the_ends_of_the_random_range_draw_the_first_and_last_possible_token) {
    const row logits = ROW(-INFINITY, 0, 1, 0, -INFINITY);
    assert_int_equal(chosen(logits, WITH(.temperature = 1), NULL, 0), 1);
    assert_int_equal(chosen(logits, WITH(.temperature = 1), NULL, 1 - 0x1p-53), 3);
}

TEST(logprobs_list_only_possible_tokens_best_first) {
    const row logits = ROW(0, NAN, logf(2), -INFINITY, 0);
    tl_logprob top[LONGEST];
    size_t count = LONGEST;
    float logprob = 0;
    ASSERT_OK(tl_sample_logprobs(&logprob, top, &count, logits.values, logits.count, 1, &error));
    assert_true(logprob == -INFINITY);
    assert_int_equal(count, 3);
    assert_rows_equal(ROW(top[0].token, top[1].token, top[2].token), ROW(2, 0, 4));
    assert_rows_equal(ROW(top[0].logprob, top[2].logprob), ROW(logf(0.5F), logf(0.25F)));
    ASSERT_FAILS(tl_sample_logprobs(&logprob, NULL, NULL, logits.values, logits.count, 5, &error),
                 TL_ERR_ARGUMENT, "token 5");
}

TEST(a_row_with_no_finite_logit_or_an_overflow_is_its_own_error) {
    tl_token token = 0;
    for (int temperature = 0; temperature <= 1; temperature++) {
        const tl_sampling *sampling = WITH(.temperature = temperature);
        ASSERT_FAILS(try_sample(&token, ROW(-INFINITY, NAN), sampling, NULL, 0, &error),
                     TL_ERR_NO_TOKEN, "every logit");
        ASSERT_FAILS(try_sample(&token, ROW(1, INFINITY), sampling, NULL, 0, &error),
                     TL_ERR_NO_TOKEN, "+inf");
    }
}

TEST(a_wrong_setting_is_refused_by_name) {
    const tl_logit_bias outside = {2, 1};
    const struct {
        const tl_sampling *sampling;
        const char *words;
    } cases[] = {
        {&(tl_sampling){0}, "size"},
        {WITH(.temperature = NAN), "temperature"},
        {WITH(.top_p = -0.1), "top_p"},
        {WITH(.min_p = 1.5), "min_p"},
        {WITH(.typical_p = -1), "typical_p"},
        {WITH(.eta_cutoff = NAN), "eta_cutoff"},
        {WITH(.xtc_probability = 0.5), "xtc_threshold"},
        {WITH(.dry_multiplier = 1), "dry_base"},
        {WITH(.dry_sequence_breakers = (const char *[]){":"}, .dry_sequence_breaker_count = 1),
         "dry_tokenizer"},
        {WITH(.end_token_count = 1), "end_tokens"},
        {WITH(.mirostat_tau = 5), "mirostat_mu"},
        {WITH(.mirostat_mu = &(double){10}, .top_k = 1), "top_k does not go with mirostat_tau"},
        {WITH(.logit_bias = &outside, .logit_bias_count = 1), "logit_bias: token 2"},
    };
    tl_token token = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_FAILS(try_sample(&token, ROW(1, 2), cases[i].sampling, NULL, 0, &error),
                     TL_ERR_ARGUMENT, cases[i].words);
    }
    const tl_sampling *plain = WITH(.temperature = 1);
    ASSERT_FAILS(try_sample(&token, ROW(1), plain, NULL, 1, &error), TL_ERR_ARGUMENT, "random");
    ASSERT_FAILS(try_sample(&token, ROW(1), plain, SEEN(2, 0), 0, &error), TL_ERR_ARGUMENT,
                 "history");
    ASSERT_FAILS(tl_sample_greedy(&token, ROW(1).values, 0, &error), TL_ERR_ARGUMENT, "not 0");
    ASSERT_FAILS(tl_sample_greedy(&token, ROW(1).values, (size_t)INT32_MAX + 1, &error),
                 TL_ERR_ARGUMENT, "to 2147483647");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(greedy_takes_the_highest_logit_and_no_filter_or_number_matters),
        cmocka_unit_test(nan_never_wins),
        cmocka_unit_test(ties_go_to_the_lowest_id),
        cmocka_unit_test(repetition_applies_once_for_each_seen_token),
        cmocka_unit_test(frequency_and_presence_count_the_output_only),
        cmocka_unit_test(penalties_see_only_their_window_and_ignore_foreign_ids),
        cmocka_unit_test(the_strongest_penalties_leave_a_token),
        cmocka_unit_test(bias_comes_after_the_penalties_and_is_clamped),
        cmocka_unit_test(top_p_keeps_the_token_that_crosses_the_threshold),
        cmocka_unit_test(top_p_sees_what_top_k_kept_renormalised),
        cmocka_unit_test(min_p_cuts_in_proportion_to_the_best),
        cmocka_unit_test(a_tiny_temperature_or_top_p_gives_the_best_token),
        cmocka_unit_test(a_huge_temperature_is_uniform_over_the_best_tokens),
        cmocka_unit_test(the_ends_of_the_random_range_draw_the_first_and_last_possible_token),
        cmocka_unit_test(logprobs_list_only_possible_tokens_best_first),
        cmocka_unit_test(a_row_with_no_finite_logit_or_an_overflow_is_its_own_error),
        cmocka_unit_test(a_wrong_setting_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

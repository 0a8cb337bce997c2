// The rules of the cache policies, on the worked examples of their papers' definitions.
#include <math.h>

#include "support/testing.h"
#include "tokenloom/cache.h"

#define ASSERT_KEPT(count, kept, ...)                            \
    do {                                                         \
        const int32_t expected[] = {__VA_ARGS__};                \
        assert_int_equal(count, sizeof expected / sizeof *kept); \
        assert_memory_equal(kept, expected, sizeof expected);    \
    } while (0)

TEST(sinks_keep_the_first_and_the_last) {
    int32_t kept[20];
    ASSERT_KEPT(tl_keep_sinks(kept, 20, 4, 6), kept, 0, 1, 2, 3, 14, 15, 16, 17, 18, 19);
    ASSERT_KEPT(tl_keep_sinks(kept, 5, 4, 6), kept, 0, 1, 2, 3, 4);
    ASSERT_KEPT(tl_keep_sinks(kept, 2, SIZE_MAX, SIZE_MAX), kept, 0, 1);
    ASSERT_KEPT(tl_keep_sinks(kept, 9, 0, 2), kept, 7, 8);
}

TEST(h2o_keeps_the_recent_and_then_the_heaviest) {
    const float paid[] = {5, 1, 9, 2, 7, 0, 0};
    int32_t kept[7];
    ASSERT_KEPT(tl_keep_h2o(kept, paid, 7, 4, 2), kept, 2, 4, 5, 6);
    ASSERT_KEPT(tl_keep_h2o(kept, paid, 7, 2, 5), kept, 5, 6);
    ASSERT_KEPT(tl_keep_h2o(kept, paid, 7, 3, 0), kept, 0, 2, 4);
    ASSERT_KEPT(tl_keep_h2o(kept, paid, 3, 4, 2), kept, 0, 1, 2);
    assert_int_equal(tl_keep_h2o(kept, paid, 7, 0, 2), 0);
}

TEST(of_equal_scores_the_earlier_stays_and_nan_comes_last) {
    const float paid[] = {NAN, -0.0F, -3, 0, INFINITY, 0, -INFINITY, NAN};
    int32_t kept[8];
    ASSERT_KEPT(tl_keep_h2o(kept, paid, 8, 3, 0), kept, 1, 3, 4);
    ASSERT_KEPT(tl_keep_h2o(kept, paid, 8, 7, 0), kept, 0, 1, 2, 3, 4, 5, 6);
}

TEST(snapkv_keeps_the_window_and_what_it_attends_to) {
    const float paid[] = {0.1F, 1.55F, 0.1F, 0.07F};
    int32_t kept[6];
    size_t count = 0;
    for (size_t kernel = 0; kernel < 2; kernel++) {
        ASSERT_OK(tl_keep_snapkv(kept, &count, paid, 6, 3, 2, TL_POOLING_AVERAGE, kernel, &error));
        ASSERT_KEPT(count, kept, 1, 4, 5);
    }
    ASSERT_OK(tl_keep_snapkv(kept, &count, paid, 6, 6, 2, TL_POOLING_AVERAGE, 1, &error));
    ASSERT_KEPT(count, kept, 0, 1, 2, 3, 4, 5);
    ASSERT_OK(tl_keep_snapkv(kept, &count, paid, 6, 1, 2, TL_POOLING_AVERAGE, 1, &error));
    ASSERT_KEPT(count, kept, 5);
    ASSERT_FAILS(tl_keep_snapkv(kept, &count, paid, 6, 3, 2, TL_POOLING_MAX, 4, &error),
                 TL_ERR_ARGUMENT, "odd");
}

// Sums of three are 5, 5, 3, 6, 9, 6, and their maxima 5, 5, 3, 3, 3, 3.
TEST(average_pooling_pads_with_zeros_and_max_pooling_spreads_a_peak) {
    const float paid[] = {5, 0, 0, 3, 3, 3};
    int32_t kept[4];
    size_t count = 0;
    ASSERT_OK(tl_keep_snapkv(kept, &count, paid, 7, 4, 1, TL_POOLING_AVERAGE, 3, &error));
    ASSERT_KEPT(count, kept, 3, 4, 5, 6);
    ASSERT_OK(tl_keep_snapkv(kept, &count, paid, 7, 3, 1, TL_POOLING_MAX, 3, &error));
    ASSERT_KEPT(count, kept, 0, 1, 6);
}

TEST(pyramid_budgets_fall_evenly) {
    const size_t expected[] = {160, 136, 112, 88, 64, 40, 0};
    for (size_t i = 0; i < 7; i++) {
        assert_int_equal(tl_pyramid_budget(i, 6, 600, 40), expected[i]);
    }
    assert_int_equal(tl_pyramid_budget(0, 6, 600, 500), 100);
    assert_int_equal(tl_pyramid_budget(5, 6, 600, 500), 100);
}

TEST(pyramid_budgets_add_up_to_their_total) {
    for (size_t layers = 1; layers < 33; layers++) {
        for (size_t total = 0; total < 400; total += 7) {
            size_t sum = 0;
            for (size_t i = 0; i < layers; i++) {
                const size_t share = tl_pyramid_budget(i, layers, total, total % 5);
                assert_true(share <= total);
                sum += share;
            }
            assert_int_equal(sum, total);
        }
    }
}

TEST(self_extend_groups_the_distances_beyond_its_window) {
    assert_int_equal(tl_self_extend_distance(1000, 997, 8, 4), 3);
    assert_int_equal(tl_self_extend_distance(1000, 200, 8, 4), 104);
    assert_int_equal(tl_self_extend_distance(1000, 200, 1, 4), 800);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sinks_keep_the_first_and_the_last),
        cmocka_unit_test(h2o_keeps_the_recent_and_then_the_heaviest),
        cmocka_unit_test(of_equal_scores_the_earlier_stays_and_nan_comes_last),
        cmocka_unit_test(snapkv_keeps_the_window_and_what_it_attends_to),
        cmocka_unit_test(average_pooling_pads_with_zeros_and_max_pooling_spreads_a_peak),
        cmocka_unit_test(pyramid_budgets_fall_evenly),
        cmocka_unit_test(pyramid_budgets_add_up_to_their_total),
        cmocka_unit_test(self_extend_groups_the_distances_beyond_its_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

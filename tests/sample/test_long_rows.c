// Long rows: the filters against a plain sort, and the draw against its distribution.
#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "support/testing.h"
#include "tokenloom/sample.h"

enum { SIZE = 5003 };

static float logits[SIZE];
static float probabilities[SIZE];

// A bell of the given width; a `step` above 0 rounds the logits, so that many tie.
static void fill_row(tl_random *random, double centre, double width, double step) {
    for (int id = 0; id < SIZE; id++) {
        const double radius = sqrt(-2 * log(1 - tl_random_next(random)));
        const double logit = centre + width * radius * cos(2 * M_PI * tl_random_next(random));
        logits[id] = (float)(step > 0 ? round(logit / step) * step : logit);
    }
}

static tl_sampler *new_sampler(size_t size) {
    tl_sampler *sampler = NULL;
    ASSERT_OK(tl_sampler_new(&sampler, size, &error));
    return sampler;
}

static tl_token draw(tl_sampler *sampler, const tl_sampling *sampling, double random) {
    tl_token token = -1;
    ASSERT_OK(tl_sample(&token, sampler, logits, sampling, NULL, random, &error));
    return token;
}

static int best_first(const void *left, const void *right) {
    const int a = *(const int *)left;
    const int b = *(const int *)right;
    if (logits[a] == logits[b]) {
        return a - b;
    }
    return logits[a] > logits[b] ? -1 : 1;
}

static size_t count_kept(const int *order, const tl_sampling *sampling) {
    const size_t count = sampling->top_k > 0 ? sampling->top_k : SIZE;
    double total = 0;
    for (size_t rank = 0; rank < count; rank++) {
        total += exp((double)logits[order[rank]] - logits[order[0]]);
    }
    size_t kept = 0;
    for (double sum = 0; kept < count && (sampling->top_p == 1 || sum < sampling->top_p * total);) {
        sum += exp((double)logits[order[kept++]] - logits[order[0]]);
    }
    return kept;
}

TEST(top_k_and_top_p_keep_what_sorting_keeps) {
    const double shapes[][3] = {{0, 1, 0},     {0, 4, 0},    {-100, 3, 0}, {20, 0.001, 0},
                                {0, 2, 0.125}, {-3, 1, 1.0}, {1, 0, 0}};
    const size_t ks[] = {0, 1, 40, 312, 313, 3001};
    const double ps[] = {1, 0.013, 0.613, 0.951};
    static int order[SIZE];
    tl_sampler *sampler = new_sampler(SIZE);
    tl_random random = tl_random_start(1);
    for (size_t shape = 0; shape < COUNT_OF(shapes); shape++) {
        fill_row(&random, shapes[shape][0], shapes[shape][1], shapes[shape][2]);
        for (int id = 0; id < SIZE; id++) {
            order[id] = id;
        }
        qsort(order, SIZE, sizeof *order, best_first);
        for (size_t i = 0; i < COUNT_OF(ks) * COUNT_OF(ps); i++) {
            const tl_sampling sampling = {.size = sizeof sampling,
                                          .temperature = 1,
                                          .top_k = ks[i / COUNT_OF(ps)],
                                          .top_p = ps[i % COUNT_OF(ps)]};
            ASSERT_OK(
                tl_sample_distribution(probabilities, sampler, logits, &sampling, NULL, &error));
            const size_t kept = count_kept(order, &sampling);
            for (size_t rank = 0; rank < SIZE; rank++) {
                assert_int_equal(probabilities[order[rank]] > 0, rank < kept);
            }
        }
        tl_token best = -1;
        ASSERT_OK(tl_sample_greedy(&best, logits, SIZE, &error));
        assert_int_equal(best, order[0]);
    }
    tl_sampler_free(sampler);
}

TEST(filters_that_drop_nothing_do_not_change_the_draw) {
    const tl_sampling plain = {.size = sizeof plain, .temperature = 0.8};
    tl_sampling idle = plain;
    idle.top_k = SIZE - 1;
    idle.top_p = 1 - 1e-12;
    idle.min_p = 1e-30;
    idle.top_n_sigma = 100;
    idle.typical_p = 1 - 1e-12;
    idle.epsilon_cutoff = 1e-30;
    idle.eta_cutoff = 1e-30;
    idle.xtc_probability = 0.5;
    idle.xtc_threshold = 0.4;
    tl_sampler *sampler = new_sampler(SIZE);
    tl_random random = tl_random_start(2);
    fill_row(&random, 0, 1, 0);
    logits[7] = -INFINITY;
    for (int i = 0; i < 300; i++) {
        const double number = tl_random_next(&random);
        assert_int_equal(draw(sampler, &plain, number), draw(sampler, &idle, number));
    }
    tl_sampler_free(sampler);
}

TEST(masking_tokens_gives_the_same_bits_as_filtering_them_out) {
    static float masked[SIZE];
    tl_sampling sampling = {.size = sizeof sampling, .temperature = 1.3, .top_k = 100};
    tl_sampler *sampler = new_sampler(SIZE);
    tl_random random = tl_random_start(3);
    fill_row(&random, 0, 3, 0);
    ASSERT_OK(tl_sample_distribution(probabilities, sampler, logits, &sampling, NULL, &error));
    for (int id = 0; id < SIZE; id++) {
        logits[id] = probabilities[id] > 0 ? logits[id] : -INFINITY;
    }
    sampling.top_k = 0;
    ASSERT_OK(tl_sample_distribution(masked, sampler, logits, &sampling, NULL, &error));
    assert_memory_equal(masked, probabilities, sizeof masked);
    tl_sampler_free(sampler);
}

TEST(draws_pass_a_chi_square_test) {
    enum { TOKENS = 51, DRAWS = 100000 };
    const tl_sampling sampling = {.size = sizeof sampling, .temperature = 1.5};
    tl_sampler *sampler = new_sampler(TOKENS);
    tl_random random = tl_random_start(4);
    fill_row(&random, 0, 2, 0);
    int counts[TOKENS] = {0};
    for (int i = 0; i < DRAWS; i++) {
        counts[draw(sampler, &sampling, tl_random_next(&random))]++;
    }
    double total = 0;
    for (int id = 0; id < TOKENS; id++) {
        total += exp(logits[id] / sampling.temperature);
    }
    double chi_square = 0;
    for (int id = 0; id < TOKENS; id++) {
        const double expected = DRAWS * exp(logits[id] / sampling.temperature) / total;
        chi_square += (counts[id] - expected) * (counts[id] - expected) / expected;
    }
    assert_true(chi_square < 86.66);  // the 99.9% point for 50 degrees of freedom
    tl_sampler_free(sampler);
}

// The reference tosses XTC's coin apart from the draw: here 2 tokens of 4 reach the threshold.
TEST(draws_under_xtc_pass_a_chi_square_test) {
    enum { DRAWS = 100000 };
    const double shares[] = {0.15, 0.5, 0.05, 0.3};
    const double without_top[] = {0.3, 0, 0.1, 0.6};
    const tl_sampling sampling = {
        .size = sizeof sampling, .temperature = 1, .xtc_probability = 0.3, .xtc_threshold = 0.2};
    tl_sampler *sampler = new_sampler(COUNT_OF(shares));
    tl_random random = tl_random_start(5);
    for (size_t id = 0; id < COUNT_OF(shares); id++) {
        logits[id] = (float)log(shares[id]);
    }
    int counts[COUNT_OF(shares)] = {0};
    for (int i = 0; i < DRAWS; i++) {
        counts[draw(sampler, &sampling, tl_random_next(&random))]++;
    }
    double chi_square = 0;
    for (size_t id = 0; id < COUNT_OF(shares); id++) {
        const double expected = DRAWS * (0.7 * shares[id] + 0.3 * without_top[id]);
        chi_square += (counts[id] - expected) * (counts[id] - expected) / expected;
    }
    assert_true(chi_square < 16.27);  // the 99.9% point for 3 degrees of freedom
    tl_sampler_free(sampler);
}

TEST(mirostat_holds_the_mean_surprise_at_tau) {
    enum { DRAWS = 2000 };
    double mu = 10;
    const tl_sampling sampling = {.size = sizeof sampling,
                                  .temperature = 1,
                                  .mirostat_mu = &mu,
                                  .mirostat_tau = 5,
                                  .mirostat_eta = 0.1};
    tl_sampler *sampler = new_sampler(SIZE);
    tl_random random = tl_random_start(6);
    double total = 0;
    for (int id = 0; id < SIZE; id++) {  // Zipf's law
        logits[id] = (float)-log(id + 1);
        total += 1.0 / (id + 1);
    }
    double surprise = 0;
    for (int i = 0; i < DRAWS; i++) {
        surprise += log2(total * (draw(sampler, &sampling, tl_random_next(&random)) + 1));
    }
    assert_true(fabs(surprise / DRAWS - 5) < 0.05);
    tl_sampler_free(sampler);
}

TEST(blocks_of_masked_tokens_change_no_bit_under_any_filter) {
    enum { SHORT = 1000, GAP = 4000 };
    static float spaced[SIZE];
    static float got[SIZE];
    const tl_sampling filters[] = {
        {.top_n_sigma = 2},
        {.typical_p = 0.7},
        {.epsilon_cutoff = 0.001},
        {.eta_cutoff = 0.01},
        {.xtc_probability = 0.5, .xtc_threshold = 0.01},
        {.mirostat_mu = &(double){9}},
    };
    tl_random random = tl_random_start(7);
    fill_row(&random, 0, 2, 0);
    for (int id = 0; id < SIZE; id++) {
        spaced[id] = id < GAP || id >= GAP + SHORT ? -INFINITY : logits[id - GAP];
    }
    tl_sampler *narrow = new_sampler(SHORT);
    tl_sampler *wide = new_sampler(SIZE);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        tl_sampling sampling = filters[i];
        sampling.size = sizeof sampling;
        sampling.temperature = 0.9;
        ASSERT_OK(tl_sample_distribution(probabilities, narrow, logits, &sampling, NULL, &error));
        ASSERT_OK(tl_sample_distribution(got, wide, spaced, &sampling, NULL, &error));
        assert_memory_equal(got + GAP, probabilities, SHORT * sizeof *got);
    }
    tl_sampler_free(narrow);
    tl_sampler_free(wide);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(top_k_and_top_p_keep_what_sorting_keeps),
        cmocka_unit_test(filters_that_drop_nothing_do_not_change_the_draw),
        cmocka_unit_test(masking_tokens_gives_the_same_bits_as_filtering_them_out),
        cmocka_unit_test(draws_pass_a_chi_square_test),
        cmocka_unit_test(draws_under_xtc_pass_a_chi_square_test),
        cmocka_unit_test(mirostat_holds_the_mean_surprise_at_tau),
        cmocka_unit_test(blocks_of_masked_tokens_change_no_bit_under_any_filter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

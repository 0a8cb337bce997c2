// The watermark's green lists, marking and detection, against transformers and worked examples.
#include <math.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/sizes.h"
#include "sample/watermark_list.h"
#include "support/testing.h"
#include "tokenloom/sample.h"

enum { LONGEST = 128, VOCABULARY = 1000 };

static const tl_watermark DEFAULTS = TL_WATERMARK_DEFAULTS;

static json_t *read_cases(const char *name) {
    json_t *fixture = NULL;
    ASSERT_OK(json_read_object(&fixture, FIXTURES "/watermark.json", &error));
    json_t *cases = json_incref(json_object_get(fixture, name));
    json_decref(fixture);
    assert_true(json_array_size(cases) > 0);
    return cases;
}

static double number(const json_t *test, const char *name) {
    assert_true(json_is_number(json_object_get(test, name)));
    return json_number_value(json_object_get(test, name));
}

static double number_at(const json_t *test, const char *name, size_t index) {
    return json_number_value(json_array_get(json_object_get(test, name), index));
}

static tl_watermark watermark_of(const json_t *test) {
    tl_watermark watermark = DEFAULTS;
    watermark.key = strtoull(json_string_value(json_object_get(test, "key")), NULL, 10);
    watermark.gamma = number(test, "gamma");
    return watermark;
}

static tl_watermark_score score_of(const tl_token *tokens, size_t count, unsigned flags) {
    tl_watermark_score score;
    ASSERT_OK(
        tl_watermark_detect(&score, NULL, &DEFAULTS, VOCABULARY, tokens, count, flags, &error));
    return score;
}

// Each token after the first is a new one, drawn from a flat row where green always wins.
static void fill_green(tl_token *tokens, size_t count) {
    tl_watermark watermark = DEFAULTS;
    watermark.delta = 100;
    const tl_sampling sampling = {
        .size = sizeof sampling, .watermark = &watermark, .temperature = 1};
    float logits[VOCABULARY] = {0};
    tl_random random = tl_random_start(1);
    tl_sampler *sampler = NULL;
    ASSERT_OK(tl_sampler_new(&sampler, VOCABULARY, &error));
    tokens[0] = 1;
    for (size_t i = 1; i < count; i++) {
        logits[tokens[i - 1]] = -INFINITY;
        ASSERT_OK(tl_sample(&tokens[i], sampler, logits, &sampling, &(tl_history){tokens, i, 1},
                            tl_random_next(&random), &error));
    }
    tl_sampler_free(sampler);
}

TEST(green_lists_are_those_of_transformers_for_every_size_of_key) {
    json_t *cases = read_cases("lists");
    arena memory = {0};
    green_list list = {0};
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *test = json_array_get(cases, i);
        const size_t size = (size_t)number(test, "size");
        if (size != list.vocabulary_size) {
            assert_true(green_list_allocate(&list, size, &memory));
        }
        const tl_watermark watermark = watermark_of(test);
        green_list_make(&list, &watermark, (tl_token)number(test, "previous"));
        uint64_t count = 0;
        uint64_t squares = 0;
        for (uint64_t id = 0; id < size; id++) {
            count += list.is_green[id];
            squares += list.is_green[id] * id * id;
        }
        assert_int_equal(count, number(test, "count"));
        assert_int_equal(squares, number(test, "squares"));
    }
    arena_free(&memory);
    json_decref(cases);
}

static void check_row(const json_t *test, const char *place, bool after_filters) {
    const tl_watermark watermark = {sizeof watermark, DEFAULTS.key, 0.5, 1.5, after_filters};
    const tl_sampling sampling = {
        .size = sizeof sampling,
        .watermark = &watermark,
        .temperature = number(test, "temperature"),
        .top_k = (size_t)number(test, "top_k"),
    };
    const size_t size = json_array_size(json_object_get(test, "logits"));
    float logits[LONGEST];
    for (size_t id = 0; id < size; id++) {
        logits[id] = (float)number_at(test, "logits", id);
    }
    const tl_token prompt[] = {0, (tl_token)number(test, "previous")};
    const tl_history history = {prompt, 2, 2};
    tl_sampler *sampler = NULL;
    float got[LONGEST];
    ASSERT_OK(tl_sampler_new(&sampler, size, &error));
    ASSERT_OK(tl_sample_distribution(got, sampler, logits, &sampling, &history, &error));
    double below = 0;
    for (size_t id = 0; id < size; id++) {
        const double expected = number_at(test, place, id);
        assert_true(fabs(got[id] - expected) <= 3e-5 * expected);
        if (expected > 1e-4) {
            tl_token token = -1;
            ASSERT_OK(tl_sample(&token, sampler, logits, &sampling, &history, below + expected / 2,
                                &error));
            assert_int_equal(token, id);
        }
        below += expected;
    }
    tl_sampler_free(sampler);
}

TEST(probabilities_and_draws_are_those_of_transformers_in_both_places) {
    json_t *cases = read_cases("rows");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        check_row(json_array_get(cases, i), "with_bias", false);
        check_row(json_array_get(cases, i), "after_filters", true);
    }
    json_decref(cases);
}

TEST(without_a_predecessor_there_is_no_bias) {
    const tl_sampling sampling = {
        .size = sizeof sampling, .watermark = &DEFAULTS, .temperature = 1};
    const float logits[8] = {0};
    const tl_token outside[] = {8, -1};
    const tl_history histories[] = {{0}, {outside, 1, 1}, {outside, 2, 1}};
    tl_sampler *sampler = NULL;
    ASSERT_OK(tl_sampler_new(&sampler, COUNT_OF(logits), &error));
    for (size_t i = 0; i < COUNT_OF(histories); i++) {
        float got[COUNT_OF(logits)];
        ASSERT_OK(tl_sample_distribution(got, sampler, logits, &sampling, &histories[i], &error));
        for (size_t id = 0; id < COUNT_OF(got); id++) {
            assert_true(got[id] == 0.125F);
        }
    }
    tl_sampler_free(sampler);
}

TEST(a_token_that_is_ruled_out_stays_so_at_any_temperature) {
    const double temperatures[] = {0, 1e-300, 1, 1e300};
    const float logits[] = {-INFINITY, NAN, -3e38F, -INFINITY};
    tl_sampler *sampler = NULL;
    ASSERT_OK(tl_sampler_new(&sampler, COUNT_OF(logits), &error));
    for (size_t i = 0; i < 8 * COUNT_OF(temperatures); i++) {
        const tl_watermark watermark = {sizeof watermark, DEFAULTS.key, 0.5, 100, i & 4};
        const tl_sampling sampling = {
            .size = sizeof sampling, .watermark = &watermark, .temperature = temperatures[i / 8]};
        const tl_token previous = (tl_token)(i % 4);
        tl_token token = -1;
        ASSERT_OK(tl_sample(&token, sampler, logits, &sampling, &(tl_history){&previous, 1, 1}, 0.5,
                            &error));
        assert_int_equal(token, 2);
    }
    tl_sampler_free(sampler);
}

TEST(thirty_nine_distinct_green_pairs_give_10_82) {
    tl_token tokens[40];
    fill_green(tokens, COUNT_OF(tokens));
    const tl_watermark_score score = score_of(tokens, COUNT_OF(tokens), 0);
    assert_int_equal(score.green, 39);
    assert_int_equal(score.scored, 39);
    assert_true(fabs(score.z - 10.82) < 0.005);
}

// Three green of three give z = 3, whose tail stands in every table of the normal distribution.
TEST(the_p_value_is_the_normal_tail) {
    tl_token tokens[4];
    fill_green(tokens, COUNT_OF(tokens));
    const tl_watermark_score score = score_of(tokens, COUNT_OF(tokens), 0);
    assert_true(score.z == 3);
    assert_true(fabs(score.p_value - 0.00134989803163) < 1e-14);
}

TEST(with_nothing_scored_z_is_zero) {
    for (size_t count = 0; count < 2; count++) {
        const tl_watermark_score score = score_of(count ? &(tl_token){5} : NULL, count, 0);
        assert_true(score.scored == 0 && score.green == 0 && score.z == 0 && score.p_value == 0.5);
    }
}

TEST(a_repeated_pair_counts_once_but_is_always_shown_green) {
    tl_token tokens[100];
    fill_green(tokens, 2);
    for (size_t i = 2; i < COUNT_OF(tokens); i++) {
        tokens[i] = tokens[i - 2];
    }
    bool green[COUNT_OF(tokens)] = {true};
    tl_watermark_score once;
    ASSERT_OK(tl_watermark_detect(&once, green, &DEFAULTS, VOCABULARY, tokens, COUNT_OF(tokens), 0,
                                  &error));
    const tl_watermark_score all = score_of(tokens, COUNT_OF(tokens), TL_WATERMARK_COUNT_REPEATS);
    assert_true(once.scored == 2 && once.z < 4);
    assert_true(all.scored == 99 && all.z > 4);
    assert_true(!green[0] && green[1] && green[99]);
}

TEST(wrong_settings_and_tokens_are_refused_by_name) {
    const struct {
        tl_watermark watermark;
        const char *words;
    } cases[] = {
        {{0, 1, 0.5, 2, false}, "size"},
        {{sizeof(tl_watermark), 1, 0, 2, false}, "gamma"},
        {{sizeof(tl_watermark), 1, 1, 2, false}, "gamma"},
        {{sizeof(tl_watermark), 1, NAN, 2, false}, "gamma"},
        {{sizeof(tl_watermark), 1, 0.5, INFINITY, false}, "delta"},
    };
    const tl_token tokens[] = {0, 7, -1};
    tl_watermark_score score;
    tl_sampler *sampler = NULL;
    ASSERT_OK(tl_sampler_new(&sampler, 1, &error));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const tl_sampling sampling = {.size = sizeof sampling, .watermark = &cases[i].watermark};
        ASSERT_FAILS(tl_sample(&(tl_token){0}, sampler, &(float){0}, &sampling, NULL, 0, &error),
                     TL_ERR_ARGUMENT, cases[i].words);
        ASSERT_FAILS(tl_watermark_detect(&score, NULL, sampling.watermark, 8, tokens, 2, 0, &error),
                     TL_ERR_ARGUMENT, cases[i].words);
    }
    tl_sampler_free(sampler);
    ASSERT_FAILS(tl_watermark_detect(&score, NULL, &DEFAULTS, 7, tokens, 2, 0, &error),
                 TL_ERR_ARGUMENT, "token 2 has the id 7");
    ASSERT_FAILS(tl_watermark_detect(&score, NULL, &DEFAULTS, 8, tokens, 3, 0, &error),
                 TL_ERR_ARGUMENT, "token 3 has the id -1");
    ASSERT_FAILS(tl_watermark_detect(&score, NULL, &DEFAULTS, SIZE_MAX, tokens, 2, 0, &error),
                 TL_ERR_LIMIT, "at most 4194304");
    ASSERT_FAILS(
        tl_watermark_detect(&score, NULL, &DEFAULTS, 8, tokens, (size_t)UINT32_MAX + 1, 0, &error),
        TL_ERR_LIMIT, "2^32 - 1 tokens");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(green_lists_are_those_of_transformers_for_every_size_of_key),
        cmocka_unit_test(probabilities_and_draws_are_those_of_transformers_in_both_places),
        cmocka_unit_test(without_a_predecessor_there_is_no_bias),
        cmocka_unit_test(a_token_that_is_ruled_out_stays_so_at_any_temperature),
        cmocka_unit_test(thirty_nine_distinct_green_pairs_give_10_82),
        cmocka_unit_test(the_p_value_is_the_normal_tail),
        cmocka_unit_test(with_nothing_scored_z_is_zero),
        cmocka_unit_test(a_repeated_pair_counts_once_but_is_always_shown_green),
        cmocka_unit_test(wrong_settings_and_tokens_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

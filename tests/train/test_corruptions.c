// The corruptions: their forms, their rates, and that each inverts exactly.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "support/testing.h"
#include "tokenloom/data.h"

enum { VOCABULARY = 1000, MASK = 999, S0 = 32099, S1 = S0 - 1, S2 = S0 - 2, MODE = 32100 };
enum { PRE = 2000, SUF = 2001, MID = 2002, LONGEST = 512, NO = TL_NO_LABEL };

#define LIST(...) (tl_token[]){__VA_ARGS__}, COUNT_OF(((tl_token[]){__VA_ARGS__}))

static tl_corruption settings_of(tl_objective objective) {
    tl_corruption settings = {.size = sizeof settings};
    ASSERT_OK(tl_corruption_defaults(&settings, objective, &error));
    settings.vocabulary_size = VOCABULARY;
    settings.mask_token = MASK;
    settings.sentinel_token = S0;
    settings.mode_token = MODE;
    settings.prefix_token = PRE;
    settings.suffix_token = SUF;
    settings.middle_token = MID;
    return settings;
}

static tl_corrupter *corrupter_of(tl_corruption settings) {
    tl_corrupter *made = NULL;
    ASSERT_OK(tl_corrupter_new(&made, &settings, NULL, &error));
    return made;
}

static void example_free(tl_corrupted example) {
    tl_free(example.inputs);
    tl_free(example.labels);
}

// Corrupts the ids 0 to count - 1, and checks that they come back.
static tl_corrupted round_trip(const tl_corrupter *how, size_t count, tl_random *random,
                               tl_ul2_mode *mode) {
    tl_token tokens[LONGEST] = {0};
    for (size_t i = 0; i < count; i++) {
        tokens[i] = (tl_token)i;
    }
    tl_corrupted made;
    ASSERT_OK(tl_corrupt(&made, how, tokens, count, random, &error));
    tl_token *back = NULL;
    size_t back_count = 0;
    ASSERT_OK(tl_corruption_restore(&back, &back_count, mode, how, &made, &error));
    assert_int_equal(back_count, count);
    for (size_t i = 0; i < count; i++) {
        assert_true(back[i] == (tl_token)i && tokens[i] == (tl_token)i);
    }
    tl_free(back);
    return made;
}

// Within four standard deviations.
static void assert_share(size_t hits, size_t trials, double chance) {
    const double expected = (double)trials * chance;
    assert_true(fabs((double)hits - expected) <= 4 * sqrt(expected * (1 - chance)));
}

TEST(every_corruption_inverts_at_any_length_and_rate_and_repeats_from_its_seed) {
    tl_random random = tl_random_start(1);
    for (int round = 0; round < 4000; round++) {
        tl_corruption settings = settings_of((tl_objective)(round % 4));
        settings.rate = 0.001 + 0.998 * tl_random_next(&random);
        settings.mean_span = 1 + 20 * pow(tl_random_next(&random), 3);
        settings.sentinel_count = LONGEST;
        tl_corrupter *how = corrupter_of(settings);
        const size_t count = (size_t)(LONGEST * pow(tl_random_next(&random), 4));
        tl_random again = random;
        const tl_corrupted first = round_trip(how, count, &random, NULL);
        const tl_corrupted second = round_trip(how, count, &again, NULL);
        assert_int_equal(first.input_count, second.input_count);
        assert_memory_equal(first.inputs, second.inputs, first.input_count * sizeof(tl_token));
        example_free(first);
        example_free(second);
        tl_corrupter_free(how);
    }
}

TEST(mlm_selects_15_percent_and_masks_80_swaps_10_and_keeps_10_of_them) {
    tl_corrupter *how = corrupter_of(settings_of(TL_OBJECTIVE_MLM));
    tl_random random = tl_random_start(2);
    size_t selected = 0;
    size_t masked = 0;
    size_t kept = 0;
    size_t high = 0;
    for (int round = 0; round < 1000; round++) {
        const tl_corrupted made = round_trip(how, LONGEST, &random, NULL);
        for (tl_token i = 0; i < LONGEST; i++) {
            assert_true(made.labels[i] == i || (made.labels[i] == NO && made.inputs[i] == i));
            selected += made.labels[i] == i;
            masked += made.inputs[i] == MASK;
            kept += made.labels[i] == i && made.inputs[i] == i;
            high += made.inputs[i] >= LONGEST && made.inputs[i] != MASK;
        }
        example_free(made);
    }
    assert_share(selected, (size_t)1000 * LONGEST, 0.15);
    assert_share(masked, selected, 0.8);
    assert_share(kept, selected, 0.1);
    assert_share(high, selected, 0.1 * (MASK - LONGEST) / MASK);
    tl_corrupter_free(how);
}

TEST(protected_ids_are_never_selected_and_use_no_randomness) {
    tl_corruption settings = settings_of(TL_OBJECTIVE_MLM);
    settings.rate = 1;
    settings.protected_tokens = (tl_token[]){1, 2};
    settings.protected_count = 2;
    tl_corrupter *how = corrupter_of(settings);
    tl_random random = tl_random_start(3);
    tl_random alone = random;
    tl_corrupted made;
    ASSERT_OK(tl_corrupt(&made, how, LIST(1, 10, 2), &random, &error));
    assert_memory_equal(made.labels, ((tl_token[]){-100, 10, -100}), 3 * sizeof(tl_token));
    example_free(made);
    ASSERT_OK(tl_corrupt(&made, how, LIST(10), &alone, &error));
    assert_int_equal(random.state, alone.state);
    example_free(made);
    tl_corrupter_free(how);
}

// In the ids 0, 1, 2, ..., a sentinel is any large one.
static size_t count_spans(const tl_corrupted *made) {
    size_t sentinels = 0;
    for (size_t i = 0; i < made->label_count; i++) {
        if (made->labels[i] >= LONGEST) {
            assert_int_equal(made->labels[i], S0 - sentinels++);
        }
    }
    assert_true(made->labels[0] == S0 && made->labels[made->label_count - 1] >= LONGEST);
    return sentinels - 1;
}

TEST(span_drops_15_percent_in_spans_of_mean_3_with_sentinels_that_descend) {
    tl_corrupter *how = corrupter_of(settings_of(TL_OBJECTIVE_SPAN));
    tl_random random = tl_random_start(4);
    for (size_t count = 20; count <= LONGEST; count += 20) {
        const tl_corrupted made = round_trip(how, count, &random, NULL);
        assert_int_equal(count_spans(&made), count / 20);
        assert_int_equal(made.label_count, 3 * count / 20 + count / 20 + 1);
        assert_int_equal(made.input_count, count - 3 * count / 20 + count / 20);
        example_free(made);
    }
    tl_corrupter_free(how);
}

// Three of six tokens in two spans: 2 ways to share them out, times 6 to place them.
TEST(every_layout_of_spans_is_equally_likely) {
    tl_corruption settings = settings_of(TL_OBJECTIVE_SPAN);
    settings.rate = 0.5;
    settings.mean_span = 1.5;
    tl_corrupter *how = corrupter_of(settings);
    tl_random random = tl_random_start(5);
    size_t layouts[1 << 6] = {0};
    for (int round = 0; round < 24000; round++) {
        const tl_corrupted made = round_trip(how, 6, &random, NULL);
        unsigned layout = 0;
        for (size_t i = 0; i < made.label_count; i++) {
            layout |= made.labels[i] < 6 ? 1U << made.labels[i] : 0;
        }
        layouts[layout]++;
        example_free(made);
    }
    for (unsigned layout = 0; layout < COUNT_OF(layouts); layout++) {
        const bool possible =
            __builtin_popcount(layout) == 3 && __builtin_popcount(layout & ~(layout << 1)) == 2;
        assert_share(layouts[layout], 24000, possible ? 1.0 / 12 : 0);
    }
    tl_corrupter_free(how);
}

TEST(ul2_draws_its_seven_denoisers_equally_and_the_inverse_reports_the_mode) {
    // Of 480 tokens: the mode, those dropped, and the spans.
    static const size_t SHAPES[][3] = {
        {TL_UL2_R, 72, 24}, {TL_UL2_R, 72, 9},  {TL_UL2_X, 240, 80}, {TL_UL2_X, 240, 30},
        {TL_UL2_X, 72, 1},  {TL_UL2_X, 240, 4}, {TL_UL2_S, 120, 1},
    };
    tl_corrupter *how = corrupter_of(settings_of(TL_OBJECTIVE_UL2));
    tl_random random = tl_random_start(6);
    size_t draws[COUNT_OF(SHAPES) + 1] = {0};
    for (int round = 0; round < 7000; round++) {
        tl_ul2_mode mode = TL_UL2_R;
        const tl_corrupted made = round_trip(how, 480, &random, &mode);
        assert_int_equal(made.inputs[0], MODE + mode);
        assert_true(mode != TL_UL2_S || made.labels[1] == 360);
        const size_t spans = count_spans(&made);
        const size_t shape[] = {mode, made.label_count - spans - 1, spans};
        size_t found = 0;
        while (found < COUNT_OF(SHAPES) && memcmp(SHAPES[found], shape, sizeof shape) != 0) {
            found++;
        }
        draws[found]++;
        example_free(made);
    }
    for (size_t i = 0; i < COUNT_OF(draws); i++) {
        assert_share(draws[i], 7000, i < COUNT_OF(SHAPES) ? 1.0 / 7 : 0);
    }
    tl_corrupter_free(how);
}

TEST(ul2_draws_by_weight) {
    tl_corruption settings = settings_of(TL_OBJECTIVE_UL2);
    settings.denoisers =
        (tl_denoiser[]){{TL_UL2_X, 2, 0.5, 0}, {TL_UL2_S, 0, 0.5, 3}, {TL_UL2_R, 2, 0.5, 1}};
    settings.denoiser_count = 3;
    tl_corrupter *how = corrupter_of(settings);
    tl_random random = tl_random_start(7);
    size_t modes[3] = {0};
    for (int round = 0; round < 4000; round++) {
        tl_ul2_mode mode = TL_UL2_X;
        example_free(round_trip(how, 8, &random, &mode));
        modes[mode]++;
    }
    assert_share(modes[TL_UL2_S], 4000, 0.75);
    assert_int_equal(modes[TL_UL2_X], 0);
    tl_corrupter_free(how);
}

TEST(fim_cuts_twice_at_random_and_takes_its_share_of_documents_and_orders) {
    tl_corruption settings = settings_of(TL_OBJECTIVE_FIM);
    settings.rate = 0.8;
    settings.spm_rate = 0.25;
    tl_corrupter *how = corrupter_of(settings);
    tl_random random = tl_random_start(8);
    size_t moved = 0;
    size_t no_prefix = 0;
    size_t no_suffix = 0;
    for (int round = 0; round < 20000; round++) {
        const tl_corrupted made = round_trip(how, 9, &random, NULL);
        assert_int_equal(made.input_count, made.inputs[0] == PRE ? 12 : 9);
        moved += made.inputs[0] == PRE;
        no_prefix += made.inputs[1] == SUF;
        for (size_t i = 1; i < made.input_count; i++) {
            no_suffix += made.inputs[i - 1] == SUF && made.inputs[i] == MID;
        }
        example_free(made);
    }
    const double one_cut_there = 1 - 0.9 * 0.9;  // of the ten places
    assert_share(moved, 20000, 0.8);
    assert_share(no_suffix, moved, one_cut_there);
    assert_share(no_prefix, moved, 0.25 + 0.75 * one_cut_there);
    tl_corrupter_free(how);
}

// With no `words`, the example must give 5, 6, 7, 8.
static void check_inverse(tl_objective objective, tl_corrupted example, const char *words) {
    tl_corrupter *how = corrupter_of(settings_of(objective));
    tl_token *tokens = NULL;
    size_t count = 0;
    if (words) {
        ASSERT_FAILS(tl_corruption_restore(&tokens, &count, NULL, how, &example, &error),
                     TL_ERR_FORMAT, words);
    } else {
        ASSERT_OK(tl_corruption_restore(&tokens, &count, NULL, how, &example, &error));
        assert_int_equal(count, 4);
        assert_memory_equal(tokens, ((tl_token[]){5, 6, 7, 8}), 4 * sizeof *tokens);
    }
    tl_free(tokens);
    tl_corrupter_free(how);
}

#define INVERSE(objective, words, ...) \
    check_inverse(TL_OBJECTIVE_##objective, (tl_corrupted){__VA_ARGS__}, words)

TEST(the_inverses_read_the_forms_of_the_papers) {
    INVERSE(MLM, NULL, LIST(5, MASK, 40, 8), LIST(NO, 6, 7, 8));
    INVERSE(SPAN, NULL, LIST(S0, 7, S1), LIST(S0, 5, 6, S1, 8, S2));
    INVERSE(UL2, NULL, LIST(MODE + 1, 5, 6, 7, S0), LIST(S0, 8, S1));
    INVERSE(FIM, NULL, LIST(PRE, 5, SUF, 8, MID, 6, 7), NULL, 0);
    INVERSE(FIM, NULL, LIST(PRE, SUF, 8, MID, 5, 6, 7), NULL, 0);
}

TEST(the_inverses_refuse_malformed_data) {
    INVERSE(MLM, "2 inputs but 1 labels", LIST(5, 6), LIST(NO));
    INVERSE(MLM, "reserved as the mask", LIST(5, MASK), LIST(NO, NO));
    INVERSE(MLM, "label -1", LIST(5), LIST(-1));
    INVERSE(MLM, "input 0 is 1000", LIST(VOCABULARY), LIST(5));
    INVERSE(SPAN, "out of order", LIST(S1, 7, S0), LIST(S0, 5, S1, 8, S2));
    INVERSE(SPAN, "right after another", LIST(S0, S1), LIST(S0, 5, S1, 8, S2));
    INVERSE(SPAN, "label 2 should be sentinel 1", LIST(S0, 7), LIST(S0, 5));
    INVERSE(SPAN, "label 2 should be sentinel 1", LIST(S0, 7), LIST(S0, 5, S2));
    INVERSE(SPAN, "label 0 should be sentinel 0", LIST(S0, 7), LIST(5, S0, 5, S1));
    INVERSE(SPAN, "label 0 should be sentinel 0", LIST(7), NULL, 0);
    INVERSE(SPAN, "is empty", LIST(S0, 7), LIST(S0, S1));
    INVERSE(SPAN, "follows the closing", LIST(S0, 7), LIST(S0, 5, S1, 8, S2));
    INVERSE(SPAN, "no token id", LIST(S0, 7), LIST(S0, NO, S1));
    INVERSE(UL2, "mode token", LIST(S0, 7), LIST(S0, 5, S1));
    INVERSE(UL2, "mode token", NULL, 0, LIST(S0));
    INVERSE(UL2, "only the end", LIST(MODE + 1, S0, 7), LIST(S0, 5, S1));
    INVERSE(UL2, "reserved for a mode", LIST(MODE, S0, MODE), LIST(S0, 5, S1));
    INVERSE(FIM, "should be prefix_token", LIST(5, 6), NULL, 0);
    INVERSE(FIM, "lack suffix_token", LIST(PRE, 5, MID, 6), NULL, 0);
    INVERSE(FIM, "lack middle_token", LIST(PRE, MID, 5, SUF, 6), NULL, 0);
    INVERSE(FIM, "reserved", LIST(PRE, SUF, MID, 5, MID), NULL, 0);
    INVERSE(FIM, "labels", LIST(PRE, SUF, MID), LIST(5));
}

TEST(reserved_ids_and_too_few_sentinels_are_refused_without_moving_the_stream) {
    const tl_token reserved[] = {MASK, S0 - 99, MODE + 2, MID};
    tl_random random = tl_random_start(9);
    tl_corrupted made;
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        tl_corrupter *how = corrupter_of(settings_of((tl_objective)i));
        ASSERT_FAILS(tl_corrupt(&made, how, LIST(5, reserved[i]), &random, &error), TL_ERR_ARGUMENT,
                     "which is reserved");
        tl_corrupter_free(how);
    }
    tl_corruption settings = settings_of(TL_OBJECTIVE_UL2);
    settings.denoisers = &(tl_denoiser){TL_UL2_X, 1, 0.5, 1};
    settings.denoiser_count = 1;
    settings.sentinel_count = 2;
    tl_corrupter *how = corrupter_of(settings);
    ASSERT_FAILS(tl_corrupt(&made, how, LIST(5, 6, 7, 8), &random, &error), TL_ERR_LIMIT,
                 "4 tokens need 3 sentinels");
    assert_int_equal(random.state, tl_random_start(9).state);
    tl_corrupter_free(how);
}

#define REFUSES(objective, field, value, words)                                                \
    do {                                                                                       \
        tl_corruption settings = settings_of(TL_OBJECTIVE_##objective);                        \
        settings.field = (value);                                                              \
        tl_corrupter *how = NULL;                                                              \
        ASSERT_FAILS(tl_corrupter_new(&how, &settings, NULL, &error), TL_ERR_ARGUMENT, words); \
    } while (0)

TEST(a_wrong_setting_is_refused_by_name) {
    REFUSES(MLM, size, 8, "size must be sizeof(tl_corruption)");
    REFUSES(MLM, rate, NAN, "rate");
    REFUSES(MLM, mask_token, -1, "mask_token is needed");
    REFUSES(MLM, mask_token, VOCABULARY, "outside the vocabulary");
    REFUSES(MLM, vocabulary_size, 0, "vocabulary_size");
    REFUSES(MLM, vocabulary_size, (1 << 22) + 1, "vocabulary_size");
    REFUSES(SPAN, rate, 1, "rate");
    REFUSES(SPAN, mean_span, 0.5, "mean_span");
    REFUSES(SPAN, sentinel_token, 98, "sentinel_count is 100");
    REFUSES(UL2, mode_token, S0 - 101, "not sentinels");
    REFUSES(UL2, mode_token, INT32_MAX, "mode_token");
    REFUSES(FIM, middle_token, PRE, "must differ");
    REFUSES(FIM, spm_rate, 2, "spm_rate");
}

TEST(the_defaults_are_written_only_to_a_struct_of_the_right_size) {
    tl_corruption settings = {.size = 8};
    ASSERT_FAILS(tl_corruption_defaults(&settings, TL_OBJECTIVE_MLM, &error), TL_ERR_ARGUMENT,
                 "size");
    assert_int_equal(settings.mask_token, 0);
    settings.size = sizeof settings;
    ASSERT_FAILS(tl_corruption_defaults(&settings, (tl_objective)4, &error), TL_ERR_ARGUMENT,
                 "objective");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_corruption_inverts_at_any_length_and_rate_and_repeats_from_its_seed),
        cmocka_unit_test(mlm_selects_15_percent_and_masks_80_swaps_10_and_keeps_10_of_them),
        cmocka_unit_test(protected_ids_are_never_selected_and_use_no_randomness),
        cmocka_unit_test(span_drops_15_percent_in_spans_of_mean_3_with_sentinels_that_descend),
        cmocka_unit_test(every_layout_of_spans_is_equally_likely),
        cmocka_unit_test(ul2_draws_its_seven_denoisers_equally_and_the_inverse_reports_the_mode),
        cmocka_unit_test(ul2_draws_by_weight),
        cmocka_unit_test(fim_cuts_twice_at_random_and_takes_its_share_of_documents_and_orders),
        cmocka_unit_test(the_inverses_read_the_forms_of_the_papers),
        cmocka_unit_test(the_inverses_refuse_malformed_data),
        cmocka_unit_test(reserved_ids_and_too_few_sentinels_are_refused_without_moving_the_stream),
        cmocka_unit_test(a_wrong_setting_is_refused_by_name),
        cmocka_unit_test(the_defaults_are_written_only_to_a_struct_of_the_right_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

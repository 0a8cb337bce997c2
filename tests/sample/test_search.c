// Beam search and the contrast rules on arrays. Expected values are worked out from the formulas.
#include <math.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "support/testing.h"
#include "tokenloom/search.h"

#define ROW(...) ((const float[]){__VA_ARGS__})
#define SETTINGS(...) (&(tl_beam_options){.size = sizeof(tl_beam_options), __VA_ARGS__})

// A row of logits for each last token.
typedef struct table {
    size_t width;
    float rows[4][4];
} table;

static bool look_up(void *context, const tl_token *tokens, size_t count, float *logits) {
    const table *self = context;
    memcpy(logits, self->rows[tokens[count - 1]], self->width * sizeof *logits);
    return self->rows[0][0] < 100;
}

static tl_status try_search(tl_beam **out, size_t *count, table model,
                            const tl_beam_options *settings, tl_error *error) {
    return tl_beam_search(out, count, (tl_token[]){0}, 1, look_up, &model, model.width, settings,
                          error);
}

// `expected` has a digit for each token, and a space after each beam. Gives the best score.
static double assert_beams(table model, const tl_beam_options *settings, const char *expected) {
    tl_beam *found = NULL;
    size_t count = 0;
    ASSERT_OK(try_search(&found, &count, model, settings, &error));
    char text[128] = "";
    char *at = text;
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < found[i].count; k++) {
            *at++ = (char)('0' + found[i].tokens[k]);
        }
        *at++ = ' ';
    }
    assert_string_equal(text, expected);
    const double score = found->score;
    tl_free(found);
    return score;
}

static const table LURE = {2, {{2, 1.9F}, {5, 0}}};

TEST(beams_find_what_greedy_misses) {
    assert_beams(LURE, SETTINGS(.num_beams = 1, .max_tokens = 2), "00 ");
    const double score = assert_beams(LURE, SETTINGS(.num_beams = 2, .max_tokens = 2), "10 00 ");
    assert_float_equal(score, -0.751, 1e-3);
}

TEST(both_length_penalties_divide_the_sum) {
    const double plain = assert_beams(
        LURE, SETTINGS(.num_beams = 2, .max_tokens = 2, .length_penalty = 1), "10 00 ");
    const double gnmt = assert_beams(
        LURE, SETTINGS(.num_beams = 2, .max_tokens = 2, .length_penalty = 2, .gnmt = true),
        "10 00 ");
    assert_float_equal(plain, -0.751 / 2, 1e-3);
    assert_float_equal(gnmt, -0.751 * 36 / 49, 1e-3);
}

// Ending at once has a chance of 0.55, and each token after 1 is all but certain.
TEST(the_paper_stops_at_enough_ended_beams_and_transformers_when_none_can_do_better) {
    const table model = {3, {{-99, 0, 0.2F}, {-99, 9, 0}}};
    tl_beam_options *settings = SETTINGS(.num_beams = 2, .max_tokens = 4, .length_penalty = 1,
                                         .end_tokens = (tl_token[]){2}, .end_token_count = 1);
    assert_beams(model, settings, "2 12 ");
    settings->rules = TL_RULES_TRANSFORMERS;
    assert_beams(model, settings, "1111 2 ");
}

TEST(later_groups_avoid_the_picks_of_earlier_ones) {
    const table model = {4, {{0, -1, -2, -3}}};
    assert_beams(
        model,
        SETTINGS(.num_beams = 3, .num_beam_groups = 3, .max_tokens = 1, .diversity_penalty = 100),
        "0 1 2 ");
    assert_beams(
        model,
        SETTINGS(.num_beams = 3, .num_beam_groups = 3, .max_tokens = 1, .diversity_penalty = 0.6),
        "0 0 1 ");
    assert_beams(model,
                 SETTINGS(.num_beams = 3, .num_beam_groups = 3, .max_tokens = 1,
                          .diversity_penalty = 1.5, .rules = TL_RULES_TRANSFORMERS),
                 "0 1 0 ");
}

TEST(a_search_refuses_bad_settings_and_can_be_stopped) {
    tl_beam *found = NULL;
    size_t count = 0;
    ASSERT_FAILS(
        try_search(&found, &count, LURE,
                   SETTINGS(.num_beams = 4, .num_beam_groups = 3, .max_tokens = 1), &error),
        TL_ERR_ARGUMENT, "must divide");
    ASSERT_FAILS(
        try_search(&found, &count, LURE, SETTINGS(.num_beams = 257, .max_tokens = 1), &error),
        TL_ERR_ARGUMENT, "1 to 256 beams");
    ASSERT_FAILS(try_search(&found, &count, (table){1, {{100}}},
                            SETTINGS(.num_beams = 1, .max_tokens = 1), &error),
                 TL_ERR_CANCELLED, "stop");
}

static void assert_row(const float *got, const float *expected, size_t count) {
    for (size_t i = 0; i < count; i++) {
        assert_true(got[i] == expected[i] || fabsf(got[i] - expected[i]) < 1e-3F);
    }
}

TEST(guidance_moves_away_from_the_negative_prompt) {
    float out[3];
    ASSERT_OK(tl_contrast_guidance(out, ROW(0, 3, 1), ROW(1, 0, 1), 3, 1.5, &error));
    assert_row(out, ROW(-4.324F, 0.676F, -2.824F), 3);
}

TEST(an_amateur_cannot_lift_an_implausible_token) {
    float out[3];
    ASSERT_OK(tl_contrast_amateur(out, ROW(5, 1, -3), ROW(0, 0, 5), 3, 1, 0.1, &error));
    assert_row(out, ROW(4.976F, -INFINITY, -INFINITY), 3);
    ASSERT_OK(tl_contrast_amateur(out, ROW(5, 1, -3), ROW(0, 0, -INFINITY), 3, 1, 0, &error));
    assert_row(out, ROW(0.656F, -7.344F, -INFINITY), 3);
}

TEST(dola_subtracts_the_layer_that_differs_most) {
    float out[3];
    ASSERT_OK(tl_contrast_layers(out, ROW(1, 2, 0), ROW(1, 2, 0.5F, 3, 0, 0, 0, 0, 0), 3, 3, 0.1,
                                 TL_RULES_PAPER, &error));
    assert_row(out, ROW(-1.313F, 2.687F, 0.687F), 3);
}

enum { WIDTH = 37, LAYERS = 5 };

static void softmax(double *out, const float *logits) {
    double total = 0;
    for (int i = 0; i < WIDTH; i++) {
        total += out[i] = exp((double)logits[i]);
    }
    for (int i = 0; i < WIDTH; i++) {
        out[i] /= total;
    }
}

static int farthest_layer(float rows[][WIDTH], bool reversed) {
    double p[WIDTH];
    double q[WIDTH];
    double divergences[LAYERS] = {0};
    int best = 0;
    softmax(p, rows[LAYERS]);
    for (int layer = 0; layer < LAYERS; layer++) {
        softmax(q, rows[layer]);
        for (int i = 0; i < WIDTH; i++) {
            const double m = (p[i] + q[i]) / 2;
            divergences[layer] += reversed ? m * log(m / p[i]) + m * log(m / q[i])
                                           : p[i] * log(p[i] / m) + q[i] * log(q[i] / m);
        }
        best = divergences[layer] > divergences[best] ? layer : best;
    }
    return best;
}

TEST(each_divergence_chooses_the_layer_that_its_formula_does) {
    uint64_t random = random_start(1);
    int differences = 0;
    for (int round = 0; round < 100; round++) {
        float rows[LAYERS + 1][WIDTH];
        for (int i = 0; i < (LAYERS + 1) * WIDTH; i++) {
            rows[i / WIDTH][i % WIDTH] = (float)(random_uniform(&random) * 12);
        }
        for (int rules = TL_RULES_PAPER; rules <= TL_RULES_TRANSFORMERS; rules++) {
            float got[WIDTH];
            float expected[WIDTH];
            const float *layer = rows[farthest_layer(rows, rules)];
            ASSERT_OK(
                tl_contrast_layers(got, rows[LAYERS], *rows, LAYERS, WIDTH, 0, rules, &error));
            ASSERT_OK(
                tl_contrast_layers(expected, rows[LAYERS], layer, 1, WIDTH, 0, rules, &error));
            assert_memory_equal(got, expected, sizeof got);
        }
        differences += farthest_layer(rows, false) != farthest_layer(rows, true);
    }
    assert_true(differences > 10);
}

TEST(contrastive_search_penalises_the_nearest_state) {
    const float context[] = {0, -1, 3, 0};
    const float near[] = {0.95F, 0.31225F};
    const float far[] = {0.2F, 1.98997F};
    assert_float_equal(tl_contrastive_score(0.55, near, context, 2, 2, 0.6), -0.35, 1e-4);
    assert_float_equal(tl_contrastive_score(0.45, far, context, 2, 2, 0.6), 0.12, 1e-4);
    assert_float_equal(tl_contrastive_score(0.5, far, NULL, 0, 2, 0.6), 0.2, 1e-9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(beams_find_what_greedy_misses),
        cmocka_unit_test(both_length_penalties_divide_the_sum),
        cmocka_unit_test(
            the_paper_stops_at_enough_ended_beams_and_transformers_when_none_can_do_better),
        cmocka_unit_test(later_groups_avoid_the_picks_of_earlier_ones),
        cmocka_unit_test(a_search_refuses_bad_settings_and_can_be_stopped),
        cmocka_unit_test(guidance_moves_away_from_the_negative_prompt),
        cmocka_unit_test(an_amateur_cannot_lift_an_implausible_token),
        cmocka_unit_test(dola_subtracts_the_layer_that_differs_most),
        cmocka_unit_test(each_divergence_chooses_the_layer_that_its_formula_does),
        cmocka_unit_test(contrastive_search_penalises_the_nearest_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

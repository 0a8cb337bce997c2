// Medusa's states, loss, gradients and saved heads against tests/reference/make_medusa.py.
#include <math.h>
#include <stdlib.h>

#include "sample/row.h"
#include "support/testing.h"
#include "train/medusa_heads.h"
#include "train/medusa_states.h"

enum { HEADS = 2, WIDTH = 64, LISTED = 40, ROWS = 15, TARGETS = 11, STRIDE = 29, NO = TL_NO_LABEL };

static tl_token tokens[ROWS] = {10, 11, 12, 70, 71, 200, 72, 70, 99, 10, 11, 13, 104, 80, 81};
static tl_token targets[ROWS] = {NO, NO, 70, 71, 200, 72, 70, 99, 65, NO, NO, 104, 80, 81, 82};
static int positions[ROWS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 1, 2, 3, 4, 5};
static const batch BLOCK = {ROWS, TARGETS, tokens, targets, positions};

typedef struct bench {
    tl_model *model;
    training_run run;
    frozen_states frozen;
    medusa_heads heads;
    json_t *expected;
} bench;

static float expected(const bench *self, const char *name, size_t index) {
    const json_t *list = json_object_get(self->expected, name);
    assert_true(index < json_array_size(list));
    return (float)json_number_value(json_array_get(list, index));
}

static int set_up(void **state) {
    bench *self = *state = calloc(1, sizeof *self);
    ASSERT_OK(json_read_object(&self->expected, FIXTURES "/medusa.json", &error));
    ASSERT_OK(tl_model_load(&self->model, FIXTURES "/models/qwen2", NULL, &error));
    self->run = (training_run){self->model, .data.context = ROWS};
    ASSERT_OK(workers_start(&self->run.team, 2, NULL, &error));
    ASSERT_OK(frozen_states_start(&self->frozen, &self->run, &error));
    tl_token *shortlist = calloc(LISTED, sizeof *shortlist);
    for (int i = 0; i < LISTED; i++) {
        shortlist[i] = 65 + i;
    }
    ASSERT_OK(
        medusa_heads_start(&self->heads, self->model, HEADS, shortlist, LISTED, ROWS, &error));
    for (size_t i = 0; i < self->heads.value_count; i++) {
        self->heads.weights.values[i] = ((float)(i * i % 101) - 50) / 25;
    }
    for (size_t i = 0; i < (size_t)TARGETS * WIDTH; i++) {
        self->heads.states[i] = expected(self, "states", i);
    }
    medusa_heads_calibrate(&self->heads, TARGETS);
    return 0;
}

static int tear_down(void **state) {
    bench *self = *state;
    medusa_heads_free(&self->heads);
    frozen_states_free(&self->frozen);
    workers_stop(&self->run.team);
    tl_model_free(self->model);
    json_decref(self->expected);
    free(self);
    return 0;
}

TEST(the_states_are_the_final_ones_of_each_document_and_are_computed_once) {
    bench *self = *state;
    float states[2][TARGETS * WIDTH];
    ASSERT_OK(frozen_states_read(states[0], &self->frozen, &BLOCK, &error));
    for (size_t i = 0; i < (size_t)TARGETS * WIDTH; i++) {
        assert_float_equal(states[0][i], expected(self, "states", i), 0.02);  // bf16
    }
    cache_roll_back(runner_cache(self->frozen.runner), &self->frozen.sequence, 0);
    ASSERT_OK(frozen_states_read(states[1], &self->frozen, &BLOCK, &error));
    assert_int_equal(self->frozen.sequence.length, 0);
    assert_memory_equal(states[0], states[1], sizeof states[0]);
}

TEST(head_k_predicts_token_t_plus_2_plus_k_with_the_gradients_of_pytorch) {
    bench *self = *state;
    float *gradients = calloc(self->heads.value_count, sizeof *gradients);
    const double loss =
        medusa_heads_learn(&self->heads, &self->run.team, &BLOCK, 1.0F / TARGETS, gradients);
    assert_float_equal(loss / TARGETS, json_real_value(json_object_get(self->expected, "loss")),
                       1e-4);
    double squares[2] = {0, 0};
    for (size_t i = 0; i < self->heads.value_count; i += STRIDE) {
        squares[0] += pow(gradients[i] - expected(self, "gradients", i / STRIDE), 2);
        squares[1] += pow(gradients[i], 2);
    }
    assert_true(sqrt(squares[0] / squares[1]) < 1e-4);
    free(gradients);
}

TEST(saved_heads_give_the_probabilities_that_were_trained) {
    bench *self = *state;
    medusa_weights folded = self->heads.weights;
    folded.values = calloc(self->heads.value_count, sizeof *folded.values);
    medusa_heads_fold(folded.values, &self->heads);
    ASSERT_OK(medusa_write(&folded, self->model, scratch_path("heads"), &error));
    free(folded.values);
    medusa *loaded = NULL;
    ASSERT_OK(medusa_load(&loaded, self->model, runner_device(self->frozen.runner),
                          scratch_path("heads"), &error));
    ASSERT_OK(medusa_score(loaded, self->heads.states, &error));
    for (size_t i = 0; i < (size_t)HEADS * LISTED; i++) {
        row_scale scale;
        ASSERT_OK(row_measure(&scale, loaded->logits + i / LISTED * LISTED, LISTED, &error));
        assert_float_equal(row_logprob(scale, loaded->logits[i]),
                           expected(self, "first_logprobs", i), 0.08);  // Q8_0
    }
    medusa_free(loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(
            the_states_are_the_final_ones_of_each_document_and_are_computed_once, set_up,
            tear_down),
        cmocka_unit_test_setup_teardown(
            head_k_predicts_token_t_plus_2_plus_k_with_the_gradients_of_pytorch, set_up, tear_down),
        cmocka_unit_test_setup_teardown(saved_heads_give_the_probabilities_that_were_trained,
                                        set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Kept sets, probabilities and log-probabilities against those of transformers.
#include <math.h>

#include "base/json.h"
#include "support/testing.h"
#include "tokenloom/sample.h"

enum { LONGEST = 128 };

static double number_at(const json_t *object, const char *key, size_t index) {
    const json_t *value = json_array_get(json_object_get(object, key), index);
    assert_non_null(value);
    return json_is_null(value) ? -INFINITY : json_number_value(value);
}

static double setting(const json_t *settings, const char *name) {
    return json_number_value(json_object_get(settings, name));
}

static void check_distribution(const json_t *test, const float *logits, size_t count) {
    const json_t *settings = json_object_get(test, "settings");
    const json_t *pair = json_array_get(json_object_get(settings, "logit_bias"), 0);
    const tl_logit_bias bias = {(tl_token)json_integer_value(json_array_get(pair, 0)),
                                (float)json_number_value(json_array_get(pair, 1))};
    const tl_sampling sampling = {
        .size = sizeof sampling,
        .repetition_penalty = setting(settings, "repetition_penalty"),
        .logit_bias = &bias,
        .logit_bias_count = pair != NULL,
        .temperature = setting(settings, "temperature"),
        .top_k = (size_t)setting(settings, "top_k"),
        .top_p = setting(settings, "top_p"),
        .min_p = setting(settings, "min_p"),
    };
    tl_token seen[LONGEST];
    const tl_history history = {seen, json_array_size(json_object_get(test, "history")), 3};
    for (size_t i = 0; i < history.count; i++) {
        seen[i] = (tl_token)number_at(test, "history", i);
    }
    tl_sampler *sampler = NULL;
    float got[LONGEST];
    ASSERT_OK(tl_sampler_new(&sampler, count, &error));
    ASSERT_OK(tl_sample_distribution(got, sampler, logits, &sampling, &history, &error));
    tl_sampler_free(sampler);
    for (size_t id = 0; id < count; id++) {
        // The bound is relative, so a token that transformers drops must have exactly 0.
        const double expected = number_at(test, "probabilities", id);
        if (!(fabs(got[id] - expected) <= 3e-5 * expected)) {
            fail_msg("token %zu of %zu has %g, not %g", id, count, got[id], expected);
        }
    }
}

static void check_logprobs(const json_t *test, const float *logits, size_t count) {
    tl_logprob top[3];
    size_t top_count = 3;
    float logprob = 0;
    const tl_token best = (tl_token)number_at(test, "best", 0);
    ASSERT_OK(tl_sample_logprobs(&logprob, top, &top_count, logits, count, best, &error));
    assert_int_equal(top_count, json_array_size(json_object_get(test, "best")));
    assert_true(logprob == top[0].logprob);
    for (size_t i = 0; i < top_count; i++) {
        assert_int_equal(top[i].token, number_at(test, "best", i));
        assert_true(fabs(top[i].logprob - number_at(test, "logprobs", i)) < 2e-6);
    }
}

static void for_each_case(void (*check)(const json_t *, const float *, size_t)) {
    json_t *fixture = NULL;
    ASSERT_OK(json_read_object(&fixture, FIXTURES "/sampling.json", &error));
    const json_t *cases = json_object_get(fixture, "cases");
    assert_true(json_array_size(cases) > 100);
    for (size_t index = 0; index < json_array_size(cases); index++) {
        const json_t *test = json_array_get(cases, index);
        const size_t count = json_array_size(json_object_get(test, "logits"));
        assert_in_range(count, 1, LONGEST);
        float logits[LONGEST];
        for (size_t id = 0; id < count; id++) {
            logits[id] = (float)number_at(test, "logits", id);
        }
        check(test, logits, count);
    }
    json_decref(fixture);
}

TEST(every_combination_of_steps_gives_the_distribution_of_transformers) {
    for_each_case(check_distribution);
}

TEST(logprobs_are_the_log_softmax_of_torch) {
    for_each_case(check_logprobs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_combination_of_steps_gives_the_distribution_of_transformers),
        cmocka_unit_test(logprobs_are_the_log_softmax_of_torch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

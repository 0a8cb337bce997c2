// Requests under a guide: the budget, where they end, and what yields to the document.
#include <math.h>

#include "decode/harness.h"
#include "guide/guide.h"
#include "guide/term/nodes.h"

enum { A = 65, X = 88 };  // the tokens "a" and "x" of the tiny models

static void assert_answer(rig self, const char *json, const char *text, const char *reason,
                          bool steered) {
    json_t *result = generate(self, "The loom", json);
    assert_string_equal(text_field(result, "text"), text);
    assert_string_equal(text_field(result, "finish_reason"), reason);
    assert_int_equal(json_is_true(json_object_get(result, "budget_steered")), steered);
    json_decref(result);
}

TEST(the_limit_steers_or_cuts) {
    rig self = rig_open("qwen2", "{}");
    assert_answer(self, "{\"regex\": \"x*!\", \"max_tokens\": 4, \"logit_bias\": {\"88\": 99}}",
                  "xxx!", "length", true);
    assert_answer(self,
                  "{\"regex\": \"x*!\", \"max_tokens\": 4, \"logit_bias\": {\"88\": 99}, "
                  "\"budget\": \"cut\"}",
                  "xxxx", "length", false);
    assert_answer(self, "{\"regex\": \"1234\", \"max_tokens\": 2, \"budget\": \"cut\"}", "12",
                  "length", false);
    rig_close(self);
}

TEST(the_context_is_a_budget_too) {
    rig self = rig_open("llama", "{\"context\": 6}");
    json_t *result = generate(self, "a", "{\"regex\": \"x*!\", \"logit_bias\": {\"88\": 99}}");
    assert_string_equal(text_field(result, "text"), "xxxx!");
    json_decref(result);
    tl_request *request = NULL;
    ASSERT_FAILS(try_submit(&request, self, "a", "{\"regex\": \"123456\"}", &error), TL_ERR_LIMIT,
                 "the context");
    rig_close(self);
}

TEST(a_closed_document_stops_without_another_pass_even_on_the_limit) {
    rig self = rig_open("llama", "{}");
    json_t *result =
        finish_whole(self, submit(self, "a", "{\"regex\": \"123\", \"draft\": \"none\"}"));
    const json_t *timings = json_object_get(result, "timings");
    assert_int_equal(json_integer_value(json_object_get(timings, "forward_passes")), 3);
    assert_true(json_real_value(json_object_get(timings, "guide_ms")) > 0);
    json_decref(result);
    assert_answer(self, "{\"regex\": \"123\", \"max_tokens\": 3}", "123", "stop", false);
    assert_answer(self, "{\"regex\": \"123+\", \"max_tokens\": 3}", "123", "length", false);
    rig_close(self);
}

TEST(every_budget_gives_a_whole_document_and_steers_only_where_cutting_would_differ) {
    rig self = rig_open("llama", "{}");
    tl_validator *validator = NULL;
    const char schema[] =
        "{\"type\": \"array\", \"items\": {\"type\": \"string\", \"maxLength\": 3}, "
        "\"minItems\": 1, \"maxItems\": 3}";
    ASSERT_OK(tl_validator_new(&validator, schema, strlen(schema), NULL, &error));
    size_t steered_count = 0;
    for (int budget = 4; budget < 44; budget++) {
        json_t *results[2];
        for (int cut = 0; cut < 2; cut++) {
            char json[512];
            snprintf(json, sizeof json,
                     "{\"schema\": %s, \"temperature\": 1.5, \"seed\": %d, \"max_tokens\": %d, "
                     "\"budget\": \"%s\"}",
                     schema, budget, budget, cut ? "cut" : "steer");
            results[cut] = generate(self, "a", json);
        }
        const char *text = text_field(results[0], "text");
        ASSERT_OK(tl_validator_check(validator, text, strlen(text), NULL, &error));
        assert_in_range(list_size(results[0], "tokens"), 1, budget);
        const bool steered = json_is_true(json_object_get(results[0], "budget_steered"));
        assert_int_equal(json_equal(results[0], results[1]), !steered);
        steered_count += steered;
        json_decref(results[0]);
        json_decref(results[1]);
    }
    assert_in_range(steered_count, 1, 39);
    tl_validator_free(validator);
    rig_close(self);
}

TEST(a_stop_string_counts_only_after_a_whole_document) {
    rig self = rig_open("llama", "{}");
    assert_answer(self, "{\"choice\": [\"1,2,3\"], \"stop\": \",\"}", "1,2,3", "stop", false);
    assert_answer(self, "{\"regex\": \"1,2(,3)?\", \"stop\": \",\", \"logit_bias\": {\"0\": -99}}",
                  "1,2", "stop", false);
    // Of three overlapping matches, the last is the first to follow a document.
    assert_answer(self,
                  "{\"regex\": \"1{2}|1{6}\", \"stop\": \"11\", \"logit_bias\": {\"0\": -99}}",
                  "11", "stop", false);
    assert_answer(self, "{\"allowed_tokens\": [65], \"stop\": \"aa\"}", "", "stop", false);
    rig_close(self);
}

TEST(a_stop_string_may_start_inside_a_token) {
    rig self = rig_open("llama", "{}");
    // Token 330 is " wool".
    assert_answer(self, "{\"regex\": \" wo(ol)?\", \"stop\": \"o\", \"logit_bias\": {\"330\": 99}}",
                  " wo", "stop", false);
    assert_answer(self, "{\"regex\": \" wool\", \"stop\": \"o\", \"logit_bias\": {\"330\": 99}}",
                  " wool", "stop", false);
    rig_close(self);
}

TEST(a_bias_and_an_end_token_cannot_break_the_document) {
    rig self = rig_open("llama", "{}");
    assert_answer(self,
                  "{\"choice\": \"xx\", \"logit_bias\": {\"88\": -100, \"0\": 100}, "
                  "\"frequency_penalty\": 100, \"top_k\": 1}",
                  "xx", "stop", false);
    rig_close(self);
}

TEST(logits_of_minus_infinity_yield_unless_the_row_is_broken) {
    rig self = rig_open("llama", "{}");
    tl_request *request = submit(self, "a", "{\"choice\": \"x\"}");
    float logits[331];
    for (size_t i = 0; i < COUNT_OF(logits); i++) {
        logits[i] = i == A ? 1 : -INFINITY;
    }
    const position at = {.logits = logits, .guide = request->guidance.state};
    const tl_sampling *sampling = &request->chooser.sampling;
    choice chosen;
    ASSERT_OK(choice_make(&chosen, &self.engine->choosing, sampling, &at, &error));
    assert_int_equal(chosen.token, X);
    assert_false(tl_guide_accepting(at.guide));
    logits[A] = NAN;
    ASSERT_FAILS(choice_make(&chosen, &self.engine->choosing, sampling, &at, &error),
                 TL_ERR_NO_TOKEN, "every logit");
    tl_request_free(request);
    rig_close(self);
}

TEST(the_models_penalty_stays_behind_and_all_its_end_tokens_come_along) {
    rig self = rig_open("llama", "{}");
    static tl_token END_TOKENS[] = {0, A};
    self.model->generation.repetition_penalty = 1.3;
    self.model->generation.end_tokens = END_TOKENS;
    self.model->generation.end_token_count = 2;
    tl_request *request = submit(self, "a", "{\"json_object\": true}");
    assert_true(request->chooser.sampling.repetition_penalty == 1);
    tl_request_free(request);
    assert_answer(self, "{\"regex\": \"x+\", \"logit_bias\": {\"65\": 99, \"0\": -99}}", "x",
                  "stop", false);
    rig_close(self);
}

TEST(log_probabilities_stay_raw) {
    rig self = rig_open("llama", "{}");
    json_t *guided = generate(self, "a", "{\"choice\": \"x\", \"logprobs\": 3}");
    json_t *plain =
        generate(self, "a", "{\"logit_bias\": {\"88\": 99}, \"max_tokens\": 1, \"logprobs\": 3}");
    assert_true(
        json_equal(json_object_get(guided, "logprobs"), json_object_get(plain, "logprobs")));
    json_decref(guided);
    json_decref(plain);
    rig_close(self);
}

TEST(finish_after_heads_for_the_end_and_the_trace_shows_it) {
    rig self = rig_open("llama", "{}");
    json_t *result = generate(self, "a",
                              "{\"regex\": \"x*!!?\", \"finish_after\": 1, \"trace\": true, "
                              "\"logit_bias\": {\"88\": 99}, \"logprobs\": 331}");
    assert_string_equal(text_field(result, "text"), "x!");
    assert_string_equal(text_field(result, "finish_reason"), "stop");
    assert_int_equal(list_size(result, "trace"), 3);
    for (size_t i = 0; i < 3; i++) {
        const json_t *entry = json_array_get(json_object_get(result, "trace"), i);
        assert_int_equal(json_is_true(json_object_get(entry, "finishing")), i >= 1);
        assert_int_equal(json_is_true(json_object_get(entry, "ended")), i == 2);
        assert_int_equal(json_integer_value(json_object_get(entry, "allowed_count")), 2);
        assert_string_equal(text_field(entry, "state_after"), i >= 1 ? "accepting" : "incomplete");
    }
    const json_t *entry = json_array_get(json_object_get(result, "trace"), 0);
    const json_t *top =
        json_object_get(json_array_get(json_object_get(result, "logprobs"), 0), "top");
    const size_t rank = (size_t)json_integer_value(json_object_get(entry, "rank"));
    assert_int_equal(json_integer_value(json_object_get(json_array_get(top, rank), "id")), X);
    assert_true(json_equal(json_object_get(entry, "raw_token"),
                           json_object_get(json_array_get(top, 0), "id")));
    json_decref(result);
    rig_close(self);
}

TEST(an_engine_compiles_a_guide_once_and_a_request_outlives_its_place_there) {
    rig self = rig_open("llama", "{}");
    const kept_guide *kept = self.engine->guides.entries;
    tl_request *first = submit(self, "a", "{\"schema\": {\"const\": [1, 2]}}");
    tl_request_free(submit(self, "b", "{\"schema\": {\"const\": [1, 2]}, \"seed\": 1}"));
    assert_null(kept[1].guide);
    assert_answer(self, "{\"schema\": {\"const\": [1, 2]}, \"whitespace\": \"compact\"}", "[1,2]",
                  "stop", false);
    for (int i = 0; i <= KEPT_GUIDES; i++) {
        char json[64];
        snprintf(json, sizeof json, "{\"choice\": \"%d\"}", i);
        tl_request_free(submit(self, "a", json));
    }
    json_t *result = finish(self, first);
    assert_string_equal(text_field(result, "text"), "[1, 2]");
    json_decref(result);
    rig_close(self);
}

// Allows "a" twice. If `*context`, nothing is allowed after that.
static bool two_letters(void *context, const tl_token *tokens, size_t count, uint32_t *mask,
                        bool *accepting) {
    (void)tokens;
    mask[A / 32] |= (uint32_t)(count < 2) << A % 32;
    *accepting = count == 2 && !*(bool *)context;
    return true;
}

TEST(a_callback_guides_a_request_and_an_empty_mask_is_an_error) {
    rig self = rig_open("llama", "{}");
    for (int round = 0; round < 2; round++) {
        bool stuck = round == 1;
        tl_guide *guide = NULL;
        ASSERT_OK(tl_guide_from_callback(&guide, self.model->tokenizer, two_letters, &stuck, NULL,
                                         &error));
        tl_options *options = options_from("{\"temperature\": 1}");
        tl_options_set_guide(options, guide);
        tl_request *request = NULL;
        ASSERT_OK(tl_request_from_text(&request, self.engine, "a", 1, options, &error));
        ASSERT_OK(tl_options_set(options, "regex", "a", &error));
        ASSERT_FAILS(tl_options_check(options, &error), TL_ERR_ARGUMENT,
                     "regex does not go with a compiled guide");
        tl_options_free(options);
        tl_guide_free(guide);
        while (tl_engine_step(self.engine) > 0) {
        }
        assert_string_equal(tl_request_text(request, NULL), "aa");
        assert_int_equal(tl_request_status(request, NULL), stuck ? TL_ERR_NO_TOKEN : TL_OK);
        tl_request_free(request);
    }
    rig_close(self);
}

TEST(a_kept_guide_that_has_failed_or_grown_large_is_compiled_again) {
    rig self = rig_open("llama", "{}");
    const char *json = "{\"json_object\": true, \"max_tokens\": 8, \"seed\": 1}";
    json_t *expected = generate(self, "a", json);
    for (int round = 0; round < 2; round++) {
        tl_guide *old = guide_hold(self.engine->guides.entries[0].guide);
        if (round == 0) {
            terms_fail_memory(old->pool);
        } else {
            assert_non_null(terms_allocate(old->pool, 130 << 20));
        }
        json_t *result = generate(self, "a", json);
        assert_true(json_equal(result, expected));
        assert_ptr_not_equal(self.engine->guides.entries[0].guide, old);
        json_decref(result);
        tl_guide_free(old);
    }
    json_decref(expected);
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_steers_or_cuts),
        cmocka_unit_test(the_context_is_a_budget_too),
        cmocka_unit_test(a_closed_document_stops_without_another_pass_even_on_the_limit),
        cmocka_unit_test(
            every_budget_gives_a_whole_document_and_steers_only_where_cutting_would_differ),
        cmocka_unit_test(a_stop_string_counts_only_after_a_whole_document),
        cmocka_unit_test(a_stop_string_may_start_inside_a_token),
        cmocka_unit_test(a_bias_and_an_end_token_cannot_break_the_document),
        cmocka_unit_test(logits_of_minus_infinity_yield_unless_the_row_is_broken),
        cmocka_unit_test(the_models_penalty_stays_behind_and_all_its_end_tokens_come_along),
        cmocka_unit_test(log_probabilities_stay_raw),
        cmocka_unit_test(finish_after_heads_for_the_end_and_the_trace_shows_it),
        cmocka_unit_test(an_engine_compiles_a_guide_once_and_a_request_outlives_its_place_there),
        cmocka_unit_test(a_callback_guides_a_request_and_an_empty_mask_is_an_error),
        cmocka_unit_test(a_kept_guide_that_has_failed_or_grown_large_is_compiled_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

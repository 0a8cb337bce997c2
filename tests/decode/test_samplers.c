// The sampler's steps in the engine: their options, and how they meet guides, stops and drafts.
#include <math.h>

#include "decode/harness.h"

enum { A = 65, X = 88 };  // the tokens "a" and "x" of the tiny models, whose end token is 0

#define WANTS_TO_END "\"logit_bias\": {\"0\": 100, \"88\": 50}, "
#define WANTS_X "\"logit_bias\": {\"88\": 100, \"65\": 50}, "

static void assert_answer(rig self, const char *json, const char *text, const char *reason) {
    json_t *result = generate(self, "The loom", json);
    assert_string_equal(text_field(result, "text"), text);
    assert_string_equal(text_field(result, "finish_reason"), reason);
    json_decref(result);
}

TEST(min_tokens_holds_back_end_tokens_and_stop_strings) {
    rig self = rig_open("llama", "{}");
    assert_answer(self, "{" WANTS_TO_END "\"min_tokens\": 0}", "", "stop");
    assert_answer(self, "{" WANTS_TO_END "\"min_tokens\": 3}", "xxx", "stop");
    assert_answer(self, "{" WANTS_TO_END "\"min_tokens\": 3, \"regex\": \"x*\"}", "xxx", "stop");
    assert_answer(self, "{" WANTS_X "\"min_tokens\": 4, \"stop\": \"x\"}", "xxx", "stop");
    rig_close(self);
}

TEST(the_guide_outranks_min_tokens_and_bans) {
    static const char *const CASES[][3] = {
        {"{" WANTS_TO_END "\"min_tokens\": 9, \"regex\": \"x{1,2}\"}", "xx", "stop"},
        {"{" WANTS_TO_END "\"min_tokens\": 9, \"regex\": \"x{0}\"}", "", "stop"},
        {"{" WANTS_TO_END "\"min_tokens\": 9, \"regex\": \"x+\", \"finish_after\": 2}", "xx",
         "stop"},
        {"{" WANTS_X "\"no_repeat_ngram_size\": 1, \"regex\": \"x{4}\"}", "xxxx", "stop"},
        {"{" WANTS_X "\"no_repeat_ngram_size\": 1, \"regex\": \"[ax]{4}\"}", "xaxx", "stop"},
        // Only a banned token finishes in time.
        {"{" WANTS_X "\"no_repeat_ngram_size\": 1, \"regex\": \"x(x|a789)\", \"max_tokens\": 2}",
         "xx", "length"},
    };
    rig self = rig_open("llama", "{}");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_answer(self, CASES[i][0], CASES[i][1], CASES[i][2]);
    }
    rig_close(self);
}

TEST(dry_breaks_a_loop_unless_it_is_off_or_the_token_is_a_breaker) {
    static const char *const CASES[][2] = {
        {"\"dry_base\": 1.75", "xxxax"},
        {"\"dry_allowed_length\": 3", "xxxxa"},
        {"\"dry_penalty_last_n\": 0", "xxxxx"},
        {"\"dry_penalty_last_n\": 2", "xxxxx"},
        {"\"dry_sequence_breakers\": [\"none\", \"x\"]", "xxxxx"},
        {"\"dry_sequence_breakers\": \"none\"", "xxxax"},
        {"\"dry_sequence_breakers\": []", "xxxax"},
    };
    rig self = rig_open("llama", "{}");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        char json[256];
        snprintf(json, sizeof json, "{" WANTS_X "\"max_tokens\": 5, \"dry_multiplier\": 99, %s}",
                 CASES[i][0]);
        assert_answer(self, json, CASES[i][1], "length");
    }
    rig_close(self);
}

TEST(a_filter_alone_means_temperature_1) {
    static const char *const FILTERS[] = {"top_n_sigma", "typical_p",       "epsilon_cutoff",
                                          "eta_cutoff",  "xtc_probability", "mirostat_tau",
                                          "mirostat_eta"};
    rig self = rig_open("llama", "{}");
    for (size_t i = 0; i < COUNT_OF(FILTERS); i++) {
        char json[64];
        snprintf(json, sizeof json, "{\"%s\": 0.5}", FILTERS[i]);
        tl_request *request = submit(self, "a", json);
        assert_true(request->chooser.sampling.temperature == 1);
        tl_request_free(request);
    }
    rig_close(self);
}

TEST(mirostat_starts_at_twice_tau_without_the_models_filters_and_moves_once_a_token) {
    rig self = rig_open("llama", "{\"draft_model\": \"" FIXTURES "/models/llama.gguf\"}");
    self.model->generation.top_k = 1;
    tl_request *request = submit(self, "a", "{\"mirostat_eta\": 0.25, \"regex\": \"123456\"}");
    assert_int_equal(request->chooser.sampling.top_k, 0);
    assert_true(request->chooser.mu == 10);
    while (tl_request_finish_reason(request) == TL_FINISH_NONE) {
        tl_engine_step(self.engine);
    }
    assert_true(request->speculation.accepted > 0);
    assert_true(request->chooser.mu == 10 + 6 * 0.25 * 5);  // a forced token is no surprise
    tl_request_free(request);

    request = submit(self, "a",
                     "{\"mirostat_tau\": 4, \"mirostat_eta\": 1, \"seed\": 1, "
                     "\"max_tokens\": 41, \"ignore_eos\": true}");
    json_t *result = finish_whole(self, request);
    assert_int_equal(
        json_integer_value(json_object_get(json_object_get(result, "drafts"), "accepted")), 32);
    json_decref(result);
    rig_close(self);
}

// Prefers "x", then "a" and "b" in turn; fails once the output has `*limit` tokens.
static bool alternate(void *limit, float *logits, size_t count, const tl_history *history) {
    const size_t made = history->count - history->prompt_count;
    for (size_t id = 0; id < count; id++) {
        assert_true(isfinite(logits[id]));
    }
    logits[X] = 900;
    logits[A + made % 2] = 800;
    return made < *(size_t *)limit;
}

static tl_request *submit_processed(rig self, const char *json, size_t *limit) {
    tl_options *options = options_from(json);
    tl_options_set_processor(options, alternate, limit);
    tl_request *request = NULL;
    ASSERT_OK(tl_request_from_text(&request, self.engine, "a", 1, options, &error));
    tl_options_free(options);
    return request;
}

TEST(a_processor_sees_whole_rows_and_cannot_undo_the_guide) {
    static const char *const CASES[][2] = {
        {"{\"max_tokens\": 3}", "xxx"},
        {"{\"regex\": \"[ab]{2}7[ab]{2}\"}", "ab7ba"},
        {"{\"regex\": \"[ab]{2}7[ab]{2}\", \"temperature\": 1}", "ab7ba"},
    };
    rig self = rig_open("llama", "{}");
    size_t limit = SIZE_MAX;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        json_t *result = finish(self, submit_processed(self, CASES[i][0], &limit));
        assert_string_equal(text_field(result, "text"), CASES[i][1]);
        json_decref(result);
    }
    limit = 2;
    tl_request *request = submit_processed(self, "{\"regex\": \"1234\"}", &limit);
    while (tl_request_finish_reason(request) == TL_FINISH_NONE) {
        tl_engine_step(self.engine);
    }
    ASSERT_FAILS(tl_request_status(request, &error), TL_ERR_CANCELLED, "processor");
    assert_int_equal(token_count(request), 2);
    tl_request_free(request);
    rig_close(self);
}

TEST(options_that_cannot_work_together_are_both_named) {
    static const char *const CASES[][2] = {
        {"{\"mirostat_tau\": 3, \"top_p\": 0.9}", "top_p does not go with mirostat_tau"},
        {"{\"mirostat_eta\": 1, \"xtc_probability\": 1}", "xtc_probability does not go with"},
        {"{\"min_tokens\": 5, \"max_tokens\": 4}", "min_tokens is 5, but max_tokens"},
        {"{\"dry_base\": 2}", "dry_base needs dry_multiplier"},
        {"{\"xtc_threshold\": 0.2}", "xtc_threshold needs xtc_probability"},
        {"{\"xtc_threshold\": 0, \"xtc_probability\": 1}", "xtc_threshold must be above 0"},
    };
    rig self = rig_open("llama", "{}");
    tl_request *request = NULL;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        tl_options *options = options_from(CASES[i][0]);
        ASSERT_FAILS(tl_options_check(options, &error), TL_ERR_ARGUMENT, CASES[i][1]);
        tl_options_free(options);
        ASSERT_FAILS(try_submit(&request, self, "a", CASES[i][0], &error), TL_ERR_ARGUMENT,
                     CASES[i][1]);
    }
    char json[400];
    snprintf(json, sizeof json, "{\"dry_multiplier\": 1, \"dry_sequence_breakers\": \"%257s\"}",
             "");
    ASSERT_FAILS(try_submit(&request, self, "a", json, &error), TL_ERR_LIMIT, "256 bytes");
    tl_request_free(submit(self, "a", "{\"mirostat_tau\": 3, \"top_p\": 1, \"top_k\": 0}"));
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(min_tokens_holds_back_end_tokens_and_stop_strings),
        cmocka_unit_test(the_guide_outranks_min_tokens_and_bans),
        cmocka_unit_test(dry_breaks_a_loop_unless_it_is_off_or_the_token_is_a_breaker),
        cmocka_unit_test(a_filter_alone_means_temperature_1),
        cmocka_unit_test(
            mirostat_starts_at_twice_tau_without_the_models_filters_and_moves_once_a_token),
        cmocka_unit_test(a_processor_sees_whole_rows_and_cannot_undo_the_guide),
        cmocka_unit_test(options_that_cannot_work_together_are_both_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

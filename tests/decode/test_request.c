// One request: its defaults, where it ends, and what it refuses.
#include "decode/harness.h"

static tl_sampling sampling_for(rig self, const char *json) {
    tl_request *request = submit(self, "a", json);
    const tl_sampling sampling = request->chooser.sampling;
    tl_request_free(request);
    return sampling;
}

TEST(the_default_is_greedy_and_only_a_filter_makes_it_temperature_one) {
    rig self = rig_open("llama", "{}");
    assert_true(sampling_for(self, "{}").temperature == 0);
    assert_true(sampling_for(self, "{\"seed\": 3, \"presence_penalty\": 1}").temperature == 0);
    assert_true(sampling_for(self, "{\"top_k\": 3}").temperature == 1);
    assert_true(sampling_for(self, "{\"top_p\": 0.5}").temperature == 1);
    assert_true(sampling_for(self, "{\"min_p\": 0.5}").temperature == 1);
    assert_true(sampling_for(self, "{\"min_p\": 0.5, \"temperature\": 0}").temperature == 0);
    rig_close(self);
}

TEST(the_models_own_settings_hold_unless_an_option_replaces_them) {
    rig self = rig_open("llama", "{}");
    generation_settings *own = &self.model->generation;
    own->temperature = 0.6;
    own->top_k = 20;
    own->top_p = 0.95;
    own->min_p = 0.01;
    own->repetition_penalty = 1.1;
    const tl_sampling got = sampling_for(self, "{\"top_p\": 0.5}");
    assert_true(got.temperature == 0.6 && got.top_k == 20 && got.top_p == 0.5);
    assert_true(got.min_p == 0.01 && got.repetition_penalty == 1.1);
    rig_close(self);
}

TEST(each_penalty_option_reaches_the_sampler) {
    rig self = rig_open("llama", "{}");
    const tl_sampling got = sampling_for(self,
                                         "{\"repetition_penalty\": 2, \"frequency_penalty\": 3, "
                                         "\"presence_penalty\": 4, \"penalty_window\": 5}");
    assert_true(got.repetition_penalty == 2 && got.frequency_penalty == 3);
    assert_true(got.presence_penalty == 4 && got.penalty_window == 5);
    rig_close(self);
}

TEST(the_presence_penalty_sees_the_answer_but_not_the_prompt) {
    rig self = rig_open("llama", "{}");
    json_t *result = generate(self, "a",
                              "{\"logit_bias\": {\"65\": 50}, \"presence_penalty\": 100, "
                              "\"max_tokens\": 2, \"ignore_eos\": true}");
    assert_int_equal(list_token(result, "tokens", 0), 65);
    assert_int_not_equal(list_token(result, "tokens", 1), 65);
    json_decref(result);
    rig_close(self);
}

TEST(every_end_token_stops_and_none_is_printed) {
    rig self = rig_open("llama", "{}");
    static tl_token END_TOKENS[] = {0, 65};  // the second is the ordinary token "a"
    self.model->generation.end_tokens = END_TOKENS;
    self.model->generation.end_token_count = 2;
    json_t *stopped = generate(self, "b", "{\"logit_bias\": {\"65\": 100}}");
    assert_string_equal(text_field(stopped, "finish_reason"), "stop");
    assert_string_equal(text_field(stopped, "text"), "");
    assert_int_equal(list_size(stopped, "tokens"), 0);
    json_t *ignored = generate(self, "b",
                               "{\"logit_bias\": {\"65\": 100}, \"ignore_eos\": true, "
                               "\"max_tokens\": 5, \"logprobs\": 0}");
    assert_string_equal(text_field(ignored, "finish_reason"), "length");
    assert_string_equal(text_field(ignored, "text"), "");
    assert_int_equal(list_token(ignored, "tokens", 4), 65);
    assert_int_equal(list_size(ignored, "logprobs"), 5);
    json_decref(stopped);
    json_decref(ignored);
    rig_close(self);
}

TEST(an_id_that_only_pads_the_vocabulary_gives_no_text) {
    rig self = rig_open("qwen2", "{}");
    json_t *result = generate(self, "a", "{\"logit_bias\": {\"338\": 100}, \"max_tokens\": 2}");
    assert_int_equal(list_token(result, "tokens", 1), 338);
    assert_string_equal(text_field(result, "text"), "");
    json_decref(result);
    rig_close(self);
}

TEST(an_answer_that_never_ends_stops_when_the_context_is_full) {
    rig self = rig_open("llama", "{\"context\": 20}");
    static const char *const CASES[] = {"{\"ignore_eos\": true}",
                                        "{\"ignore_eos\": true, \"max_tokens\": 99}"};
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        json_t *result = generate(self, "123", CASES[i]);
        assert_string_equal(text_field(result, "finish_reason"), "length");
        assert_int_equal(list_size(result, "tokens"), 17);
        json_decref(result);
    }
    rig_close(self);
}

TEST(a_prompt_or_a_context_that_is_too_long_gives_both_numbers) {
    rig self = rig_open("llama", "{\"context\": 4}");
    tl_request *request = NULL;
    ASSERT_FAILS(try_submit(&request, self, "123456", "{}", &error), TL_ERR_CONTEXT,
                 "has 6 tokens, which leaves no room for an answer in a context of 4");
    ASSERT_FAILS(try_submit(&request, self, "1234", "{}", &error), TL_ERR_CONTEXT, "has 4 tokens");
    tl_options *options = options_from("{\"context\": 385}");
    tl_engine *engine = NULL;
    ASSERT_FAILS(tl_engine_new(&engine, self.model, options, &error), TL_ERR_CONTEXT,
                 "context is 385, but the model was trained on 384 tokens");
    tl_options_free(options);
    rig_close(self);
}

TEST(an_empty_prompt_starts_from_bos_or_is_refused) {
    rig self = rig_open("llama", "{}");
    tl_request *request = submit(self, "", "{}");
    assert_int_equal(request->prompt_count, 1);
    assert_int_equal(request->tokens[0], 0);
    tl_request_free(request);
    self.model->generation.start_token = -1;
    ASSERT_FAILS(try_submit(&request, self, "", "{}", &error), TL_ERR_ARGUMENT, "prompt is empty");
    rig_close(self);
}

TEST(ids_outside_the_vocabulary_are_refused) {
    rig self = rig_open("llama", "{}");
    tl_request *request = NULL;
    ASSERT_FAILS(try_submit(&request, self, "a", "{\"logit_bias\": {\"331\": 1}}", &error),
                 TL_ERR_ARGUMENT, "logit_bias: token id 331 is outside the vocabulary");
    const tl_token tokens[] = {5, -1};
    ASSERT_FAILS(tl_request_from_tokens(&request, self.engine, tokens, 2, NULL, &error),
                 TL_ERR_ARGUMENT, "token id -1");
    rig_close(self);
}

TEST(a_request_may_repeat_the_engines_options_but_not_contradict_them) {
    const char *shared = "{\"weights\": \"q8_0\", \"isa\": \"auto\", \"threads\": 1}";
    rig self = rig_open("llama", shared);
    tl_request_free(submit(self, "a", shared));
    tl_request_free(submit(self, "a", "{\"context\": 384, \"kv_type\": \"f16\"}"));
    static const char *const CASES[][2] = {
        {"{\"threads\": 2}", "threads is 2, but the engine runs with 1"},
        {"{\"context\": 9}", "context is 9, but the engine runs with 384"},
        {"{\"batch_size\": 9}", "batch_size is 9, but the engine runs with 256"},
        {"{\"kv_type\": \"f32\"}", "kv_type is \"f32\""},
        {"{\"revision\": \"v2\"}", "revision is \"v2\""},
        {"{\"weights\": \"q4_0\"}", "weights is q4_0, but the model holds q8_0"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        tl_request *request = NULL;
        ASSERT_FAILS(try_submit(&request, self, "a", CASES[i][0], &error), TL_ERR_ARGUMENT,
                     CASES[i][1]);
    }
    rig_close(self);
}

TEST(a_model_without_a_tokenizer_still_continues_token_ids) {
    rig self = rig_open("llama", "{\"kv_type\": \"f32\"}");
    tl_tokenizer_free(self.model->tokenizer);
    self.model->tokenizer = NULL;
    error_set(&self.model->tokenizer_error, TL_ERR_IO, "no tokenizer.json");
    json_t *reference = NULL;
    ASSERT_OK(json_read_object(&reference, FIXTURES "/models/llama.json", &error));
    tl_token prompt[384] = {0};
    const size_t count = list_size(reference, "prompt_tokens");
    for (size_t i = 0; i < count; i++) {
        prompt[i] = list_token(reference, "prompt_tokens", i);
    }
    tl_request *request = NULL;
    ASSERT_FAILS(try_submit(&request, self, "a", "{}", &error), TL_ERR_IO, "no tokenizer.json");
    tl_options *options = options_from("{\"max_tokens\": 64}");
    ASSERT_OK(tl_request_from_tokens(&request, self.engine, prompt, count, options, &error));
    json_t *result = finish(self, request);
    assert_true(
        json_equal(json_object_get(result, "tokens"), json_object_get(reference, "greedy_tokens")));
    ASSERT_OK(tl_options_set(options, "stop", "x", &error));
    ASSERT_FAILS(tl_request_from_tokens(&request, self.engine, prompt, count, options, &error),
                 TL_ERR_IO, "stop needs a tokenizer");
    tl_options_free(options);
    json_decref(result);
    json_decref(reference);
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_is_greedy_and_only_a_filter_makes_it_temperature_one),
        cmocka_unit_test(the_models_own_settings_hold_unless_an_option_replaces_them),
        cmocka_unit_test(each_penalty_option_reaches_the_sampler),
        cmocka_unit_test(the_presence_penalty_sees_the_answer_but_not_the_prompt),
        cmocka_unit_test(every_end_token_stops_and_none_is_printed),
        cmocka_unit_test(an_id_that_only_pads_the_vocabulary_gives_no_text),
        cmocka_unit_test(an_answer_that_never_ends_stops_when_the_context_is_full),
        cmocka_unit_test(a_prompt_or_a_context_that_is_too_long_gives_both_numbers),
        cmocka_unit_test(an_empty_prompt_starts_from_bos_or_is_refused),
        cmocka_unit_test(ids_outside_the_vocabulary_are_refused),
        cmocka_unit_test(a_request_may_repeat_the_engines_options_but_not_contradict_them),
        cmocka_unit_test(a_model_without_a_tokenizer_still_continues_token_ids),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

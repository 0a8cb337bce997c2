// Beams and the contrast methods in the engine.
#include <math.h>

#include "decode/harness.h"

#define AMATEUR "\"amateur_model\": \"" FIXTURES "/models/llama-q8_0.gguf\""

static const char *const METHODS[] = {
    "\"num_beams\": 3, \"n\": 3",
    "\"num_beams\": 4, \"num_beam_groups\": 2, \"repetition_penalty\": 1.4",
    "\"penalty_alpha\": 0.6",
    "\"negative_prompt\": \"a negative prompt that is longer than the prompt\", \"top_k\": 5",
    "\"dola_layers\": [0, 1], \"temperature\": 1",
    "\"amateur_weight\": 1, \"temperature\": 1",
};

// Its engine has an amateur, which the other methods turn off.
static tl_request *submit_method(rig self, const char *prompt, size_t index, const char *more) {
    char json[1024];
    snprintf(json, sizeof json, "{\"seed\": 1, %s, %s%s}", more, METHODS[index],
             index + 1 < COUNT_OF(METHODS) ? ", \"amateur_weight\": 0" : "");
    return submit(self, prompt, json);
}

TEST(the_tokens_are_those_of_transformers) {
    json_t *cases = json_load_file(FIXTURES "/search.json", 0, NULL);
    assert_true(json_array_size(cases) > 50);
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *it = json_array_get(cases, i);
        rig self = rig_open(text_field(it, "model"), "{\"kv_type\": \"f32\", \"threads\": 1}");
        json_t *options = json_object_get(it, "options");
        assert_int_equal(json_object_set_new(options, "max_tokens", json_integer(12)), 0);
        char *json = json_dumps(options, 0);
        json_t *result = generate(self, text_field(it, "prompt"), json);
        if (!json_equal(json_object_get(result, "tokens"), json_object_get(it, "ids"))) {
            fail_msg("case %zu differs: %s", i, json);
        }
        free(json);
        json_decref(result);
        rig_close(self);
    }
    json_decref(cases);
}

TEST(answers_do_not_depend_on_batches_company_or_recomputing) {
    const char *prompt = "The loom stood in the corner of the room";
    const char *more = "\"max_tokens\": 40, \"ignore_eos\": true, \"logprobs\": 2";
    rig alone = rig_open("llama", "{\"threads\": 1, " AMATEUR "}");
    rig narrow = rig_open("llama", "{\"threads\": 2, \"batch_size\": 2, " AMATEUR "}");
    rig tight = rig_open("llama", "{\"threads\": 1, " AMATEUR "}");
    tight.engine->budget.limit = budget_bytes_for(tight.engine, 448);
    enum { COPIES = 6 };
    tl_request *beside[COUNT_OF(METHODS)];
    tl_request *crowd[COPIES * COUNT_OF(METHODS)];
    for (size_t i = 0; i < COUNT_OF(crowd); i++) {
        crowd[i] = submit_method(tight, prompt, i % COUNT_OF(METHODS), more);
    }
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        beside[i] = submit_method(narrow, prompt, i, more);
    }
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        json_t *expected = finish(alone, submit_method(alone, prompt, i, more));
        assert_int_equal(list_size(expected, "logprobs"), 40);
        for (size_t copy = 0; copy <= COPIES; copy++) {
            json_t *got = copy < COPIES ? finish(tight, crowd[copy * COUNT_OF(METHODS) + i])
                                        : finish(narrow, beside[i]);
            if (!json_equal(got, expected)) {
                fail_msg("copy %zu differs under %s", copy, METHODS[i]);
            }
            json_decref(got);
        }
        json_decref(expected);
    }
    assert_true(cache_bytes_taken(runner_cache(tight.engine->runner)) <=
                tight.engine->budget.limit);
    assert_true(tl_engine_get(tight.engine, TL_ENGINE_PREEMPTIONS) > 5);
    rig_close(alone);
    rig_close(narrow);
    rig_close(tight);
}

TEST(every_method_gives_valid_documents_within_the_budget) {
    const char schema[] =
        "{\"type\": \"object\", \"properties\": {\"a\": {\"type\": \"string\"}, \"b\": {\"type\": "
        "\"array\", \"items\": {\"type\": \"integer\"}}}, \"required\": [\"a\", \"b\"]}";
    tl_validator *validator = NULL;
    ASSERT_OK(tl_validator_new(&validator, schema, strlen(schema), NULL, &error));
    rig self = rig_open("llama", "{" AMATEUR "}");
    size_t steered = 0;
    for (size_t round = 0; round < 12 * COUNT_OF(METHODS); round++) {
        const size_t budget = 19 + round / COUNT_OF(METHODS);
        char more[512];
        snprintf(more, sizeof more, "\"schema\": %s, \"max_tokens\": %zu", schema, budget);
        tl_request *request = submit_method(self, "The loom", round % COUNT_OF(METHODS), more);
        while (tl_engine_step(self.engine) > 0) {
        }
        ASSERT_OK(tl_request_status(request, &error));
        for (size_t i = 0; i < tl_request_sequence_count(request); i++) {
            const tl_request *it = tl_request_sequence(request, i);
            size_t size = 0;
            const char *text = tl_request_text(it, &size);
            ASSERT_OK(tl_validator_check(validator, text, size, text, &error));
            assert_in_range(token_count(it), 1, budget);
            steered += (size_t)tl_request_get(it, TL_REQUEST_BUDGET_STEERED);
        }
        tl_request_free(request);
    }
    assert_true(steered > 40);
    tl_validator_free(validator);
    rig_close(self);
}

TEST(beams_come_best_first_with_the_mean_of_their_log_probabilities) {
    rig self = rig_open("qwen2", "{}");
    json_t *result =
        generate(self, "a", "{\"num_beams\": 4, \"n\": 4, \"max_tokens\": 9, \"logprobs\": 0}");
    assert_int_equal(list_size(result, "sequences"), 4);
    double above = 0;
    for (size_t i = 0; i < 4; i++) {
        const json_t *it = json_array_get(json_object_get(result, "sequences"), i);
        double sum = 0;
        for (size_t k = 0; k < 9; k++) {
            const json_t *entry = json_array_get(json_object_get(it, "logprobs"), k);
            sum += json_number_value(json_object_get(entry, "logprob"));
        }
        const double score = json_number_value(json_object_get(it, "score"));
        assert_float_equal(score, sum / 9, 1e-5);
        assert_true(score < above);
        above = score;
    }
    json_decref(result);
    rig_close(self);
}

TEST(a_stop_string_ends_a_beam) {
    rig self = rig_open("llama", "{}");
    tl_request *request = submit(self, "a",
                                 "{\"num_beams\": 2, \"stop\": \"xx\", \"logit_bias\": {\"88\": "
                                 "50}, \"length_penalty\": -1}");
    json_t *result = finish_whole(self, request);
    assert_string_equal(text_field(result, "finish_reason"), "stop");
    assert_true(list_size(result, "tokens") <= 3);
    const json_t *timings = json_object_get(result, "timings");
    assert_true(json_integer_value(json_object_get(timings, "forward_passes")) <= 4);
    json_decref(result);
    rig_close(self);
}

TEST(a_stop_string_ends_no_beam_before_min_tokens) {
    rig self = rig_open("llama", "{}");
    json_t *result = generate(self, "a",
                              "{\"num_beams\": 2, \"stop\": \"xx\", \"min_tokens\": 6, "
                              "\"logit_bias\": {\"88\": 50}}");
    assert_string_equal(text_field(result, "finish_reason"), "stop");
    assert_in_range(list_size(result, "tokens"), 6, 7);
    json_decref(result);
    rig_close(self);
}

TEST(cancelling_a_search_ends_all_its_sequences_and_frees_its_pages) {
    rig self = rig_open("llama", "{}");
    tl_request *request = submit(self, "a", "{\"num_beams\": 3, \"n\": 2, \"ignore_eos\": true}");
    tl_engine_step(self.engine);
    assert_int_equal(tl_engine_step(self.engine), 1);
    tl_request_cancel(tl_request_sequence(request, 0));
    assert_int_equal(tl_request_finish_reason(request), TL_FINISH_CANCELLED);
    tl_request_free(request);
    request = submit(self, "a", "{\"num_beams\": 3, \"n\": 3, \"choice\": [\"1\", \"2\"]}");
    assert_int_equal(tl_engine_step(self.engine), 0);
    ASSERT_FAILS(tl_request_status(request, &error), TL_ERR_NO_TOKEN, "only 2 answers");
    tl_request_free(request);
    rig_close(self);
}

TEST(an_amateur_is_contrasted_as_the_plain_function_does) {
    rig self = rig_open("llama", "{" AMATEUR "}");
    rig amateur = rig_open("llama-q8_0.gguf", "{}");
    tl_sequence *sequences[2];
    ASSERT_OK(tl_sequence_new(&sequences[0], self.engine, NULL, &error));
    ASSERT_OK(tl_sequence_new(&sequences[1], amateur.engine, NULL, &error));
    json_t *result = generate(self, "a", "{\"max_tokens\": 8, \"ignore_eos\": true}");
    const size_t width = tl_model_vocabulary_size(self.model);
    tl_token token = 65;
    int departures = 0;
    for (size_t i = 0; i < 8; i++) {
        float rows[2][1024];
        ASSERT_OK(tl_sequence_append(sequences[0], &token, 1, rows[0], 1, &error));
        ASSERT_OK(tl_sequence_append(sequences[1], &token, 1, rows[1], 1, &error));
        ASSERT_OK(tl_sample_greedy(&token, rows[0], width, &error));
        departures += token != list_token(result, "tokens", i);
        ASSERT_OK(tl_contrast_amateur(rows[0], rows[0], rows[1], width, 0.5, 0.1, &error));
        ASSERT_OK(tl_sample_greedy(&token, rows[0], width, &error));
        assert_int_equal(token, list_token(result, "tokens", i));
    }
    assert_true(departures > 0);
    json_decref(result);
    tl_sequence_free(sequences[0]);
    tl_sequence_free(sequences[1]);
    rig_close(self);
    rig_close(amateur);
}

TEST(an_amateur_reads_a_cached_prompt_a_batch_at_a_time) {
    rig self = rig_open("llama", "{\"batch_size\": 4, " AMATEUR "}");
    const char *prompt = "12345678901234567";
    json_decref(generate(self, prompt, "{\"max_tokens\": 1, \"amateur_weight\": 0}"));
    tl_request *request = submit(self, prompt, "{\"max_tokens\": 1}");
    int steps = 1;
    while (tl_engine_step(self.engine) > 0) {
        steps++;
    }
    ASSERT_OK(tl_request_status(request, &error));
    assert_int_equal(tl_request_get(request, TL_REQUEST_CACHED_TOKENS), 16);
    assert_int_equal(steps, 5);
    tl_request_free(request);
    rig_close(self);
}

TEST(the_longer_prompt_sets_the_limit_of_guidance) {
    rig self = rig_open("llama", "{\"context\": 10}");
    json_t *result =
        generate(self, "1", "{\"negative_prompt\": \"1234567\", \"ignore_eos\": true}");
    assert_int_equal(list_size(result, "tokens"), 3);
    json_decref(result);
    tl_request *request = NULL;
    ASSERT_FAILS(try_submit(&request, self, "1", "{\"negative_prompt\": \"1234567890\"}", &error),
                 TL_ERR_CONTEXT, "negative_prompt");
    ASSERT_FAILS(try_submit(&request, self, "1", "{\"dola_layers\": \"0,2\"}", &error),
                 TL_ERR_ARGUMENT, "2 is not early");
    rig_close(self);
}

TEST(the_best_of_several_beams_has_its_score_at_the_top) {
    rig self = rig_open("llama", "{}");
    json_t *result = generate(self, "a", "{\"num_beams\": 2, \"n\": 2, \"max_tokens\": 3}");
    const json_t *best = json_array_get(json_object_get(result, "sequences"), 0);
    assert_true(json_equal(json_object_get(result, "score"), json_object_get(best, "score")));
    json_decref(result);
    rig_close(self);
}

TEST(the_spelling_of_a_special_token_stops_no_beam) {
    rig self = rig_open("llama", "{}");
    json_t *result = generate(self, "hi",
                              "{\"num_beams\": 2, \"stop\": \"endof\", \"max_tokens\": 6, "
                              "\"ignore_eos\": true, \"logit_bias\": {\"0\": 100}}");
    assert_string_equal(text_field(result, "finish_reason"), "length");
    assert_int_equal(list_size(result, "tokens"), 6);
    json_decref(result);
    rig_close(self);
}

TEST(beams_end_at_the_end_tokens_of_a_compiled_guide) {
    rig self = rig_open("llama", "{}");
    const tl_token allowed[] = {0, 65};
    const tl_token end = 66;
    assert_true(model_ends_at(self.model, allowed[0]));
    const tl_guide_options ending = {
        .size = sizeof ending, .end_tokens = &end, .end_token_count = 1};
    tl_guide *guide = NULL;
    ASSERT_OK(tl_guide_from_tokens(&guide, self.model->tokenizer, allowed, 2, &ending, &error));
    tl_options *options = options_from(
        "{\"num_beams\": 2, \"max_tokens\": 5, \"logit_bias\": {\"0\": 100, \"66\": -100}}");
    tl_options_set_guide(options, guide);
    tl_request *request = NULL;
    ASSERT_OK(tl_request_from_text(&request, self.engine, "a", 1, options, &error));
    json_t *result = finish(self, request);
    assert_int_equal(list_size(result, "tokens"), 5);
    json_decref(result);
    tl_options_free(options);
    tl_guide_free(guide);
    rig_close(self);
}

TEST(a_request_that_was_only_prepared_may_outlive_its_engine) {
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        rig self = rig_open("llama", "{\"threads\": 1, " AMATEUR "}");
        char json[256];
        snprintf(json, sizeof json, "{%s%s}", METHODS[i],
                 i + 1 < COUNT_OF(METHODS) ? ", \"amateur_weight\": 0" : "");
        tl_options *options = options_from(json);
        tl_request *request = NULL;
        ASSERT_OK(
            tl_request_prepare(&request, self.engine, TL_PROMPT_TEXT, "a", 1, options, &error));
        assert_null(request->strategy.amateur);
        tl_engine_free(self.engine);
        tl_request_cancel(request);
        assert_int_equal(tl_request_finish_reason(request), TL_FINISH_CANCELLED);
        tl_request_free(request);
        tl_options_free(options);
        tl_model_free(self.model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tokens_are_those_of_transformers),
        cmocka_unit_test(answers_do_not_depend_on_batches_company_or_recomputing),
        cmocka_unit_test(every_method_gives_valid_documents_within_the_budget),
        cmocka_unit_test(beams_come_best_first_with_the_mean_of_their_log_probabilities),
        cmocka_unit_test(a_stop_string_ends_a_beam),
        cmocka_unit_test(a_stop_string_ends_no_beam_before_min_tokens),
        cmocka_unit_test(cancelling_a_search_ends_all_its_sequences_and_frees_its_pages),
        cmocka_unit_test(an_amateur_is_contrasted_as_the_plain_function_does),
        cmocka_unit_test(an_amateur_reads_a_cached_prompt_a_batch_at_a_time),
        cmocka_unit_test(the_longer_prompt_sets_the_limit_of_guidance),
        cmocka_unit_test(the_best_of_several_beams_has_its_score_at_the_top),
        cmocka_unit_test(the_spelling_of_a_special_token_stops_no_beam),
        cmocka_unit_test(beams_end_at_the_end_tokens_of_a_compiled_guide),
        cmocka_unit_test(a_request_that_was_only_prepared_may_outlive_its_engine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

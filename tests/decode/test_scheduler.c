// Several requests in one engine: none changes, starves or harms another.
#include "decode/harness.h"

static const char LONG_PROMPT[] =
    "A plain weave goes over one and under one. A twill goes over two and under one, and each row "
    "starts a thread later than the row before, so that a line runs across the cloth.";
static const char SEEDED[] =
    "{\"seed\": 7, \"temperature\": 0.9, \"top_p\": 0.95, \"repetition_penalty\": 1.2, "
    "\"logprobs\": 3, \"max_tokens\": 24, \"ignore_eos\": true}";
static const char ENDLESS[] = "{\"ignore_eos\": true}";

static void check_among_others(const char *model, int batch_size, const json_t *alone) {
    char json[128];
    snprintf(json, sizeof json, "{\"batch_size\": %d, \"threads\": 2}", batch_size);
    rig self = rig_open(model, json);
    tl_request *others[7];
    tl_request *watched = NULL;
    for (int i = 0; i < 7; i++) {
        snprintf(json, sizeof json, "{\"seed\": %d, \"top_k\": 40, \"max_tokens\": %d}", i,
                 3 + 5 * i);
        others[i] = submit(self, LONG_PROMPT + 23 * i, json);
        watched = i == 3 ? submit(self, LONG_PROMPT, SEEDED) : watched;
        tl_engine_step(self.engine);
    }
    json_t *result = finish(self, watched);
    assert_true(json_equal(result, alone));
    json_decref(result);
    for (int i = 0; i < 7; i++) {
        tl_request_free(others[i]);
    }
    rig_close(self);
}

TEST(a_seeded_request_is_the_same_alone_and_among_seven_others) {
    static const char *const MODELS[] = {"gpt2", "qwen3", "llama-q4_0.gguf"};
    static const int BATCH_SIZES[] = {1, 3, 8, 13, 256};
    for (size_t i = 0; i < COUNT_OF(MODELS); i++) {
        rig self = rig_open(MODELS[i], "{\"threads\": 1}");
        json_t *alone = generate(self, LONG_PROMPT, SEEDED);
        assert_int_equal(list_size(alone, "logprobs"), 24);
        rig_close(self);
        for (size_t j = 0; j < COUNT_OF(BATCH_SIZES); j++) {
            check_among_others(MODELS[i], BATCH_SIZES[j], alone);
        }
        json_decref(alone);
    }
}

TEST(requests_that_outnumber_the_rows_wait_in_order_and_hold_no_pages) {
    rig self = rig_open("llama", "{\"batch_size\": 2}");
    tl_request *requests[5];
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        requests[i] =
            submit(self, "a", "{\"max_tokens\": 4, \"ignore_eos\": true, \"draft\": \"none\"}");
    }
    assert_int_equal(rig_cache_bytes(self), 0);
    for (int step = 0; step < 6; step++) {
        assert_int_equal(tl_engine_step(self.engine), step < 3 ? 5 : 3);
    }
    assert_int_equal(tl_engine_get(self.engine, TL_ENGINE_RUNNING), 2);
    assert_int_equal(tl_engine_get(self.engine, TL_ENGINE_WAITING), 1);
    const size_t counts[] = {4, 4, 2, 2, 0};
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        assert_int_equal(token_count(requests[i]), counts[i]);
        tl_request_free(requests[i]);
    }
    assert_int_equal(tl_engine_step(self.engine), 0);
    rig_close(self);
}

TEST(prompts_go_in_order_and_in_small_parts_beside_a_stream) {
    rig self = rig_open("llama", "{\"threads\": 4}");
    tl_request *stream = submit(self, "a", "{\"ignore_eos\": true, \"draft\": \"none\"}");
    tl_engine_step(self.engine);
    const tl_token first[150] = {1};
    const tl_token second[150] = {2};
    tl_request *older = submit_ids(self, first, COUNT_OF(first), ENDLESS);
    tl_request *younger = submit_ids(self, second, COUNT_OF(second), ENDLESS);
    for (size_t step = 1; step <= 3; step++) {
        assert_int_equal(older->cached.length, 64 * (step - 1));
        assert_int_equal(younger->cached.length, 0);
        tl_engine_step(self.engine);
        assert_int_equal(token_count(stream), 1 + step);
    }
    assert_true(token_count(older) > 0);
    assert_int_equal(younger->cached.length, 3 * 64 - 150);
    tl_request_free(stream);
    tl_request_free(older);
    tl_engine_step(self.engine);
    assert_true(token_count(younger) > 0);
    tl_request_free(younger);
    rig_close(self);
}

TEST(only_the_last_row_of_a_prompt_takes_memory_for_logits) {
    rig self = rig_open("llama", "{}");
    tl_request *request = submit(self, LONG_PROMPT, "{\"draft\": \"none\", \"ignore_eos\": true}");
    tl_engine_step(self.engine);
    assert_int_equal(token_count(request), 1);
    assert_int_equal(self.engine->logits_capacity, tl_model_vocabulary_size(self.model));
    tl_request_free(request);
    rig_close(self);
}

TEST(a_request_gives_its_pages_back_when_it_ends_not_when_it_is_freed) {
    rig self = rig_open("llama", "{\"batch_size\": 8}");
    tl_request *ending = submit(self, "a", "{\"max_tokens\": 2, \"ignore_eos\": true}");
    tl_request *leaving = submit(self, LONG_PROMPT, ENDLESS);
    assert_int_equal(tl_engine_step(self.engine), 2);
    assert_true(rig_cache_bytes(self) > 0);
    tl_request_cancel(leaving);
    assert_int_equal(tl_engine_step(self.engine), 0);
    rig_forget_prefixes(self);
    assert_int_equal(rig_cache_bytes(self), 0);
    tl_request_cancel(ending);
    assert_int_equal(tl_request_finish_reason(leaving), TL_FINISH_CANCELLED);
    assert_int_equal(tl_request_finish_reason(ending), TL_FINISH_LENGTH);
    tl_request_free(ending);
    tl_request_free(leaving);
    rig_close(self);
}

TEST(a_request_that_fails_a_pass_does_not_harm_the_others) {
    rig self = rig_open("llama", "{}");
    json_t *alone = generate(self, LONG_PROMPT, SEEDED);
    tl_request *broken = submit(self, "a", ENDLESS);
    tl_request *healthy = submit(self, LONG_PROMPT, SEEDED);
    tl_engine_step(self.engine);
    broken->tokens[broken->count - 1] = 1000000;
    assert_int_equal(tl_engine_step(self.engine), 1);
    assert_int_equal(tl_request_finish_reason(broken), TL_FINISH_ERROR);
    ASSERT_FAILS(tl_request_status(broken, &error), TL_ERR_ARGUMENT, "1000000");
    json_t *result = finish(self, healthy);
    assert_true(json_equal(result, alone));
    json_decref(result);
    json_decref(alone);
    tl_request_free(broken);
    rig_close(self);
}

TEST(a_request_can_be_read_and_freed_after_its_engine_and_model) {
    rig self = rig_open("llama", "{}");
    tl_request *request = submit(self, "a", "{\"logit_bias\": {\"65\": 100}}");
    tl_engine_step(self.engine);
    tl_engine_free(self.engine);
    tl_model_free(self.model);
    assert_int_equal(tl_request_finish_reason(request), TL_FINISH_CANCELLED);
    assert_string_equal(tl_request_text(request, NULL), "a");
    tl_request_free(request);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_seeded_request_is_the_same_alone_and_among_seven_others),
        cmocka_unit_test(requests_that_outnumber_the_rows_wait_in_order_and_hold_no_pages),
        cmocka_unit_test(prompts_go_in_order_and_in_small_parts_beside_a_stream),
        cmocka_unit_test(only_the_last_row_of_a_prompt_takes_memory_for_logits),
        cmocka_unit_test(a_request_gives_its_pages_back_when_it_ends_not_when_it_is_freed),
        cmocka_unit_test(a_request_that_fails_a_pass_does_not_harm_the_others),
        cmocka_unit_test(a_request_can_be_read_and_freed_after_its_engine_and_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

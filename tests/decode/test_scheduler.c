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

TEST(requests_that_outnumber_the_rows_take_turns) {
    rig self = rig_open("llama", "{\"batch_size\": 2}");
    tl_request *requests[5];
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        requests[i] = submit(self, "a", ENDLESS);
    }
    for (int step = 0; step < 10; step++) {
        assert_int_equal(tl_engine_step(self.engine), 5);
    }
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        assert_int_equal(token_count(requests[i]), 4);
        tl_request_free(requests[i]);
    }
    assert_int_equal(tl_engine_step(self.engine), 0);
    rig_close(self);
}

TEST(a_long_prompt_stalls_neither_a_stream_nor_a_short_prompt) {
    rig self = rig_open("llama", "{\"batch_size\": 9}");
    tl_request *slow = submit(self, LONG_PROMPT, ENDLESS);
    tl_request *stream = submit(self, "a", ENDLESS);
    tl_request *quick = submit(self, "123", ENDLESS);
    tl_engine_step(self.engine);
    assert_int_equal(slow->cached.length, 9 - 1 - 3);
    tl_engine_step(self.engine);
    assert_int_equal(token_count(slow), 0);
    assert_int_equal(token_count(stream), 2);
    assert_int_equal(token_count(quick), 2);
    tl_request_free(slow);
    tl_request_free(stream);
    tl_request_free(quick);
    rig_close(self);
}

TEST(only_the_last_row_of_a_prompt_takes_memory_for_logits) {
    rig self = rig_open("llama", "{}");
    tl_request *request = submit(self, LONG_PROMPT, ENDLESS);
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
        cmocka_unit_test(requests_that_outnumber_the_rows_take_turns),
        cmocka_unit_test(a_long_prompt_stalls_neither_a_stream_nor_a_short_prompt),
        cmocka_unit_test(only_the_last_row_of_a_prompt_takes_memory_for_logits),
        cmocka_unit_test(a_request_gives_its_pages_back_when_it_ends_not_when_it_is_freed),
        cmocka_unit_test(a_request_that_fails_a_pass_does_not_harm_the_others),
        cmocka_unit_test(a_request_can_be_read_and_freed_after_its_engine_and_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

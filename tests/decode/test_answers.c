// Several answers to one prompt, the prompt's own scores, and requests prepared on other threads.
#include <pthread.h>

#include "decode/harness.h"

static const char PROMPT[] = "A plain weave goes over one and under one, and a twill over two.";

static tl_request *submit_seeded(rig self, int64_t seed, int n) {
    char json[256];
    snprintf(json, sizeof json,
             "{\"seed\": %lld, \"n\": %d, \"temperature\": 1, \"logprobs\": 1, \"max_tokens\": 12, "
             "\"regex\": \"[a-z ]{3,30}\"}",
             (long long)seed, n);
    return submit(self, PROMPT, json);
}

TEST(each_sequence_is_the_single_request_of_its_seed) {
    rig self = rig_open("llama", "{\"batch_size\": 16}");
    tl_request *request = submit_seeded(self, 5, 4);
    assert_int_equal(tl_request_sequence_count(request), 4);
    assert_null(tl_request_sequence(request, 4));
    json_t *whole = finish_whole(self, request);
    const json_t *sequences = json_object_get(whole, "sequences");
    assert_int_equal(json_array_size(sequences), 4);
    json_int_t total = 0;
    for (size_t i = 0; i < 4; i++) {
        json_t *own = json_array_get(sequences, i);
        json_int_t seed = 0;
        json_int_t prompt = 0;
        json_int_t cached = 0;
        assert_int_equal(json_unpack(own, "{sI s{sI sI}}", "seed", &seed, "usage", "prompt_tokens",
                                     &prompt, "cached_tokens", &cached),
                         0);
        assert_int_equal(cached, i > 0 ? prompt - 1 : 0);
        assert_int_equal(seed == 5, i == 0);
        assert_int_equal(strcmp(text_field(own, "text"), text_field(whole, "text")) == 0, i == 0);
        json_t *single = finish(self, submit_seeded(self, seed, 1));
        assert_true(json_equal(without_work(own), single));
        total += (json_int_t)list_size(single, "tokens");
        json_decref(single);
    }
    const json_t *usage = json_object_get(whole, "usage");
    assert_int_equal(json_integer_value(json_object_get(usage, "completion_tokens")), total);
    json_decref(whole);
    rig_close(self);
}

TEST(a_request_is_live_while_any_of_its_sequences_is) {
    rig self = rig_open("llama", "{}");
    tl_request *request = submit(self, PROMPT, "{\"n\": 3, \"ignore_eos\": true}");
    tl_request *first = tl_request_sequence(request, 0);
    assert_ptr_equal(tl_request_sequence(first, 0), first);
    tl_request_free(first);
    assert_int_equal(tl_engine_step(self.engine), 3);
    tl_request_cancel(first);
    assert_int_equal(tl_engine_step(self.engine), 2);
    assert_int_equal(tl_request_finish_reason(request), TL_FINISH_NONE);
    tl_request *last = tl_request_sequence(request, 2);
    last->tokens[last->count - 1] = 1000000;
    assert_int_equal(tl_engine_step(self.engine), 1);
    tl_request_cancel(request);
    assert_int_equal(tl_engine_step(self.engine), 0);
    assert_int_equal(tl_request_finish_reason(request), TL_FINISH_ERROR);
    ASSERT_FAILS(tl_request_status(request, &error), TL_ERR_ARGUMENT, "1000000");
    tl_request_free(request);
    ASSERT_FAILS(try_submit(&request, self, "a", "{\"n\": 2, \"draft\": \"model\"}", &error),
                 TL_ERR_ARGUMENT, "draft_model");
    rig_close(self);
}

static void assert_same_scores(const tl_request *one, const tl_request *other, size_t offset) {
    const tl_logprob *tops[2];
    size_t counts[2];
    const tl_logprob *expected = tl_request_logprob(one, offset, &tops[0], &counts[0]);
    const tl_logprob *got = tl_request_logprob(other, offset, &tops[1], &counts[1]);
    assert_non_null(got);
    assert_memory_equal(got, expected, sizeof *got);
    assert_int_equal(counts[1], 3);
    assert_memory_equal(tops[0], tops[1], 3 * sizeof *got);
}

TEST(a_prompt_scores_as_it_did_when_generated_with_few_rows_of_logits_at_a_time) {
    rig self = rig_open("llama", "{\"context\": 200}");
    tl_request *made = submit(
        self, "a", "{\"seed\": 1, \"temperature\": 1, \"logprobs\": 3, \"ignore_eos\": true}");
    while (tl_engine_step(self.engine) > 0) {
    }
    assert_int_equal(made->count, 200);
    tl_request *scored =
        submit_ids(self, made->tokens, 200, "{\"prompt_logprobs\": 3, \"max_tokens\": 0}");
    tl_request *echoed = submit_ids(self, made->tokens, 150,
                                    "{\"prompt_logprobs\": 3, \"max_tokens\": 1, \"n\": 2}");
    assert_null(tl_request_logprob(scored, 1, NULL, NULL));
    while (tl_engine_step(self.engine) > 0) {
        assert_true(self.engine->logits_capacity <= 128 * tl_model_vocabulary_size(self.model));
    }
    for (size_t offset = 1; offset < 200; offset++) {
        assert_same_scores(made, scored, offset);
        assert_same_scores(made, tl_request_sequence(echoed, 1), MIN(offset, 149));
    }
    assert_null(tl_request_logprob(scored, 0, NULL, NULL));
    assert_null(tl_request_logprob(scored, 200, NULL, NULL));
    assert_null(tl_request_logprob(echoed, 150, NULL, NULL));
    assert_int_equal(tl_request_get(scored, TL_REQUEST_CACHED_TOKENS), 0);
    json_t *result = finish(self, scored);
    assert_int_equal(list_size(result, "prompt_logprobs"), 200);
    assert_int_equal(list_size(result, "tokens"), 0);
    assert_string_equal(text_field(result, "finish_reason"), "length");
    json_decref(result);
    tl_request_free(echoed);
    tl_request_free(made);
    rig_close(self);
}

enum { PREPARERS = 3, EACH = 24 };

typedef struct preparer {
    tl_engine *engine;
    tl_options *const *options;
    tl_request *requests[EACH];
} preparer;

static void *prepare_all(void *user) {
    preparer *self = user;
    for (size_t i = 0; i < EACH; i++) {
        tl_request_prepare(&self->requests[i], self->engine, TL_PROMPT_TEXT, PROMPT, strlen(PROMPT),
                           self->options[i], NULL);
    }
    return NULL;
}

// There are more guides than the engine keeps.
TEST(threads_prepare_requests_while_the_engine_steps) {
    rig self = rig_open("llama", "{\"threads\": 1}");
    tl_options *options[EACH];
    for (int i = 0; i < EACH; i++) {
        char json[64];
        snprintf(json, sizeof json, "{\"regex\": \"[0-9]{%d}\"}", 1 + i / 2);
        options[i] = options_from(json);
    }
    tl_request *running = submit(self, PROMPT, "{\"regex\": \"[0-9]{12}\"}");
    preparer preparers[PREPARERS];
    pthread_t threads[PREPARERS];
    for (int i = 0; i < PREPARERS; i++) {
        preparers[i] = (preparer){self.engine, options, {0}};
        assert_int_equal(pthread_create(&threads[i], NULL, prepare_all, &preparers[i]), 0);
    }
    json_decref(finish(self, running));
    for (int i = 0; i < PREPARERS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(tl_engine_step(self.engine), 0);
        tl_request_free(preparers[i].requests[0]);
        for (int j = 1; j < EACH; j++) {
            tl_request_submit(preparers[i].requests[j]);
            tl_request_submit(preparers[i].requests[j]);
            json_t *result = finish(self, preparers[i].requests[j]);
            assert_int_equal(strlen(text_field(result, "text")), 1 + j / 2);
            json_decref(result);
        }
    }
    for (int i = 0; i < EACH; i++) {
        tl_options_free(options[i]);
    }
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_sequence_is_the_single_request_of_its_seed),
        cmocka_unit_test(a_request_is_live_while_any_of_its_sequences_is),
        cmocka_unit_test(
            a_prompt_scores_as_it_did_when_generated_with_few_rows_of_logits_at_a_time),
        cmocka_unit_test(threads_prepare_requests_while_the_engine_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

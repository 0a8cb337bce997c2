// kv_memory: requests wait or are recomputed, and their answers do not change.
#include "base/random.h"
#include "decode/harness.h"

#define DRAFT_MODEL "\"draft_model\": \"" FIXTURES "/models/llama-q8_0.gguf\""

enum { REQUESTS = 12, LONGEST_PROMPT = 90 };

static const char *const KINDS[] = {
    "\"ignore_eos\": true, \"logprobs\": 2, \"draft\": \"none\"",
    "\"ignore_eos\": true, \"logprobs\": 1, \"prompt_logprobs\": 1, \"frequency_penalty\": 0.5",
    "\"ignore_eos\": true, \"logprobs\": 0, \"accept\": \"rejection\"",
    "\"ignore_eos\": true, \"accept\": \"typical\", \"draft\": \"jacobi\"",
    "\"ignore_eos\": true, \"accept\": \"rejection\", \"draft\": \"lookup\", \"top_k\": 2",
    "\"regex\": \"((one|two|three), and (a|the) (warp|weft) )+\", \"draft\": \"guide\"",
    "\"regex\": \"((one|two), then )+\", \"accept\": \"rejection\", \"logprobs\": 1",
    "\"ignore_eos\": true, \"logprobs\": 0, \"n\": 3",
};

static tl_request *submit_drawn(rig self, uint64_t seed) {
    uint64_t random = random_start(seed);
    tl_token tokens[LONGEST_PROMPT];
    const size_t count = 1 + random_next(&random) % LONGEST_PROMPT;
    const size_t shared = random_next(&random) % LONGEST_PROMPT;
    for (size_t i = 0; i < count; i++) {
        tokens[i] = (tl_token)(1 + (i < shared ? i : random_next(&random)) % 7);
    }
    char json[256];
    snprintf(json, sizeof json, "{\"seed\": %d, \"temperature\": 1, \"max_tokens\": 100, %s}",
             (int)seed, KINDS[seed % COUNT_OF(KINDS)]);
    return submit_ids(self, tokens, count, json);
}

// Returns how many times a request was sent back to wait.
static int64_t run_crowded(const char *settings, size_t pages, json_t *const *alone) {
    rig self = rig_open("llama", settings);
    const size_t limit = pages * rig_page_bytes(self);
    self.engine->budget.limit = limit;
    tl_request *requests[REQUESTS];
    for (size_t i = 0; i < REQUESTS; i++) {
        requests[i] = submit_drawn(self, i);
    }
    while (tl_engine_step(self.engine) > 0) {
        assert_true(tl_engine_get(self.engine, TL_ENGINE_KV_BYTES_LIVE) +
                        tl_engine_get(self.engine, TL_ENGINE_KV_BYTES_CACHED) <=
                    (int64_t)limit);
    }
    // The main model's pages, at their most within a pass, where drafts branch.
    assert_true(cache_bytes_taken(runner_cache(self.engine->runner)) <= limit);
    for (size_t i = 0; i < REQUESTS; i++) {
        json_t *result = finish(self, requests[i]);
        assert_true(json_equal(result, alone[i]));
        json_decref(result);
    }
    const int64_t preemptions = tl_engine_get(self.engine, TL_ENGINE_PREEMPTIONS);
    rig_close(self);
    return preemptions;
}

static void check_crowds(const char *roomy, const char *narrow) {
    json_t *alone[REQUESTS];
    rig self = rig_open("llama", roomy);
    for (size_t i = 0; i < REQUESTS; i++) {
        rig_forget_prefixes(self);
        alone[i] = finish(self, submit_drawn(self, i));
    }
    assert_int_equal(tl_engine_get(self.engine, TL_ENGINE_PREEMPTIONS), 0);
    rig_close(self);
    for (size_t pages = 6; pages <= 18; pages += 4) {
        assert_true(run_crowded(roomy, pages, alone) > 0);
        assert_true(run_crowded(narrow, pages, alone) > 0);
    }
    for (size_t i = 0; i < REQUESTS; i++) {
        json_decref(alone[i]);
    }
}

TEST(a_recomputed_request_has_the_same_tokens_and_log_probabilities) {
    check_crowds("{\"threads\": 1}", "{\"threads\": 1, \"batch_size\": 23}");
}

TEST(so_has_one_with_a_draft_model_whose_pages_count_too) {
    check_crowds("{\"threads\": 1, " DRAFT_MODEL "}",
                 "{\"threads\": 1, \"batch_size\": 23, " DRAFT_MODEL "}");
}

TEST(a_request_that_could_never_fit_is_refused_with_both_numbers) {
    rig self = rig_open("llama", "{\"kv_memory\": 1}");
    assert_int_equal(tl_engine_get(self.engine, TL_ENGINE_KV_BYTES_LIMIT), 1 << 20);
    self.engine->budget.limit = 2 * rig_page_bytes(self);
    tl_request *request = NULL;
    ASSERT_FAILS(try_submit(&request, self, "a", "{\"max_tokens\": 64}", &error), TL_ERR_CONTEXT,
                 "1 tokens of prompt and 64 of answer");
    ASSERT_FAILS(try_submit(&request, self, "a", "{\"max_tokens\": 64}", &error), TL_ERR_CONTEXT,
                 "holds 64 tokens");
    json_t *result = generate(self, "a", "{\"ignore_eos\": true}");
    assert_int_equal(list_size(result, "tokens"), 63);
    assert_string_equal(text_field(result, "finish_reason"), "length");
    json_decref(result);
    rig_close(self);
}

TEST(the_youngest_gives_way_and_can_be_cancelled_while_it_waits) {
    static const char LONG[] = "{\"ignore_eos\": true, \"max_tokens\": 90, \"draft\": \"none\"}";
    rig self = rig_open("llama", "{}");
    self.engine->budget.limit = 3 * rig_page_bytes(self);
    tl_request *older = submit(self, "a", LONG);
    tl_request *younger = submit(self, "b", LONG);
    for (int step = 0; step < 40; step++) {
        tl_engine_step(self.engine);
    }
    assert_int_equal(token_count(older), 40);
    assert_int_equal(token_count(younger), 32);
    assert_int_equal(tl_engine_get(self.engine, TL_ENGINE_WAITING), 1);
    assert_int_equal(tl_engine_get(self.engine, TL_ENGINE_PREEMPTIONS), 1);
    tl_request_cancel(younger);
    assert_int_equal(tl_engine_step(self.engine), 1);
    assert_int_equal(token_count(younger), 32);
    tl_request_free(younger);
    tl_request_free(older);
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recomputed_request_has_the_same_tokens_and_log_probabilities),
        cmocka_unit_test(so_has_one_with_a_draft_model_whose_pages_count_too),
        cmocka_unit_test(a_request_that_could_never_fit_is_refused_with_both_numbers),
        cmocka_unit_test(the_youngest_gives_way_and_can_be_cancelled_while_it_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Reusing the keys and values of other requests.
#include "base/random.h"
#include "base/tokens.h"
#include "decode/harness.h"

enum { PROMPT_SIZE = 45, ANSWER_SIZE = 8 };

static const char SAMPLED[] =
    "{\"max_tokens\": 8, \"ignore_eos\": true, \"temperature\": 1, \"seed\": 3, \"logprobs\": 2}";

static tl_request *submit_tokens(rig self, const tl_token *tokens, size_t count) {
    return submit_ids(self, tokens, count, SAMPLED);
}

// Checks how many tokens were reused, and that a fresh engine gives the same bits. The answer's
// tokens are written after the prompt.
static void assert_reuses(rig self, tl_token *tokens, size_t count, size_t reused) {
    rig fresh = rig_open("llama", "{}");
    json_t *expected = finish(fresh, submit_tokens(fresh, tokens, count));
    rig_close(fresh);
    json_t *got = finish_whole(self, submit_tokens(self, tokens, count));
    const json_t *usage = json_object_get(got, "usage");
    assert_int_equal(json_integer_value(json_object_get(usage, "cached_tokens")), reused);
    assert_int_equal(list_size(got, "logprobs"), ANSWER_SIZE);
    assert_true(
        json_equal(json_object_get(got, "logprobs"), json_object_get(expected, "logprobs")));
    for (size_t i = 0; i < ANSWER_SIZE; i++) {
        tokens[count + i] = list_token(got, "tokens", i);
    }
    json_decref(got);
    json_decref(expected);
}

static void fill(tl_token *tokens, size_t count) {
    for (size_t i = 0; i < count; i++) {
        tokens[i] = (tl_token)(i + 1);
    }
}

TEST(a_prompt_reuses_what_it_shares_with_an_earlier_request) {
    rig self = rig_open("llama", "{}");
    tl_token tokens[100];
    fill(tokens, COUNT_OF(tokens));
    assert_reuses(self, tokens, PROMPT_SIZE, 0);
    assert_reuses(self, tokens, PROMPT_SIZE, PROMPT_SIZE - 1);
    // An answer that max_tokens ends has not run its last token.
    assert_reuses(self, tokens, 70, PROMPT_SIZE + ANSWER_SIZE - 1);
    tokens[33] = 200;
    assert_reuses(self, tokens, 70, 33);
    tokens[0] = 200;
    assert_reuses(self, tokens, 70, 0);
    rig_close(self);
}

TEST(a_cancelled_prompt_keeps_what_was_computed) {
    rig self = rig_open("llama", "{\"batch_size\": 16}");
    tl_token tokens[PROMPT_SIZE + ANSWER_SIZE];
    fill(tokens, PROMPT_SIZE);
    tl_request *request = submit_tokens(self, tokens, PROMPT_SIZE);
    tl_engine_step(self.engine);
    tl_request_free(request);
    tl_request_free(submit_tokens(self, &tokens[1], 3));  // computes nothing, so replaces nothing
    assert_reuses(self, tokens, PROMPT_SIZE, 16);
    rig_close(self);
}

static int64_t run_for_reuse(rig self, const tl_token *tokens, size_t count) {
    tl_request *request = submit_ids(self, tokens, count, "{\"max_tokens\": 0}");
    while (tl_engine_step(self.engine) > 0) {
    }
    const int64_t reused = tl_request_get(request, TL_REQUEST_CACHED_TOKENS);
    tl_request_free(request);
    return reused;
}

TEST(among_hundreds_of_prompts_the_longest_shared_start_is_found) {
    enum { PROMPTS = 300, LONGEST = 70 };
    static tl_token prompts[PROMPTS][LONGEST];
    size_t counts[PROMPTS];
    rig self = rig_open("llama", "{\"prefix_memory\": 64}");
    uint64_t random = random_start(1);
    for (size_t i = 0; i < PROMPTS; i++) {
        counts[i] = 1 + random_next(&random) % LONGEST;
        memmove(prompts[i], prompts[random_next(&random) % (i + 1)], sizeof prompts[i]);
        for (size_t j = random_next(&random) % LONGEST; j < LONGEST; j++) {
            prompts[i][j] = (tl_token)(random_next(&random) % 3);
        }
        size_t longest = 0;
        for (size_t j = 0; j < i; j++) {
            const size_t both = MIN(counts[i] - 1, counts[j]);
            longest = MAX(longest, tokens_shared(prompts[i], prompts[j], both));
        }
        assert_int_equal(run_for_reuse(self, prompts[i], counts[i]), longest);
    }
    rig_close(self);
}

TEST(the_least_recently_used_goes_first_from_its_end) {
    rig self = rig_open("llama", "{\"prefix_memory\": 1}");
    self.engine->budget.prefix_limit = 5 * rig_page_bytes(self);
    const tl_token prompts[3][64] = {{1}, {2}, {3}};
    const size_t order[] = {0, 1, 0, 2, 0, 1};
    const int64_t reused[] = {0, 0, 63, 0, 63, 32};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        assert_int_equal(run_for_reuse(self, prompts[order[i]], 64), reused[i]);
    }
    assert_int_equal(tl_engine_get(self.engine, TL_ENGINE_KV_BYTES_LIVE), 0);
    assert_int_equal(tl_engine_get(self.engine, TL_ENGINE_KV_BYTES_CACHED),
                     5 * rig_page_bytes(self));
    rig_close(self);
}

TEST(by_default_the_cache_stops_growing_but_keeps_the_last_request_whole) {
    rig self = rig_open("llama", "{}");
    for (tl_token i = 0; i < 600; i++) {
        run_for_reuse(self, (const tl_token[]){i / 100, i % 100}, 2);
    }
    assert_int_equal(rig_cache_bytes(self), 16384 / 32 * rig_page_bytes(self));
    self.engine->budget.prefix_limit = rig_page_bytes(self);
    const tl_token tokens[200] = {300};
    run_for_reuse(self, tokens, 200);
    assert_int_equal(run_for_reuse(self, tokens, 200), 199);
    rig_close(self);
}

TEST(requests_that_arrive_together_compute_their_shared_start_once) {
    rig self = rig_open("llama", "{\"batch_size\": 48, \"prefix_memory\": 0}");
    rig plain = rig_open("llama", "{\"prefix_memory\": 0}");
    tl_token tokens[8][140];
    tl_request *requests[8];
    for (int i = 0; i < 8; i++) {
        fill(tokens[i], 140);
        tokens[i][130] = 200 + i;
        requests[i] = submit_tokens(self, tokens[i], 140);
    }
    while (tl_engine_step(self.engine) > 0) {
        assert_true(rig_cache_bytes(self) <= (4 + 2 * 8) * rig_page_bytes(self));
    }
    assert_int_equal(rig_cache_bytes(self), 0);
    for (int i = 0; i < 8; i++) {
        assert_int_equal(tl_request_get(requests[i], TL_REQUEST_CACHED_TOKENS), i > 0 ? 130 : 0);
        json_t *got = finish(self, requests[i]);
        json_t *expected = finish(plain, submit_tokens(plain, tokens[i], 140));
        assert_true(json_equal(got, expected));
        json_decref(got);
        json_decref(expected);
    }
    rig_close(plain);
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prompt_reuses_what_it_shares_with_an_earlier_request),
        cmocka_unit_test(a_cancelled_prompt_keeps_what_was_computed),
        cmocka_unit_test(among_hundreds_of_prompts_the_longest_shared_start_is_found),
        cmocka_unit_test(the_least_recently_used_goes_first_from_its_end),
        cmocka_unit_test(by_default_the_cache_stops_growing_but_keeps_the_last_request_whole),
        cmocka_unit_test(requests_that_arrive_together_compute_their_shared_start_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

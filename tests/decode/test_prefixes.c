// Reusing the keys and values of the last request.
#include "decode/harness.h"

enum { PROMPT_SIZE = 45, ANSWER_SIZE = 8 };

static const char SAMPLED[] =
    "{\"max_tokens\": 8, \"ignore_eos\": true, \"temperature\": 1, \"seed\": 3, \"logprobs\": 2}";

static tl_request *submit_tokens(rig self, const tl_token *tokens, size_t count) {
    tl_options *options = options_from(SAMPLED);
    tl_request *request = NULL;
    ASSERT_OK(tl_request_from_tokens(&request, self.engine, tokens, count, options, &error));
    tl_options_free(options);
    return request;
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

TEST(a_prompt_reuses_what_it_shares_with_the_last_request) {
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_prompt_reuses_what_it_shares_with_the_last_request),
        cmocka_unit_test(a_cancelled_prompt_keeps_what_was_computed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Cache policies and Self-Extend in the decode loop: replay, memory, prefixes and refusals.
#include "base/random.h"
#include "decode/harness.h"

enum { PROMPT_TOKENS = 90, JSON_SIZE = 512 };

static const char *const POLICIES[] = {
    "\"kv_policy\": \"streaming\", \"kv_budget\": 40",
    "\"kv_policy\": \"h2o\", \"kv_budget\": 37, \"kv_interval\": 11",
    "\"kv_policy\": \"snapkv\", \"kv_budget\": 30",
    "\"kv_policy\": \"pyramidkv\", \"kv_budget\": 35, \"kv_recent\": 6, \"kv_interval\": 25",
};

#define SAMPLED "\"ignore_eos\": true, \"logprobs\": 2, \"temperature\": 1"
#define BRANCHING "\"regex\": \"((one|two|three), and (a|the) (warp|weft) )+\", \"temperature\": 1"

static const char *const METHODS[] = {
    SAMPLED ", \"prompt_logprobs\": 0",
    SAMPLED ", \"n\": 2",
    SAMPLED ", \"accept\": \"rejection\", \"draft\": \"jacobi\"",
    BRANCHING,
    "\"ignore_eos\": true, \"num_beams\": 3",
    "\"ignore_eos\": true, \"penalty_alpha\": 0.6, \"logprobs\": 0",
    SAMPLED ", \"negative_prompt\": \"A plain weave goes over one and under one.\"",
    SAMPLED ", \"dola_layers\": [1]",
};

static tl_request *submit_with(rig self, size_t count, const char *policy_options,
                               const char *others) {
    tl_token tokens[1000];
    uint64_t random = random_start(1);
    for (size_t i = 0; i < count; i++) {
        tokens[i] = (tl_token)(1 + random_next(&random) % 9);
    }
    char json[JSON_SIZE];
    snprintf(json, sizeof json, "{\"seed\": 3, \"max_tokens\": 60, %s, %s}", policy_options,
             others);
    return submit_ids(self, tokens, count, json);
}

static json_t *answer_with(rig self, const char *policy_options, const char *others) {
    return finish(self, submit_with(self, PROMPT_TOKENS, policy_options, others));
}

static void assert_same(json_t *one, json_t *other, bool same) {
    assert_int_equal(json_equal(one, other), same);
    json_decref(one);
    json_decref(other);
}

TEST(with_room_for_everything_each_policy_gives_the_bits_of_the_full_cache) {
    const char *const names[] = {"streaming", "h2o", "snapkv", "pyramidkv"};
    const char *const models[] = {"llama", "gpt2", "gemma2", "bloom"};
    for (size_t m = 0; m < COUNT_OF(models); m++) {
        rig self = rig_open(models[m], "{\"kv_type\": \"f32\", \"threads\": 1}");
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            char roomy[JSON_SIZE];
            snprintf(roomy, sizeof roomy, "\"kv_policy\": \"%s\", \"kv_budget\": %d", names[i],
                     i == 3 ? 4000 : 150);
            rig_forget_prefixes(self);
            json_t *kept = answer_with(self, roomy, SAMPLED);
            rig_forget_prefixes(self);
            assert_same(json_incref(kept), answer_with(self, "\"kv_policy\": \"full\"", SAMPLED),
                        true);
            assert_same(kept, answer_with(self, POLICIES[i], SAMPLED), false);
        }
        rig_close(self);
    }
}

// All methods at once, in `pages` of memory or, for 0, as much as they like.
static void check_crowd(const char *settings, size_t pages, const char *policy_options,
                        json_t *const *alone) {
    rig self = rig_open("llama", settings);
    self.engine->budget.limit =
        pages > 0 ? pages * rig_page_bytes(self) : self.engine->budget.limit;
    tl_request *requests[COUNT_OF(METHODS)];
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        requests[i] = submit_with(self, PROMPT_TOKENS, policy_options, METHODS[i]);
    }
    for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
        assert_same(finish(self, requests[i]), json_incref(alone[i]), true);
    }
    assert_true(cache_bytes_taken(runner_cache(self.engine->runner)) <= self.engine->budget.limit);
    rig_close(self);
}

TEST(every_method_replays_under_every_policy) {
    for (size_t p = 0; p < COUNT_OF(POLICIES); p++) {
        json_t *alone[COUNT_OF(METHODS)];
        rig self = rig_open("llama", "{\"kv_type\": \"q8_0\", \"threads\": 1}");
        for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
            rig_forget_prefixes(self);
            alone[i] = answer_with(self, POLICIES[p], METHODS[i]);
        }
        rig_close(self);
        check_crowd("{\"kv_type\": \"q8_0\", \"threads\": 2}", 0, POLICIES[p], alone);
        check_crowd("{\"kv_type\": \"q8_0\", \"threads\": 1, \"batch_size\": 7}", 32, POLICIES[p],
                    alone);
        for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
            json_decref(alone[i]);
        }
    }
}

TEST(a_request_that_is_sent_back_to_wait_evicts_the_same_again) {
    rig self = rig_open("llama", "{\"threads\": 1}");
    for (size_t p = 0; p < COUNT_OF(POLICIES); p++) {
        for (size_t i = 0; i < COUNT_OF(METHODS); i++) {
            tl_request *request = submit_with(self, PROMPT_TOKENS, POLICIES[p], METHODS[i]);
            tl_request *first = tl_request_sequence(request, 0);
            for (int step = 0; step < 25; step++) {
                tl_engine_step(self.engine);
            }
            if (first->engine) {
                request_drop_pages(first);
            }
            json_t *interrupted = finish(self, request);
            assert_same(interrupted, answer_with(self, POLICIES[p], METHODS[i]), true);
        }
    }
    rig_close(self);
}

static void check_drafts(const char *settings, const char *policy_options) {
    rig self = rig_open("llama", settings);
    self.engine->costs.prior = 0.01;  // so that trees branch
    json_t *drafted = finish_whole(
        self, submit_with(self, PROMPT_TOKENS, policy_options, BRANCHING ", \"logprobs\": 1"));
    const json_t *drafts = json_object_get(drafted, "drafts");
    const json_int_t accepted = json_integer_value(json_object_get(drafts, "accepted"));
    assert_true(accepted > 0 && accepted < json_integer_value(json_object_get(drafts, "proposed")));
    rig_forget_prefixes(self);
    const char *plain = BRANCHING ", \"logprobs\": 1, \"draft\": \"none\"";
    assert_same(without_work(drafted), answer_with(self, policy_options, plain), true);
    rig_close(self);
}

TEST(refused_drafts_leave_no_trace) {
    for (size_t p = 0; p < COUNT_OF(POLICIES); p++) {
        check_drafts("{\"threads\": 1}", POLICIES[p]);
    }
    check_drafts("{\"self_extend_group\": 4, \"self_extend_window\": 20}",
                 "\"kv_policy\": \"full\"");
}

static int64_t cached_tokens(rig self, size_t count, const char *policy_options) {
    tl_request *request = submit_with(self, count, policy_options, SAMPLED);
    while (tl_engine_step(self.engine) > 0) {
    }
    const int64_t cached = tl_request_get(request, TL_REQUEST_CACHED_TOKENS);
    tl_request_free(request);
    return cached;
}

TEST(a_cache_that_has_lost_entries_is_no_prefix) {
    // A policy takes a full cache's entries up to the first that it would see otherwise or count.
    const int64_t reusable[] = {40, 0, PROMPT_TOKENS - 15, 15 - 6};
    rig self = rig_open("llama", "{\"threads\": 1}");
    for (size_t p = 0; p < COUNT_OF(POLICIES); p++) {
        rig_forget_prefixes(self);
        json_t *cold = answer_with(self, POLICIES[p], SAMPLED);
        assert_int_equal(rig_cache_bytes(self), 0);
        assert_int_equal(cached_tokens(self, PROMPT_TOKENS, "\"kv_policy\": \"full\""), 0);
        assert_int_equal(cached_tokens(self, PROMPT_TOKENS, POLICIES[p]), reusable[p]);
        assert_same(cold, answer_with(self, POLICIES[p], SAMPLED), true);
    }
    rig_forget_prefixes(self);
    cached_tokens(self, 20, POLICIES[0]);
    assert_int_equal(cached_tokens(self, PROMPT_TOKENS, "\"kv_policy\": \"full\""), 20);
    rig_close(self);
}

TEST(sinks_go_on_past_the_trained_length_in_flat_memory) {
    rig self = rig_open("llama", "{\"threads\": 1}");
    self.engine->budget.limit = 2 * rig_page_bytes(self);
    json_t *result = finish(self, submit_with(self, 1000, POLICIES[0], SAMPLED));
    assert_int_equal(list_size(result, "tokens"), 60);
    assert_int_equal(cache_bytes_taken(runner_cache(self.engine->runner)),
                     self.engine->budget.limit);
    json_decref(result);
    rig_close(self);
}

TEST(evicted_entries_give_their_pages_back) {
    rig self = rig_open("llama", "{\"threads\": 1}");
    tl_request *request = submit_with(self, 250, POLICIES[2], SAMPLED ", \"draft\": \"none\"");
    while (token_count(request) == 0) {
        tl_engine_step(self.engine);
    }
    assert_int_equal(rig_cache_bytes(self), 8 * rig_page_bytes(self));
    tl_engine_step(self.engine);
    assert_int_equal(rig_cache_bytes(self), rig_page_bytes(self));
    tl_request_free(request);
    rig_close(self);
}

TEST(a_sequence_cannot_go_back_behind_an_eviction) {
    rig self = rig_open("llama", "{}");
    tl_options *options =
        options_from("{\"kv_policy\": \"h2o\", \"kv_budget\": 20, \"kv_interval\": 10}");
    tl_sequence *sequence = NULL;
    tl_sequence *copy = NULL;
    const tl_token tokens[35] = {0};
    ASSERT_OK(tl_sequence_new(&sequence, self.engine, options, &error));
    ASSERT_OK(tl_sequence_append(sequence, tokens, 35, NULL, 0, &error));
    ASSERT_OK(tl_sequence_fork(&copy, sequence, &error));
    assert_false(tl_sequence_truncate(sequence, 29));
    assert_int_equal(tl_sequence_held(NULL, sequence, 1, 1), 25);
    assert_true(tl_sequence_truncate(sequence, 30));
    assert_int_equal(tl_sequence_held(NULL, sequence, 1, 1), 20);
    assert_int_equal(tl_sequence_held(NULL, sequence, 2, 0), 0);
    tl_sequence_free(sequence);
    ASSERT_OK(tl_sequence_append(copy, tokens, 6, NULL, 0, &error));
    assert_int_equal(tl_sequence_held(NULL, copy, 0, 0), 21);
    tl_sequence_free(copy);
    tl_options_free(options);
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(with_room_for_everything_each_policy_gives_the_bits_of_the_full_cache),
        cmocka_unit_test(every_method_replays_under_every_policy),
        cmocka_unit_test(a_request_that_is_sent_back_to_wait_evicts_the_same_again),
        cmocka_unit_test(refused_drafts_leave_no_trace),
        cmocka_unit_test(a_cache_that_has_lost_entries_is_no_prefix),
        cmocka_unit_test(sinks_go_on_past_the_trained_length_in_flat_memory),
        cmocka_unit_test(evicted_entries_give_their_pages_back),
        cmocka_unit_test(a_sequence_cannot_go_back_behind_an_eviction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

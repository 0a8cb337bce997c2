// Drafts from Medusa heads: the shape of their trees, and both rules of acceptance.
#include <stdlib.h>

#include "decode/random_heads.h"
#include "decode/rows.h"
#include "sample/row.h"

enum { FIRST = 65, MOST_WIDTH = 1024 };

#define FEW "\"allowed_tokens\": [65, 66, 67, 68]"
#define BIASED "\"logit_bias\": {\"65\": 9, \"66\": 9, \"67\": 9, \"68\": 9}"
#define CERTAIN "\"logit_bias\": {\"65\": 30, \"66\": 30, \"67\": 30, \"68\": 30}"

static const char PROMPT[] = "one two, one two three";

static rig rig_with_heads(const char *more) {
    char json[4200];
    snprintf(json, sizeof json, "{\"medusa_heads\": \"%s\"%s}", scratch_path("heads"), more);
    return rig_open("llama", json);
}

static tl_request *submit_with(rig self, int seed, const char *common, const char *more) {
    char json[1024];
    snprintf(json, sizeof json, "{\"seed\": %d, \"max_tokens\": 40, %s, %s}", seed, common, more);
    return submit(self, PROMPT, json);
}

static json_int_t drafts(const json_t *result, const char *name) {
    return json_integer_value(json_object_get(json_object_get(result, "drafts"), name));
}

static const char *const SETTINGS[] = {
    BIASED,
    BIASED ", \"temperature\": 1, \"kv_policy\": \"h2o\", \"kv_budget\": 16, \"kv_interval\": 8",
    BIASED ", \"temperature\": 1.5, \"logprobs\": 2",
    BIASED ", \"temperature\": 1, \"mirostat_tau\": 2, \"presence_penalty\": 1",
    FEW ", \"temperature\": 2, \"repetition_penalty\": 1.5, \"stop\": [\"abc\"]",
    "\"regex\": \"([ab]{2}, [cd] and ){2,9}[a-d]\", \"temperature\": 1",
    BIASED ", \"schema\": {\"type\": \"string\"}, \"temperature\": 1",
};

TEST(exact_acceptance_changes_no_token_as_a_chain_a_tree_or_under_a_guide) {
    static const char *const SHAPES[] = {
        "\"draft\": \"medusa\"",
        "\"medusa_top_k\": 1",
        "\"medusa_top_k\": 2",
        "\"medusa_top_k\": 3, \"draft_tokens\": 12",
    };
    rig plain = rig_open("llama", "{}");
    rig rigs[] = {rig_with_heads(""), rig_with_heads(", \"batch_size\": 9")};
    json_int_t accepted[COUNT_OF(SHAPES)] = {0};
    for (int seed = 0; seed < 28; seed++) {
        const char *common = SETTINGS[seed / 2 % COUNT_OF(SETTINGS)];
        json_t *expected = finish(plain, submit_with(plain, seed, common, "\"draft\": \"none\""));
        tl_request *requests[COUNT_OF(SHAPES)];
        for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
            requests[i] = submit_with(rigs[seed % 2], seed, common, SHAPES[i]);
        }
        for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
            json_t *result = finish_whole(rigs[seed % 2], requests[i]);
            accepted[i] += drafts(result, "accepted");
            assert_true(drafts(result, "accepted") <= drafts(result, "proposed"));
            assert_true(json_equal(without_work(result), expected));
            json_decref(result);
        }
        json_decref(expected);
    }
    for (size_t i = 0; i < COUNT_OF(SHAPES); i++) {
        assert_true(accepted[i] > 20);
    }
    rig_close(plain);
    rig_close(rigs[0]);
    rig_close(rigs[1]);
}

TEST(a_node_sees_the_prefix_its_ancestors_and_itself) {
    rig self = rig_with_heads("");
    tl_request *request = submit_with(self, 0, BIASED, "\"medusa_top_k\": 2, \"draft_tokens\": 5");
    tl_engine_step(self.engine);
    const size_t count = request->count;
    tl_engine_step(self.engine);
    const draft_node *nodes = request->speculation.nodes;
    assert_int_equal(request->speculation.count, 3);
    const size_t width = self.engine->choosing.width;
    for (int i = 0; i < 3; i++) {
        assert_int_equal(nodes[i].parent, ((int[]){-1, 0, 0})[i]);
        assert_int_equal(nodes[i].depth, ((int[]){0, 1, 1})[i]);
    }
    tl_sequence *alone = NULL;
    float logits[MOST_WIDTH];
    ASSERT_OK(tl_sequence_new(&alone, self.engine, NULL, &error));
    ASSERT_OK(tl_sequence_append(alone, request->tokens, count, NULL, 0, &error));
    ASSERT_OK(tl_sequence_append(alone, &nodes[2].drafted.token, 1, logits, 1, &error));
    assert_memory_equal(self.engine->logits + 2 * width, logits, width * sizeof *logits);
    tl_sequence_free(alone);
    tl_request_free(request);
    rig_close(self);
}

// Each head's best two, from the state before the last token.
static void pick_slowly(tl_logprob best[HEADS][2], rig self, const tl_request *request) {
    float states[MOST_WIDTH];
    row rows[128];
    kv_sequence sequence = {0};
    const int count = (int)request->count - 1;
    rows_chain(rows, 0, &sequence, request->tokens, count, 0);
    rows[count - 1].hidden = (taps){&self.model->shape.layer_count, 1, states};
    ASSERT_OK(forward(self.engine->runner, rows, count, NULL, &error));
    cache_roll_back(runner_cache(self.engine->runner), &sequence, 0);
    ASSERT_OK(medusa_score(self.engine->medusa, states, &error));
    for (size_t k = 0; k < HEADS; k++) {
        assert_int_equal(row_top(best[k], 2, self.engine->medusa->logits + k * WAYS, WAYS), 2);
    }
}

TEST(the_tree_is_the_product_of_the_heads_best_within_the_budget_and_counts_by_depth) {
    rig self = rig_with_heads("");
    tl_request *request =
        submit_with(self, 0, BIASED ", \"temperature\": 2", "\"medusa_top_k\": 2");
    const speculation *tree = &request->speculation;
    tl_engine_step(self.engine);
    while (request->count < request->limit) {
        tl_logprob best[HEADS][2];
        pick_slowly(best, self, request);
        const size_t levels = MIN(HEADS, request->limit - request->count - 1);
        const size_t proposed = tree->proposed;
        tl_engine_step(self.engine);
        assert_int_equal(tree->proposed - proposed, levels);
        assert_true(!tree->nodes || tree->count == (2 << levels) - 1);
        for (int i = 1; tree->nodes && i < tree->count; i++) {
            const draft_node *node = &tree->nodes[i];
            assert_true(node->parent < i);
            assert_int_equal(node->drafted.token,
                             FIRST + best[node->depth - 1][node->parent != i - 1].token);
        }
    }
    tl_request_free(request);
    rig_close(self);
}

// The end of the deepest path below `node` that passes, and of several the leftmost.
static int deepest_passing(rig self, const tl_request *request, int node, int *passing_children) {
    const draft_node *nodes = request->speculation.nodes;
    const size_t width = self.engine->choosing.width;
    float chances[MOST_WIDTH];
    ASSERT_OK(tl_sample_distribution(chances, self.engine->choosing.sampler,
                                     self.engine->logits + node * width, &request->chooser.sampling,
                                     NULL, &error));
    int best = node;
    for (int i = node + 1; i < nodes[node].end; i = nodes[i].end) {
        size_t passes = 0;
        ASSERT_OK(
            tl_accept_typical(&passes, &nodes[i].drafted.token, 1, chances, width, 0, 0, &error));
        *passing_children += (int)passes;
        const int end = passes ? deepest_passing(self, request, i, &(int){0}) : node;
        best = nodes[end].depth > nodes[best].depth ? end : best;
    }
    return best;
}

static tl_token greedy_after(rig self, int node) {
    const size_t width = self.engine->choosing.width;
    tl_token best = 0;
    ASSERT_OK(row_best(&best, self.engine->logits + node * width + FIRST, WAYS, &error));
    return FIRST + best;
}

TEST(a_typical_round_is_the_greedy_token_and_the_deepest_then_leftmost_passing_path) {
    rig self = rig_with_heads("");
    int overtaken = 0;  // rounds in which both of the root's children passed, and the second won
    for (int i = 0; i < 60; i++) {
        char prompt[32];
        snprintf(prompt, sizeof prompt, "row %d", i);
        tl_request *request =
            submit(self, prompt,
                   "{\"max_tokens\": 40, \"temperature\": 0.7, \"medusa_top_k\": 2, "
                   "\"accept\": \"typical\", " CERTAIN "}");
        tl_engine_step(self.engine);
        assert_int_equal(request->tokens[request->count - 1], greedy_after(self, 0));
        while (request->count + HEADS + 1 < request->limit) {
            const size_t root = request->count - 1;
            tl_engine_step(self.engine);
            const draft_node *nodes = request->speculation.nodes;
            int passing = 0;
            int node = deepest_passing(self, request, 0, &passing);
            overtaken += passing == 2 && node >= nodes[1].end;
            assert_int_equal(request->count, root + 2 + (size_t)nodes[node].depth);
            assert_int_equal(request->tokens[request->count - 1], greedy_after(self, node));
            for (; node > 0; node = nodes[node].parent) {
                assert_int_equal(request->tokens[root + nodes[node].depth],
                                 nodes[node].drafted.token);
            }
        }
        tl_request_free(request);
    }
    assert_true(overtaken > 3);
    rig_close(self);
}

TEST(typical_acceptance_replays_whatever_the_batch_and_keeps_to_the_guide) {
    static const char *const SHAPES[] = {"\"accept\": \"typical\"",
                                         "\"accept\": \"typical\", \"medusa_top_k\": 2"};
    rig alone = rig_with_heads("");
    rig crowded = rig_with_heads(", \"batch_size\": 16, \"threads\": 1");
    tl_request *requests[COUNT_OF(SETTINGS) * 2];
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        requests[i] = submit_with(crowded, 1, SETTINGS[i / 2], SHAPES[i % 2]);
    }
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        json_t *results[] = {finish(crowded, requests[i]),
                             finish(alone, submit_with(alone, 1, SETTINGS[i / 2], SHAPES[i % 2]))};
        assert_true(json_equal(results[0], results[1]));
        const char *text = text_field(results[0], "text");
        assert_true(!strstr(SETTINGS[i / 2], FEW) || strspn(text, "abcd") == strlen(text));
        json_t *parsed = json_loads(text, JSON_ALLOW_NUL | JSON_DECODE_ANY, NULL);
        assert_true(!strstr(SETTINGS[i / 2], "schema") || json_is_string(parsed));
        json_decref(parsed);
        json_decref(results[0]);
        json_decref(results[1]);
    }
    rig_close(alone);
    rig_close(crowded);
}

TEST(settings_that_cannot_work_are_refused_by_name) {
    static const char *const CASES[][2] = {
        {"{\"draft\": \"lookup\", \"medusa_top_k\": 2}", "medusa_top_k needs draft medusa"},
        {"{\"medusa_top_k\": 3, \"draft_tokens\": 2}", "draft_tokens is only 2"},
        {"{\"medusa_top_k\": 2, \"accept\": \"rejection\"}", "must be 1"},
        {"{\"medusa_top_k\": 2, \"accept\": \"typical\"}", "batch_size"},
        {"{\"medusa_heads\": \"other\"}", "a request cannot change that"},
    };
    rig self = rig_with_heads(", \"batch_size\": 8");
    tl_request *request = NULL;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        ASSERT_FAILS(try_submit(&request, self, "a", CASES[i][0], &error), TL_ERR_ARGUMENT,
                     CASES[i][1]);
    }
    self.engine->budget.limit = 4 * rig_page_bytes(self);
    ASSERT_FAILS(try_submit(&request, self, "a", CASES[3][0], &error), TL_ERR_CONTEXT, "kv_memory");
    rig_close(self);
    self = rig_open("llama", "{}");
    ASSERT_FAILS(try_submit(&request, self, "a", "{\"draft\": \"medusa\"}", &error),
                 TL_ERR_ARGUMENT, "no medusa_heads");
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_acceptance_changes_no_token_as_a_chain_a_tree_or_under_a_guide),
        cmocka_unit_test(a_node_sees_the_prefix_its_ancestors_and_itself),
        cmocka_unit_test(
            the_tree_is_the_product_of_the_heads_best_within_the_budget_and_counts_by_depth),
        cmocka_unit_test(
            a_typical_round_is_the_greedy_token_and_the_deepest_then_leftmost_passing_path),
        cmocka_unit_test(typical_acceptance_replays_whatever_the_batch_and_keeps_to_the_guide),
        cmocka_unit_test(settings_that_cannot_work_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, write_heads, NULL);
}

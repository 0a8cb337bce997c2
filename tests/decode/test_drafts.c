// Speculation in the engine: no drafter changes an answer, and the other rules keep their promises.
#include <math.h>

#include "base/random.h"
#include "decode/harness.h"

#define MODELS FIXTURES "/models/"

static const char PROMPT[] = "one two, one two three; {\"a\": \"one two\", \"b\": [1, 1, 2]} one";
static const char *const DRAFTERS[] = {"auto", "lookup", "model", "jacobi", "guide"};

static const char *const GUIDES[] = {
    "\"json_object\": true",
    "\"regex\": \"(one|two|three)( (one|two)){3,9}[.;] the end\"",
    "\"choice\": [\"one two three\", \"one two\", \"one of the others\"]",
    "\"allowed_tokens\": [65, 66, 67]",
    "\"grammar\": \"root ::= root \\\", and then \\\" [a-c] | \\\"first\\\"\"",
    ("\"schema\": {\"type\": \"object\", \"properties\": {\"name\": {\"type\": \"string\", "
     "\"maxLength\": 4}, \"kind\": {\"enum\": [\"one\", \"other\", null]}, \"b\": {\"type\": "
     "\"array\", \"items\": {\"type\": \"integer\", \"maximum\": 99, \"minimum\": 0}}}, "
     "\"required\": [\"name\", \"b\"], \"additionalProperties\": false}"),
};

static const char *const SETTINGS[] = {
    "\"temperature\": 0.05",
    "\"temperature\": 1.3",
    "\"repetition_penalty\": 0.5",
    "\"frequency_penalty\": -1",
    "\"presence_penalty\": 0.7, \"penalty_window\": 3",
    "\"stop\": [\"aa\", \"e t\"]",
    "\"logit_bias\": {\"65\": 4}",
    "\"dry_multiplier\": 2, \"dry_allowed_length\": 1",
    "\"no_repeat_ngram_size\": 3",
    "\"min_tokens\": 20",
};

// Mirostat takes the place of all of these.
static const char *const FILTERS[] = {
    "\"top_n_sigma\": 1.5", "\"top_k\": 2",
    "\"top_p\": 0.3",       "\"min_p\": 0.5",
    "\"typical_p\": 0.4",   "\"epsilon_cutoff\": 0.02",
    "\"eta_cutoff\": 0.2",  "\"xtc_probability\": 0.5",
};
static const char MIROSTAT[] = ", \"mirostat_tau\": 1.5, \"mirostat_eta\": 0.5";

static json_int_t drafts(const json_t *result, const char *name) {
    return json_integer_value(json_object_get(json_object_get(result, "drafts"), name));
}

static json_int_t passes(const json_t *result) {
    return json_integer_value(
        json_object_get(json_object_get(result, "timings"), "forward_passes"));
}

static tl_request *submit_with(rig self, const buffer *common, const char *more) {
    buffer json = {0};
    assert_true(buffer_printf(&json, "{%s, %s}", common->data, more));
    tl_request *request = submit(self, PROMPT, json.data);
    buffer_free(&json);
    return request;
}

static buffer random_options(uint64_t *random, bool guided) {
    buffer json = {0};
    assert_true(buffer_printf(&json, "\"seed\": %d, \"max_tokens\": %d",
                              (int)(random_next(random) % 1000),
                              24 + (int)(random_next(random) % 30)));
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        assert_true(random_next(random) % 5 > 0 || buffer_printf(&json, ", %s", SETTINGS[i]));
    }
    const bool mirostat = random_next(random) % 5 == 0;
    assert_true(!mirostat || buffer_append_text(&json, MIROSTAT));
    for (size_t i = 0; i < COUNT_OF(FILTERS) && !mirostat; i++) {
        assert_true(random_next(random) % 7 > 0 || buffer_printf(&json, ", %s", FILTERS[i]));
    }
    const char *guide = GUIDES[random_next(random) % COUNT_OF(GUIDES)];
    assert_true(!guided || buffer_printf(&json, ", %s", guide));
    assert_true(!guided || random_next(random) % 4 > 0 ||
                buffer_append_text(&json, ", \"finish_after\": 9"));
    return json;
}

// The drafters run side by side, and those without log-probabilities compute only part of each row.
TEST(no_drafter_changes_a_token_or_a_log_probability) {
    rig plain = rig_open("llama", "{}");
    rig with_model = rig_open("llama", "{\"draft_model\": \"" MODELS "llama-q8_0.gguf\"}");
    rig narrow = rig_open("llama", "{\"batch_size\": 3}");
    json_int_t accepted[COUNT_OF(DRAFTERS)] = {0};
    uint64_t random = random_start(5);
    for (int round = 0; round < 100; round++) {
        const bool guided = round % 4 > 0;
        const bool scored = round % 3 == 0;
        buffer common = random_options(&random, guided);
        json_t *expected =
            finish(plain, submit_with(plain, &common, "\"draft\": \"none\", \"logprobs\": 2"));
        assert_true(scored || json_object_set_new(expected, "logprobs", json_null()) == 0);
        const size_t count = COUNT_OF(DRAFTERS) - !guided;
        rig rigs[COUNT_OF(DRAFTERS)];
        tl_request *requests[COUNT_OF(DRAFTERS)];
        for (size_t i = 0; i < count; i++) {
            char more[128];
            snprintf(more, sizeof more, "\"draft\": \"%s\", \"draft_tokens\": %d%s", DRAFTERS[i],
                     1 + (int)(random_next(&random) % 12), scored ? ", \"logprobs\": 2" : "");
            rigs[i] = strcmp(DRAFTERS[i], "model") == 0 ? with_model : round % 5 ? plain : narrow;
            requests[i] = submit_with(rigs[i], &common, more);
        }
        for (size_t i = 0; i < count; i++) {
            json_t *result = finish_whole(rigs[i], requests[i]);
            accepted[i] += drafts(result, "accepted");
            assert_true(drafts(result, "accepted") <= drafts(result, "proposed"));
            if (!json_equal(without_work(result), expected)) {
                fail_msg("draft %s changes the answer under %s", DRAFTERS[i], common.data);
            }
            json_decref(result);
        }
        json_decref(expected);
        buffer_free(&common);
    }
    for (size_t i = 0; i < COUNT_OF(DRAFTERS); i++) {
        assert_true(accepted[i] > 20);
    }
    rig_close(plain);
    rig_close(with_model);
    rig_close(narrow);
}

TEST(forced_text_takes_one_pass) {
    rig self = rig_open("llama", "{}");
    json_t *result = finish_whole(self, submit(self, "a", "{\"regex\": \"1234567\"}"));
    assert_string_equal(text_field(result, "text"), "1234567");
    assert_int_equal(passes(result), 1);
    assert_int_equal(drafts(result, "proposed"), 6);
    assert_int_equal(drafts(result, "accepted"), 6);
    json_decref(result);
    rig_close(self);
}

TEST(either_branch_of_a_tree_can_win) {
    rig self = rig_open("llama", "{}");
    for (int branch = 0; branch < 2; branch++) {
        char json[128];
        snprintf(json, sizeof json,
                 "{\"choice\": [\"a12\", \"b34\"], \"logit_bias\": {\"%d\": 99}}", 65 + branch);
        json_t *result = finish_whole(self, submit(self, "a", json));
        assert_string_equal(text_field(result, "text"), branch ? "b34" : "a12");
        assert_int_equal(passes(result), 1);
        assert_int_equal(drafts(result, "proposed"), 4);
        json_decref(result);
    }
    rig_close(self);
}

TEST(a_draft_model_equal_to_the_target_is_always_accepted) {
    rig self = rig_open("llama", "{\"draft_model\": \"" MODELS "llama.gguf\"}");
    const buffer common = {.data = "\"temperature\": 1, \"max_tokens\": 21, \"ignore_eos\": true"};
    for (int rule = 0; rule < 2; rule++) {
        const char *accept = rule ? "\"accept\": \"rejection\"" : "\"accept\": \"exact\"";
        json_t *result = finish_whole(self, submit_with(self, &common, accept));
        assert_int_equal(drafts(result, "proposed"), 16);
        assert_int_equal(drafts(result, "accepted"), 16);
        assert_int_equal(passes(result), 5);
        json_decref(result);
    }
    rig_close(self);
}

TEST(the_other_rules_replay_whatever_the_batch) {
    rig alone = rig_open("llama", "{}");
    rig crowded = rig_open("llama", "{\"batch_size\": 7}");
    const buffer common = {.data =
                               "\"temperature\": 1, \"seed\": 3, \"max_tokens\": 40, "
                               "\"allowed_tokens\": [65, 66, 67], \"draft_tokens\": 4"};
    const char *const rules[] = {"\"accept\": \"exact\"", "\"accept\": \"rejection\"",
                                 "\"accept\": \"typical\"",
                                 "\"accept\": \"typical\", \"draft\": \"jacobi\""};
    tl_request *requests[COUNT_OF(rules)];
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        requests[i] = submit_with(crowded, &common, rules[i]);
    }
    json_t *exact = finish(crowded, requests[0]);
    for (size_t i = 1; i < COUNT_OF(rules); i++) {
        json_t *results[] = {finish(crowded, requests[i]),
                             finish(alone, submit_with(alone, &common, rules[i]))};
        assert_true(json_equal(results[0], results[1]));
        assert_false(json_equal(results[0], exact));
        json_decref(results[0]);
        json_decref(results[1]);
    }
    json_decref(exact);
    rig_close(alone);
    rig_close(crowded);
}

enum { FIRST = 65, WAYS = 3, CELLS = WAYS * WAYS * WAYS, DRAWS = 1500 };

// The target's chance of each answer of three tokens, from its raw logits.
static void fill_chances(double *out, tl_sequence *sequence, tl_token last, int cells,
                         double reach) {
    if (cells == 1) {
        *out = reach;
        return;
    }
    float logits[1024];
    const size_t length = tl_sequence_length(sequence);
    ASSERT_OK(tl_sequence_append(sequence, &last, 1, logits, 1, &error));
    double weights[WAYS];
    double total = 0;
    for (int i = 0; i < WAYS; i++) {
        total += weights[i] = exp(logits[FIRST + i] / 2.0);
    }
    for (int i = 0; i < WAYS; i++) {
        fill_chances(out + i * cells / WAYS, sequence, FIRST + i, cells / WAYS,
                     reach * weights[i] / total);
    }
    tl_sequence_truncate(sequence, length);
}

static double chi_square(rig self, const char *draft, const char *rule) {
    const tl_token prompt[] = {FIRST, FIRST + 1, FIRST + 2, FIRST};
    double chances[CELLS];
    tl_sequence *sequence = NULL;
    ASSERT_OK(tl_sequence_new(&sequence, self.engine, NULL, &error));
    ASSERT_OK(tl_sequence_append(sequence, prompt, 3, NULL, 0, &error));
    fill_chances(chances, sequence, prompt[3], CELLS, 1);
    tl_sequence_free(sequence);
    int counts[CELLS] = {0};
    tl_options *options =
        options_from("{\"temperature\": 2, \"max_tokens\": 4, \"allowed_tokens\": [65, 66, 67]}");
    ASSERT_OK(tl_options_set(options, "draft", draft, &error));
    ASSERT_OK(tl_options_set(options, "accept", rule, &error));
    for (int seed = 0; seed < DRAWS; seed++) {
        tl_request *request = NULL;
        ASSERT_OK(tl_options_set_integer(options, "seed", seed, &error));
        ASSERT_OK(tl_request_from_tokens(&request, self.engine, prompt, 4, options, &error));
        json_t *result = finish_whole(self, request);
        assert_true(drafts(result, "proposed") >= 2);
        int cell = 0;
        for (size_t i = 0; i < 3; i++) {
            cell = cell * WAYS + list_token(result, "tokens", i) - FIRST;
        }
        counts[cell]++;
        json_decref(result);
    }
    tl_options_free(options);
    double total = 0;
    for (int i = 0; i < CELLS; i++) {
        assert_true(chances[i] * DRAWS > 2);
        total += pow(counts[i] - chances[i] * DRAWS, 2) / (chances[i] * DRAWS);
    }
    return total;
}

// Typical acceptance stands in for a broken rule, to show that the test can fail.
TEST(rejection_keeps_the_distribution_of_the_target) {
    const double bound = 54.05;  // of 26 degrees of freedom, at a chance of 0.001
    rig self =
        rig_open("llama", "{\"threads\": 1, \"draft_model\": \"" MODELS "llama-q8_0.gguf\"}");
    assert_true(tl_model_vocabulary_size(self.model) <= 1024);
    assert_true(chi_square(self, "model", "rejection") < bound);
    assert_true(chi_square(self, "lookup", "rejection") < bound);
    assert_true(chi_square(self, "model", "typical") > bound);
    rig_close(self);
}

TEST(settings_that_cannot_work_are_refused_by_name) {
    static const char *const CASES[][2] = {
        {"{\"draft\": \"model\"}", "no draft_model"},
        {"{\"draft\": \"guide\"}", "no schema"},
        {"{\"draft\": \"none\", \"accept\": \"typical\"}", "draft is none"},
        {"{\"accept\": \"rejection\", \"draft_tokens\": 8}", "batch_size"},
        {"{\"draft_model\": \"other\"}", "a request cannot change that"},
    };
    rig self = rig_open("llama", "{\"batch_size\": 8}");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        tl_request *request = NULL;
        ASSERT_FAILS(try_submit(&request, self, "a", CASES[i][0], &error), TL_ERR_ARGUMENT,
                     CASES[i][1]);
    }
    rig_close(self);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_drafter_changes_a_token_or_a_log_probability),
        cmocka_unit_test(forced_text_takes_one_pass),
        cmocka_unit_test(either_branch_of_a_tree_can_win),
        cmocka_unit_test(a_draft_model_equal_to_the_target_is_always_accepted),
        cmocka_unit_test(the_other_rules_replay_whatever_the_batch),
        cmocka_unit_test(rejection_keeps_the_distribution_of_the_target),
        cmocka_unit_test(settings_that_cannot_work_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// The drafters and acceptance rules as plain functions, and the cost of a row.
#include "decode/harness.h"

#define TOKENS(...) ((const tl_token[]){__VA_ARGS__})
#define ASSERT_TOKENS(got, count, ...)                                             \
    do {                                                                           \
        assert_int_equal((count) * sizeof(tl_token), sizeof TOKENS(__VA_ARGS__));  \
        assert_memory_equal(got, TOKENS(__VA_ARGS__), sizeof TOKENS(__VA_ARGS__)); \
    } while (0)

TEST(lookup_takes_the_longest_match_and_then_the_latest) {
    const tl_token tokens[] = {1, 2, 3, 7, 9, 2, 3, 8, 3, 6, 1, 2, 3};
    tl_token draft[10];
    size_t count = 2;
    tl_draft_from_lookup(draft, &count, tokens, COUNT_OF(tokens), 3, false);
    ASSERT_TOKENS(draft, count, 7, 9);
    tl_draft_from_lookup(draft, &count, tokens, COUNT_OF(tokens), 2, false);
    ASSERT_TOKENS(draft, count, 8, 3);
    tl_draft_from_lookup(draft, &count, tokens, 5, 3, true);
    assert_int_equal(count, 0);
}

TEST(lookup_ends_with_the_tokens_unless_it_cycles) {
    tl_token draft[5];
    size_t count = 5;
    tl_draft_from_lookup(draft, &count, TOKENS(4, 5, 4), 3, 3, true);
    ASSERT_TOKENS(draft, count, 5, 4, 5, 4, 5);
    tl_draft_from_lookup(draft, &count, TOKENS(4, 5, 4), 3, 3, false);
    ASSERT_TOKENS(draft, count, 5, 4);
}

// The next token is the sum of all before it, modulo 5.
TEST(jacobi_reaches_the_greedy_output_and_confirms_it) {
    tl_token draft[4] = {0};
    int passes = 0;
    for (bool settled = false; !settled; passes++) {
        float logits[4][5] = {{0}};
        for (int i = 0, sum = 1 + 2; i < 4; sum += draft[i++]) {
            logits[i][sum % 5] = 1;
        }
        ASSERT_OK(tl_draft_by_jacobi(draft, &settled, 4, *logits, 5, &error));
    }
    ASSERT_TOKENS(draft, 4, 3, 1, 2, 4);
    assert_int_equal(passes, 5);
}

TEST(the_guide_drafts_forced_text_and_stays_where_it_was) {
    rig self = rig_open("llama", "{}");
    const tl_tokenizer *tokenizer = self.model->tokenizer;
    tl_guide *guide = NULL;
    tl_guide_state *at = NULL;
    const char pattern[] = "the answer: 1[0-9]+";
    ASSERT_OK(tl_guide_from_regex(&guide, tokenizer, pattern, strlen(pattern), NULL, &error));
    ASSERT_OK(tl_guide_start(&at, guide, TL_NO_BUDGET, &error));
    tl_token *expected = NULL;
    size_t expected_count = 0;
    ASSERT_OK(tl_tokenizer_encode(&expected, &expected_count, tokenizer, pattern, 13, 0, &error));
    for (int again = 0; again < 2; again++) {
        tl_token draft[32];
        size_t count = COUNT_OF(draft);
        ASSERT_OK(tl_draft_from_guide(draft, &count, at, &error));
        assert_int_equal(count, expected_count);
        assert_memory_equal(draft, expected, count * sizeof *draft);
    }
    tl_free(expected);
    tl_guide_state_free(at);
    tl_guide_free(guide);
    rig_close(self);
}

TEST(a_model_drafts_its_greedy_answer_while_its_context_lasts) {
    rig self = rig_open("llama", "{\"context\": 6}");
    tl_request *request = NULL;
    ASSERT_OK(tl_request_from_tokens(&request, self.engine, TOKENS(65), 1, NULL, &error));
    json_t *greedy = finish(self, request);
    tl_sequence *sequence = NULL;
    ASSERT_OK(tl_sequence_new(&sequence, self.engine, NULL, &error));
    tl_token draft[9];
    size_t count = COUNT_OF(draft);
    ASSERT_OK(tl_draft_from_model(draft, &count, sequence, 65, &error));
    assert_int_equal(count, 6);
    for (size_t i = 0; i < 5; i++) {
        assert_int_equal(draft[i], list_token(greedy, "tokens", i));
    }
    tl_sequence_free(sequence);
    json_decref(greedy);
    rig_close(self);
}

TEST(certain_targets_accept_their_own_tokens_and_add_one) {
    const float target[4][5] = {{[1] = 1}, {[2] = 1}, {[3] = 1}, {[4] = 1}};
    tl_random random = tl_random_start(0);
    tl_token out[4];
    size_t count = 0;
    ASSERT_OK(
        tl_accept_rejection(out, &count, TOKENS(1, 2, 3), 3, *target, NULL, 5, &random, &error));
    ASSERT_TOKENS(out, count, 1, 2, 3, 4);
    ASSERT_OK(
        tl_accept_rejection(out, &count, TOKENS(1, 0, 3), 3, *target, NULL, 5, &random, &error));
    ASSERT_TOKENS(out, count, 1, 2);
    ASSERT_OK(tl_accept_exact(out, &count, TOKENS(1, 2, 0), 3, *target, 5, &random, &error));
    ASSERT_TOKENS(out, count, 1, 2, 3);
    ASSERT_FAILS(tl_accept_exact(out, &count, TOKENS(5), 1, *target, 5, &random, &error),
                 TL_ERR_ARGUMENT, "outside the row");
    ASSERT_FAILS(tl_accept_exact(out, &count, NULL, 0, *target, 1, &random, &error),
                 TL_ERR_NO_TOKEN, "row 0");
}

// Token 0 passes with a chance of 0.2 / 0.8, and all that the target has in excess is token 2's.
TEST(a_refusal_draws_from_what_the_target_has_in_excess) {
    const float target[2][3] = {{0.2F, 0.1F, 0.7F}, {1}};
    const float proposal[3] = {0.8F, 0.1F, 0.1F};
    tl_random random = tl_random_start(1);
    int counts[3] = {0};
    for (int i = 0; i < 4000; i++) {
        tl_token out[2];
        size_t count = 0;
        ASSERT_OK(
            tl_accept_rejection(out, &count, TOKENS(0), 1, *target, proposal, 3, &random, &error));
        counts[out[0]]++;
    }
    assert_in_range(counts[0], 900, 1100);
    assert_int_equal(counts[1], 0);
}

TEST(typical_acceptance_cuts_at_the_lower_of_its_bounds) {
    const float target[2][3] = {{0.9F, 0.08F, 0.02F}, {0.9F, 0.08F, 0.02F}};
    size_t accepted = 0;
    ASSERT_OK(tl_accept_typical(&accepted, TOKENS(0, 1), 2, *target, 3, 0, 0, &error));
    assert_int_equal(accepted, 1);
    ASSERT_OK(tl_accept_typical(&accepted, TOKENS(0, 1), 2, *target, 3, 0, 0.1, &error));
    assert_int_equal(accepted, 2);
}

TEST(the_cost_of_a_row_follows_the_passes_and_grows_with_company) {
    pass_costs costs = {.prior = 0.1};
    assert_float_equal(costs_of_row(&costs, 1), 0.1, 1e-6);
    for (int i = 0; i < 300; i++) {
        const int rows = 1 + i % 16;
        costs_record(&costs, rows, i == 290 ? 500 : 6 + 2 * rows);
    }
    assert_float_equal(costs_of_row(&costs, 1), 2.0 / 8, 0.07);
    assert_float_equal(costs_of_row(&costs, 3), 2.0 / 4, 0.09);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lookup_takes_the_longest_match_and_then_the_latest),
        cmocka_unit_test(lookup_ends_with_the_tokens_unless_it_cycles),
        cmocka_unit_test(jacobi_reaches_the_greedy_output_and_confirms_it),
        cmocka_unit_test(the_guide_drafts_forced_text_and_stays_where_it_was),
        cmocka_unit_test(a_model_drafts_its_greedy_answer_while_its_context_lasts),
        cmocka_unit_test(certain_targets_accept_their_own_tokens_and_add_one),
        cmocka_unit_test(a_refusal_draws_from_what_the_target_has_in_excess),
        cmocka_unit_test(typical_acceptance_cuts_at_the_lower_of_its_bounds),
        cmocka_unit_test(the_cost_of_a_row_follows_the_passes_and_grows_with_company),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

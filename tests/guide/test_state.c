// The contract of a guide's state, for each kind of guide.
#include <math.h>
#include <pthread.h>

#include "guide/guide.h"
#include "guide/harness.h"

TEST(digits_allow_the_end_only_after_a_digit) {
    tl_tokenizer *tokenizer = only_words(WORDS("3", "x", "."));
    tl_guide_state *at = start_and_release(regex_guide(tokenizer, "[0-9]+"), TL_NO_BUDGET);
    assert_allowed(at, tokenizer, 0, WORDS("3"));
    assert_false(tl_guide_accepting(at));
    ASSERT_FAILS(tl_guide_advance(at, END, &error), TL_ERR_INVALID, "token 0 is not allowed");
    ASSERT_FAILS(tl_guide_advance(at, 99, &error), TL_ERR_INVALID, "token 99");
    take(at, tokenizer, WORDS("3"));
    assert_allowed(at, tokenizer, 0, WORDS("3", "<end>"));
    take(at, tokenizer, WORDS("<end>"));
    assert_true(tl_guide_accepting(at) && tl_guide_ended(at));
    assert_allowed(at, tokenizer, 0, WORDS(NULL));
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(the_json_guide_takes_any_document_and_nothing_else) {
    tl_tokenizer *tokenizer = only_words(WORDS("[", "]", "null", "{}", "x"));
    tl_guide *guide = NULL;
    ASSERT_OK(tl_guide_from_json(&guide, tokenizer, DEFAULTS, &error));
    tl_guide_state *at = start_and_release(guide, TL_NO_BUDGET);
    assert_allowed(at, tokenizer, 0, WORDS("[", "null", "{}"));
    take(at, tokenizer, WORDS("[", "{}"));
    assert_allowed(at, tokenizer, 0, WORDS("]"));
    take(at, tokenizer, WORDS("]"));
    assert_allowed(at, tokenizer, 0, WORDS("<end>"));
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(an_end_token_never_counts_as_text) {
    tl_tokenizer *tokenizer = only_words(WORDS("a", "<", "end", ">"));
    tl_guide *guide = regex_guide(tokenizer, "<end>");
    tl_guide_state *at = NULL;
    ASSERT_FAILS(tl_guide_start(&at, guide, 2, &error), TL_ERR_LIMIT, "needs 3 tokens");
    at = start_and_release(guide, 3);
    assert_allowed(at, tokenizer, 0, WORDS("<"));
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(a_token_may_hold_part_of_a_character) {
    tl_tokenizer *tokenizer = only_words(WORDS("\xC3", "\xA9", "\xA8", "\xC3\xA9", "\xA9!", "!"));
    tl_guide_state *at = start_and_release(regex_guide(tokenizer, "é!"), TL_NO_BUDGET);
    assert_allowed(at, tokenizer, 0, WORDS("\xC3", "é"));
    take(at, tokenizer, WORDS("\xC3"));
    assert_allowed(at, tokenizer, 0, WORDS("\xA9", "\xA9!"));
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(rolling_back_and_cloning_leave_other_paths_alone) {
    tl_tokenizer *tokenizer = only_words(WORDS("c", "a", "t", "r", "ca"));
    tl_guide *guide = NULL;
    ASSERT_OK(
        tl_guide_from_choices(&guide, tokenizer, WORDS("cat", "car", "rat"), 3, DEFAULTS, &error));
    tl_guide_state *at = start_and_release(guide, TL_NO_BUDGET);
    take(at, tokenizer, WORDS("c", "a"));
    tl_guide_state *copy = NULL;
    ASSERT_OK(tl_guide_fork(&copy, at, &error));
    ASSERT_FAILS(tl_guide_roll_back(at, 3, &error), TL_ERR_ARGUMENT, "3 tokens of 2");
    ASSERT_OK(tl_guide_roll_back(at, 2, &error));
    take(at, tokenizer, WORDS("r", "a"));
    assert_allowed(at, tokenizer, 0, WORDS("t"));
    tl_guide_state_free(at);
    assert_allowed(copy, tokenizer, 0, WORDS("t", "r"));
    ASSERT_OK(tl_guide_roll_back(copy, 2, &error));
    assert_allowed(copy, tokenizer, 0, WORDS("c", "ca", "r"));
    tl_guide_state_free(copy);
    tl_tokenizer_free(tokenizer);
}

static void assert_forced(tl_guide_state *at, const char *expected) {
    const char *text = NULL;
    size_t size = 0;
    ASSERT_OK(tl_guide_forced_text(&text, &size, at, &error));
    assert_int_equal(size, strlen(expected));
    assert_memory_equal(text, expected, size);
}

TEST(forced_text_runs_up_to_the_next_choice) {
    tl_tokenizer *tokenizer = words_and_bytes(WORDS("{\"why\": \"", "\""));
    const char *schema =
        "{'type':'object','properties':{'why':{'type':'string'},'answer':{'type':'boolean'}},"
        "'required':['answer','why']}";
    tl_guide_state *at = start_and_release(schema_guide(tokenizer, schema, DEFAULTS), 100);
    assert_forced(at, "{\"why\": \"");
    take(at, tokenizer, WORDS("{\"why\": \""));
    assert_forced(at, "");
    take(at, tokenizer, WORDS("\""));
    assert_forced(at, ", \"answer\": ");
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(greedy_takes_the_best_allowed_token_and_refuses_bad_logits) {
    tl_tokenizer *tokenizer = only_words(WORDS("1", "x", "2", "3"));
    tl_guide_state *at = start_and_release(regex_guide(tokenizer, "[0-9]"), TL_NO_BUDGET);
    float logits[] = {9, 1, 8, 2, 2, 7};  // the last is padding
    tl_token token = 0;
    ASSERT_OK(tl_guide_greedy(&token, at, logits, 6, 0, &error));
    assert_int_equal(token, 3);
    ASSERT_FAILS(tl_guide_greedy(&token, at, logits, 4, 0, &error), TL_ERR_ARGUMENT, "4 logits");
    ASSERT_OK(tl_guide_apply(logits, 6, at, 0, &error));
    const float masked[] = {-INFINITY, 1, -INFINITY, 2, 2, -INFINITY};
    assert_memory_equal(logits, masked, sizeof masked);
    logits[1] = logits[3] = logits[4] = -INFINITY;
    ASSERT_FAILS(tl_guide_greedy(&token, at, logits, 6, 0, &error), TL_ERR_NO_TOKEN, "-inf");
    logits[2] = NAN;
    ASSERT_FAILS(tl_guide_greedy(&token, at, logits, 6, 0, &error), TL_ERR_ARGUMENT, "token 2");
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(a_fixed_set_allows_the_same_tokens_until_the_limit) {
    tl_tokenizer *tokenizer = only_words(WORDS("a", "b", "c"));
    tl_guide *guide = NULL;
    ASSERT_FAILS(tl_guide_from_tokens(&guide, tokenizer, (tl_token[]){4}, 1, DEFAULTS, &error),
                 TL_ERR_ARGUMENT, "no token 4");
    ASSERT_OK(tl_guide_from_tokens(&guide, tokenizer, (tl_token[]){3, 1}, 2, DEFAULTS, &error));
    tl_guide_state *at = start_and_release(guide, 2);
    take(at, tokenizer, WORDS("c"));
    assert_allowed(at, tokenizer, 0, WORDS("a", "c"));
    take(at, tokenizer, WORDS("a"));
    float logits[4] = {0};
    ASSERT_FAILS(tl_guide_apply(logits, 4, at, 0, &error), TL_ERR_NO_TOKEN, "after 2 tokens");
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

// Ids must rise, and the output may end after two. Fails after token 4.
static bool allow_rising(void *context, const tl_token *tokens, size_t count, uint32_t *mask,
                         bool *accepting) {
    (void)context;
    const tl_token last = count > 0 ? tokens[count - 1] : 0;
    *mask = UINT32_MAX << (last + 1);
    *accepting = count >= 2;
    return last != 4;
}

TEST(a_callback_sees_the_tokens_so_far) {
    tl_tokenizer *tokenizer = only_words(WORDS("a", "b", "c", "d"));
    tl_guide *guide = NULL;
    ASSERT_OK(tl_guide_from_callback(&guide, tokenizer, allow_rising, NULL, DEFAULTS, &error));
    tl_guide_state *at = start_and_release(guide, TL_NO_BUDGET);
    take(at, tokenizer, WORDS("b"));
    assert_allowed(at, tokenizer, 0, WORDS("c", "d"));
    ASSERT_FAILS(tl_guide_advance(at, 4, &error), TL_ERR_CANCELLED, "callback");
    ASSERT_OK(tl_guide_roll_back(at, 1, &error));
    take(at, tokenizer, WORDS("a", "b"));
    assert_allowed(at, tokenizer, 0, WORDS("c", "d", "<end>"));
    assert_allowed(at, tokenizer, TL_GUIDE_FINISH, WORDS("<end>"));
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(what_cannot_work_is_refused_by_name) {
    tl_tokenizer *tokenizer = only_words(WORDS("a"));
    tl_guide *guide = NULL;
    ASSERT_FAILS(
        tl_guide_from_regex(&guide, tokenizer, "a", 1, OPTIONS(TL_WHITESPACE_FREE), &error),
        TL_ERR_ARGUMENT, "whitespace applies to JSON");
    ASSERT_FAILS(tl_guide_from_choices(&guide, tokenizer, WORDS("a"), 0, DEFAULTS, &error),
                 TL_ERR_ARGUMENT, "no output");
    ASSERT_FAILS(tl_guide_from_choices(&guide, tokenizer, WORDS("a", "\xFF"), 2, DEFAULTS, &error),
                 TL_ERR_FORMAT, "number 2");
    const char *endless = "{\"type\":\"array\",\"minItems\":1,\"items\":{\"$ref\":\"#\"}}";
    ASSERT_FAILS(
        tl_guide_from_schema(&guide, tokenizer, endless, strlen(endless), DEFAULTS, &error),
        TL_ERR_ARGUMENT, "no output");
    assert_null(guide);
    tl_tokenizer_free(tokenizer);
}

typedef struct trip {
    const tl_guide *guide;
    uint64_t hash;
} trip;

// Takes pseudo-random tokens, and hashes every mask on the way.
static void *travel(void *context) {
    trip *self = context;
    uint64_t random = random_start(1);
    for (int round = 0; round < 20; round++) {
        tl_guide_state *at = NULL;
        uint32_t mask[MOST_WORDS] = {0};
        tl_guide_start(&at, self->guide, 40, NULL);
        while (at && !tl_guide_ended(at) && tl_guide_mask(mask, at, 0, NULL) == TL_OK) {
            for (size_t i = 0; i < MOST_WORDS; i++) {
                self->hash = self->hash * 31 + mask[i];
            }
            while (tl_guide_advance(at, (tl_token)(random_next(&random) % 260), NULL) != TL_OK) {
            }
        }
        tl_guide_state_free(at);
    }
    return NULL;
}

TEST(threads_that_share_a_guide_see_the_same_masks) {
    tl_tokenizer *tokenizer = words_and_bytes(WORDS("{\"", "\": ", "\", \""));
    tl_guide *own = schema_guide(tokenizer, "{'type':'object'}", DEFAULTS);
    tl_guide *shared = schema_guide(tokenizer, "{'type':'object'}", DEFAULTS);
    trip alone = {own, 0};
    travel(&alone);
    trip trips[] = {{shared, 0}, {shared, 0}, {shared, 0}};
    pthread_t threads[COUNT_OF(trips)];
    for (size_t i = 0; i < COUNT_OF(trips); i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, travel, &trips[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(trips); i++) {
        pthread_join(threads[i], NULL);
        assert_true(trips[i].hash == alone.hash && alone.hash != 0);
    }
    tl_guide_free(own);
    tl_guide_free(shared);
    tl_tokenizer_free(tokenizer);
}

TEST(a_failed_automaton_plans_nothing_and_starts_nothing) {
    tl_tokenizer *tokenizer = only_words(WORDS("a", "b"));
    tl_guide *guide = regex_guide(tokenizer, "a*b");
    assert_int_equal(term_derive(guide->pool, guide->start, 'a'), guide->start);
    terms_fail(guide->pool, TL_ERR_LIMIT, "too much");
    buffer text = {0};
    assert_false(term_write_shortest(guide->pool, guide->start, false, 1000, &text));
    assert_int_equal(text.size, 0);
    tl_guide_state *at = NULL;
    ASSERT_FAILS(tl_guide_start(&at, guide, TL_NO_BUDGET, &error), TL_ERR_LIMIT, "too much");
    tl_guide_free(guide);
    tl_tokenizer_free(tokenizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digits_allow_the_end_only_after_a_digit),
        cmocka_unit_test(the_json_guide_takes_any_document_and_nothing_else),
        cmocka_unit_test(an_end_token_never_counts_as_text),
        cmocka_unit_test(a_token_may_hold_part_of_a_character),
        cmocka_unit_test(rolling_back_and_cloning_leave_other_paths_alone),
        cmocka_unit_test(forced_text_runs_up_to_the_next_choice),
        cmocka_unit_test(greedy_takes_the_best_allowed_token_and_refuses_bad_logits),
        cmocka_unit_test(a_fixed_set_allows_the_same_tokens_until_the_limit),
        cmocka_unit_test(a_callback_sees_the_tokens_so_far),
        cmocka_unit_test(what_cannot_work_is_refused_by_name),
        cmocka_unit_test(threads_that_share_a_guide_see_the_same_masks),
        cmocka_unit_test(a_failed_automaton_plans_nothing_and_starts_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Output is complete within its tokens, on vocabularies small enough to work that out by hand.
#include "guide/harness.h"

TEST(the_limit_leaves_only_tokens_that_can_still_finish) {
    tl_tokenizer *tokenizer = only_words(WORDS("\"", "a", "aa", "a\"", "\"a"));
    tl_guide_state *at = start_and_release(regex_guide(tokenizer, "\"a*\""), 3);
    take(at, tokenizer, WORDS("\""));
    assert_allowed(at, tokenizer, 0, WORDS("\"", "a", "aa", "a\""));
    take(at, tokenizer, WORDS("aa"));
    assert_allowed(at, tokenizer, 0, WORDS("\"", "a\""));
    assert_allowed(at, tokenizer, TL_GUIDE_IGNORE_BUDGET, WORDS("\"", "a", "aa", "a\""));
    ASSERT_FAILS(tl_guide_advance(at, token_of(tokenizer, "a"), &error), TL_ERR_INVALID, "");
    take(at, tokenizer, WORDS("a\"", "<end>"));
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(a_refusal_says_how_many_tokens_are_needed) {
    tl_tokenizer *tokenizer = words_and_bytes(WORDS("{\"", "name", "\": \"", "\"}", "\": \"\"}x"));
    const char *schema =
        "{'type':'object','properties':{'name':{'type':'string'}},'required':['name']}";
    tl_guide *guide = schema_guide(tokenizer, schema, DEFAULTS);
    tl_guide_state *at = NULL;
    ASSERT_FAILS(tl_guide_start(&at, guide, 3, &error), TL_ERR_LIMIT, "needs 4 tokens");
    at = start_and_release(guide, 4);
    assert_allowed(at, tokenizer, 0, WORDS("{\""));
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(a_longer_text_is_found_if_it_has_fewer_tokens) {
    tl_tokenizer *tokenizer = words_and_bytes(WORDS("positive", "certain"));
    tl_guide *guide = regex_guide(tokenizer, "(xq7|positive)-(zz|certain)");
    tl_guide_state *at = NULL;
    ASSERT_FAILS(tl_guide_start(&at, guide, 2, &error), TL_ERR_LIMIT, "needs 3 tokens");
    at = start_and_release(guide, 3);
    assert_allowed(at, tokenizer, 0, WORDS("positive"));
    take(at, tokenizer, WORDS("positive"));
    tl_guide_state *copy = NULL;
    ASSERT_OK(tl_guide_fork(&copy, at, &error));
    tl_guide_state_free(at);
    assert_allowed(copy, tokenizer, 0, WORDS("-"));
    take(copy, tokenizer, WORDS("-", "certain", "<end>"));
    tl_guide_state_free(copy);
    tl_tokenizer_free(tokenizer);
}

TEST(a_token_that_cannot_be_followed_is_not_allowed) {
    tl_tokenizer *tokenizer = only_words(WORDS("a", "ab", "b", "cd", "x", "xxy"));
    tl_guide_state *at = start_and_release(regex_guide(tokenizer, "abc|bcd|x+y"), TL_NO_BUDGET);
    assert_allowed(at, tokenizer, 0, WORDS("b", "x", "xxy"));
    take(at, tokenizer, WORDS("x"));
    assert_allowed(at, tokenizer, 0, WORDS("x", "xxy"));
    tl_guide_state_free(at);
    tl_guide *guide = regex_guide(tokenizer, "a+c");
    ASSERT_FAILS(tl_guide_start(&at, guide, 50, &error), TL_ERR_NO_TOKEN, "cannot spell");
    tl_guide_free(guide);
    tl_tokenizer_free(tokenizer);
}

TEST(finishing_allows_only_tokens_that_come_nearer) {
    tl_tokenizer *tokenizer = only_words(WORDS("[", "]", "1", "1]", ",", " ", "12", "1,1"));
    const char *schema = "{'type':'array','items':{'type':'integer'},'minItems':1}";
    tl_guide *guide = schema_guide(tokenizer, schema, OPTIONS(TL_WHITESPACE_FREE));
    tl_guide_state *at = start_and_release(guide, TL_NO_BUDGET);
    take(at, tokenizer, WORDS("["));
    assert_allowed(at, tokenizer, 0, WORDS(" ", "1", "1]", "12", "1,1"));
    assert_allowed(at, tokenizer, TL_GUIDE_FINISH, WORDS("1", "1]", "12", "1,1"));
    take(at, tokenizer, WORDS("1"));
    assert_allowed(at, tokenizer, TL_GUIDE_FINISH, WORDS("]", "1]"));
    take(at, tokenizer, WORDS("]"));
    assert_allowed(at, tokenizer, TL_GUIDE_FINISH, WORDS("<end>"));
    tl_guide_state_free(at);
    tl_tokenizer_free(tokenizer);
}

TEST(an_output_too_long_to_work_out_is_refused) {
    tl_tokenizer *tokenizer = words_and_bytes(WORDS("aa"));
    tl_guide *guide = schema_guide(tokenizer, "{'type':'string','minLength':1e9}", DEFAULTS);
    tl_guide_state *at = NULL;
    ASSERT_FAILS(tl_guide_start(&at, guide, 100, &error), TL_ERR_LIMIT,
                 "at least 200000001 tokens");
    tl_guide_free(guide);
    tl_tokenizer_free(tokenizer);
}

TEST(an_enormous_output_is_blamed_on_its_length_when_there_is_no_budget) {
    tl_tokenizer *tokenizer = words_and_bytes(WORDS("aa"));
    const char *const patterns[] = {"(a{50000}){100000}", "(((a{50000}){50000}){50000}){50000}"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++) {
        tl_guide *guide = regex_guide(tokenizer, patterns[i]);
        tl_guide_state *at = NULL;
        ASSERT_FAILS(tl_guide_start(&at, guide, TL_NO_BUDGET, &error), TL_ERR_LIMIT,
                     "longer than the 2 MiB");
        ASSERT_FAILS(tl_guide_start(&at, guide, 100, &error), TL_ERR_LIMIT, "needs at least");
        tl_guide_free(guide);
    }
    tl_tokenizer_free(tokenizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_leaves_only_tokens_that_can_still_finish),
        cmocka_unit_test(a_refusal_says_how_many_tokens_are_needed),
        cmocka_unit_test(a_longer_text_is_found_if_it_has_fewer_tokens),
        cmocka_unit_test(a_token_that_cannot_be_followed_is_not_allowed),
        cmocka_unit_test(finishing_allows_only_tokens_that_come_nearer),
        cmocka_unit_test(an_output_too_long_to_work_out_is_refused),
        cmocka_unit_test(an_enormous_output_is_blamed_on_its_length_when_there_is_no_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

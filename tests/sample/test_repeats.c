// DRY, the bans and a caller's processor.
#include <float.h>
#include <stdlib.h>

#include "sample/repeats.h"
#include "sample/rows.h"
#include "sample/sampler.h"

#define BANNED (-INFINITY)

static void adjust(float *logits, tl_sampler *sampler, const tl_sampling *sampling,
                   const tl_history *history) {
    ASSERT_OK(sampler_penalize(logits, sampler, sampling, history, &error));
    ASSERT_OK(sampler_ban(logits, sampler, sampling, history, &error));
}

static row adjusted(row logits, const tl_sampling *sampling, const tl_history *history) {
    tl_sampler *sampler = NULL;
    ASSERT_OK(tl_sampler_new(&sampler, logits.count, &error));
    row again = logits;
    adjust(logits.values, sampler, sampling, history);
    adjust(again.values, sampler, sampling, history);
    assert_rows_equal(again, logits);  // the sampler remembers nothing
    tl_sampler_free(sampler);
    return logits;
}

TEST(a_token_that_would_repeat_an_ngram_is_banned) {
    const row zeros = ROW(0, 0, 0, 0);
    const tl_history *history = SEEN(2, 0, 1, 2, 0, 1);
    assert_rows_equal(adjusted(zeros, WITH(.no_repeat_ngram_size = 3), history),
                      ROW(0, 0, BANNED, 0));
    assert_rows_equal(adjusted(zeros, WITH(.no_repeat_ngram_size = 4), history), zeros);
    assert_rows_equal(adjusted(zeros, WITH(.no_repeat_ngram_size = 1), SEEN(0, 2, -1, 9, 0)),
                      ROW(BANNED, 0, BANNED, 0));
}

TEST(min_tokens_counts_the_output_only) {
    const tl_sampling *sampling =
        WITH(.min_tokens = 2, .end_tokens = (tl_token[]){0, 2, 77}, .end_token_count = 3);
    assert_rows_equal(adjusted(ROW(1, 1, 1), sampling, SEEN(2, 1, 1, 1)), ROW(BANNED, 1, BANNED));
    assert_rows_equal(adjusted(ROW(1, 1, 1), sampling, SEEN(1, 1, 1, 1)), ROW(1, 1, 1));
}

TEST(a_ban_that_would_leave_no_token_yields_and_ngrams_yield_first) {
    const tl_sampling *sampling = WITH(.min_tokens = 9, .end_tokens = &(tl_token){0},
                                       .end_token_count = 1, .no_repeat_ngram_size = 1);
    assert_int_equal(chosen(ROW(3, 2, 1), sampling, SEEN(0, 1), 0), 2);
    assert_int_equal(chosen(ROW(3, 2, NAN), sampling, SEEN(0, 1), 0), 1);
    assert_int_equal(chosen(ROW(3, BANNED, BANNED), sampling, SEEN(0, 1), 0), 0);
}

TEST(dry_grows_with_the_longest_repeat_that_a_token_would_extend) {
    tl_sampling *sampling = WITH(.dry_multiplier = 0.5, .dry_base = 3, .dry_allowed_length = 2);
    const tl_history *history = SEEN(4, 0, 1, 2, 3, 1, 2, 4, 2, 5, 1, 2, 3, 0, 1, 2);
    const row zeros = ROW(0, 0, 0, 0, 0, 0);
    assert_rows_equal(adjusted(zeros, sampling, history), ROW(0, 0, 0, -1.5, -0.5, 0));
    sampling->dry_window = 10;
    assert_rows_equal(adjusted(zeros, sampling, history), ROW(0, 0, 0, -0.5, 0, 0));
}

TEST(a_breaker_is_found_however_it_is_cut_into_tokens) {
    enum { SIZE = 400, A = 65, B, C, D, E };
    tl_tokenizer *tokenizer = NULL;
    tl_sampler *sampler = NULL;
    ASSERT_OK(tl_tokenizer_load(&tokenizer, FIXTURES "/models/llama/tokenizer.json", NULL, &error));
    ASSERT_OK(tl_sampler_new(&sampler, SIZE, &error));
    const tl_history *history = SEEN(0, SIZE - 1, A, B, C, D, E, SIZE - 1, A, B, C, D);
    const struct {
        const char *breaker;
        float logit;
    } cases[] = {{"abc", -2}, {"ab", -4}, {"ac", -32}, {"xabc", -32}, {"de", -32}, {"e", 0}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        float logits[SIZE] = {0};
        const tl_sampling *sampling =
            WITH(.dry_multiplier = 1, .dry_base = 2, .dry_sequence_breakers = &cases[i].breaker,
                 .dry_sequence_breaker_count = 1, .dry_tokenizer = tokenizer);
        adjust(logits, sampler, sampling, history);
        assert_rows_equal(ROW(logits[E]), ROW(cases[i].logit));
    }
    tl_sampler_free(sampler);
    tl_tokenizer_free(tokenizer);
}

TEST(repeats_have_the_lengths_that_counting_gives) {
    tl_token tokens[60];
    repeats found = {0};
    tl_random random = tl_random_start(1);
    for (size_t round = 0; round < 600; round++) {
        const tl_history history = {tokens, COUNT_OF(tokens), 0};
        for (size_t i = 0; i < history.count; i++) {
            tokens[i] = tl_random_next(&random) < 0.05 * (double)(round % 11);
        }
        const size_t span = 1 + round % history.count;
        ASSERT_OK(repeats_measure(&found, &history, span, &error));
        const tl_token *last = &tokens[history.count - 1];
        for (size_t back = 1; back <= span; back++) {
            size_t length = 0;
            while (back + length < span && *(last - length) == *(last - back - length)) {
                length++;
            }
            assert_int_equal(found.lengths[back], length);
        }
    }
    free(found.lengths);
}

// A search that compared each place afresh would not end.
TEST(a_million_equal_tokens_leave_a_finite_penalty) {
    static tl_token tokens[1000000];
    const tl_history history = {tokens, COUNT_OF(tokens), 0};
    assert_rows_equal(adjusted(ROW(1, 1), WITH(.dry_multiplier = 1, .dry_base = 2), &history),
                      ROW(-FLT_MAX, 1));
    assert_rows_equal(adjusted(ROW(1, 1), WITH(.no_repeat_ngram_size = 500000), &history),
                      ROW(BANNED, 1));
}

static bool scale(void *factor, float *logits, size_t count, const tl_history *history) {
    for (size_t id = 0; id < count; id++) {
        logits[id] = isfinite(logits[id]) ? logits[id] * *(float *)factor : 0;
    }
    return history->count > 0;
}

TEST(a_processor_comes_after_the_bias_and_before_the_bans) {
    const tl_sampling *sampling =
        WITH(.logit_bias = &(tl_logit_bias){0, 2}, .logit_bias_count = 1, .processor = scale,
             .processor_user = &(float){-3}, .no_repeat_ngram_size = 1);
    assert_rows_equal(adjusted(ROW(1, 1, 2), sampling, SEEN(0, 1)), ROW(-9, BANNED, -6));
    assert_int_equal(chosen(ROW(1, 1, 2), sampling, SEEN(0, 1), 0), 2);
    tl_token token = 0;
    ASSERT_FAILS(try_sample(&token, ROW(1), sampling, NULL, 0, &error), TL_ERR_CANCELLED,
                 "processor");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_that_would_repeat_an_ngram_is_banned),
        cmocka_unit_test(min_tokens_counts_the_output_only),
        cmocka_unit_test(a_ban_that_would_leave_no_token_yields_and_ngrams_yield_first),
        cmocka_unit_test(dry_grows_with_the_longest_repeat_that_a_token_would_extend),
        cmocka_unit_test(a_breaker_is_found_however_it_is_cut_into_tokens),
        cmocka_unit_test(repeats_have_the_lengths_that_counting_gives),
        cmocka_unit_test(a_million_equal_tokens_leave_a_finite_penalty),
        cmocka_unit_test(a_processor_comes_after_the_bias_and_before_the_bans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

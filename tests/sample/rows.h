// Rows small enough to work by hand.
#ifndef SAMPLE_ROWS_H
#define SAMPLE_ROWS_H

#include <math.h>

#include "base/sizes.h"
#include "support/testing.h"
#include "tokenloom/sample.h"

enum { LONGEST = 8 };

typedef struct row {
    size_t count;
    float values[LONGEST];
} row;

#define ROW(...) ((row){COUNT_OF(((float[]){__VA_ARGS__})), {__VA_ARGS__}})
#define WITH(...) (&(tl_sampling){.size = sizeof(tl_sampling), __VA_ARGS__})
#define SEEN(prompt_count, ...) \
    (&(tl_history){(tl_token[]){__VA_ARGS__}, COUNT_OF(((tl_token[]){__VA_ARGS__})), prompt_count})

static inline tl_status try_sample(tl_token *token, row logits, const tl_sampling *sampling,
                                   const tl_history *history, double random, tl_error *cause) {
    tl_sampler *sampler = NULL;
    ASSERT_OK(tl_sampler_new(&sampler, logits.count, &error));
    const tl_status status =
        tl_sample(token, sampler, logits.values, sampling, history, random, cause);
    tl_sampler_free(sampler);
    return status;
}

static inline tl_token chosen(row logits, const tl_sampling *sampling, const tl_history *history,
                              double random) {
    tl_token token = -1;
    ASSERT_OK(try_sample(&token, logits, sampling, history, random, &error));
    return token;
}

static inline void assert_rows_equal(row got, row expected) {
    for (size_t i = 0; i < expected.count; i++) {
        const float wanted = expected.values[i];
        const float slack = isfinite(wanted) ? 1e-5F * fabsf(wanted) : 0;
        if (got.values[i] != wanted && !(fabsf(got.values[i] - wanted) <= slack)) {
            fail_msg("token %zu has %g, not %g", i, got.values[i], wanted);
        }
    }
}

static inline row distribution(row logits, const tl_sampling *sampling) {
    tl_sampler *sampler = NULL;
    row result = logits;
    ASSERT_OK(tl_sampler_new(&sampler, logits.count, &error));
    ASSERT_OK(
        tl_sample_distribution(result.values, sampler, logits.values, sampling, NULL, &error));
    tl_sampler_free(sampler);
    return result;
}

#endif

// What is read from raw logits with no working memory: the best token, and log-probabilities.
#include "sample/row.h"

#include "base/elementary.h"
#include "sample/blocks.h"

tl_status row_check_size(size_t count, tl_error *error) {
    if (count == 0 || count > INT32_MAX) {
        return FAIL(error, TL_ERR_ARGUMENT, "a row must have from 1 to %d logits, not %zu",
                    INT32_MAX, count);
    }
    return TL_OK;
}

tl_status row_check_top(float top, tl_error *error) {
    if (top == -INFINITY) {
        return FAIL(error, TL_ERR_NO_TOKEN, "no token can be chosen: every logit is -inf or NaN");
    }
    if (top == INFINITY) {
        return FAIL(error, TL_ERR_NO_TOKEN,
                    "no token can be chosen: a logit has overflowed to +inf");
    }
    return TL_OK;
}

tl_status row_best(tl_token *out, const float *logits, size_t count, tl_error *error) {
    float spare[LANES];
    float top = -INFINITY;
    size_t best = 0;
    for (size_t first = 0; first < count; first += LANES) {
        const float peak = block_peak(block_at(logits, count, first, spare));
        if (peak > top) {
            top = peak;
            best = first;
        }
    }
    TRY(row_check_top(top, error));
    while (logits[best] != top) {
        best++;
    }
    *out = (tl_token)best;
    return TL_OK;
}

tl_status tl_sample_greedy(tl_token *out, const float *logits, size_t count, tl_error *error) {
    if (!out || !logits) {
        return FAIL(error, TL_ERR_ARGUMENT, "tl_sample_greedy: out and logits must not be NULL");
    }
    TRY(row_check_size(count, error));
    return row_best(out, logits, count, error);
}

static double total_weight(const float *logits, size_t count, float top) {
    float spare[LANES];
    double sums[LANES] = {0};
    for (size_t first = 0; first < count; first += LANES) {
        float weights[LANES];
        block_weigh(weights, block_at(logits, count, first, spare), top, 1);
        lanes_add(sums, weights);
    }
    return lanes_total(sums);
}

tl_status row_measure(row_scale *out, const float *logits, size_t count, tl_error *error) {
    tl_token best = 0;
    TRY(tl_sample_greedy(&best, logits, count, error));
    *out = (row_scale){logits[best], (float)log_of(total_weight(logits, count, logits[best]))};
    return TL_OK;
}

static bool is_worse(tl_logprob a, tl_logprob b) {
    return a.logprob < b.logprob || (a.logprob == b.logprob && a.token > b.token);
}

// Puts `entry` in place of the root of a heap that has its worst entry there.
static void replace_worst(tl_logprob *heap, size_t size, tl_logprob entry) {
    size_t hole = 0;
    for (size_t child = 1; child < size; child = 2 * hole + 1) {
        child += child + 1 < size && is_worse(heap[child + 1], heap[child]);
        if (!is_worse(heap[child], entry)) {
            break;
        }
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = entry;
}

size_t row_top(tl_logprob *best, size_t wanted, const float *logits, size_t count) {
    for (size_t i = 0; i < wanted; i++) {
        best[i] = (tl_logprob){-1, -INFINITY};
    }
    for (size_t id = 0; id < count; id++) {
        if (logits[id] > best[0].logprob) {
            replace_worst(best, wanted, (tl_logprob){(tl_token)id, logits[id]});
        }
    }
    for (size_t size = wanted - 1; size > 0; size--) {
        const tl_logprob worst = best[0];
        replace_worst(best, size, best[size]);
        best[size] = worst;
    }
    while (wanted > 0 && best[wanted - 1].token < 0) {
        wanted--;
    }
    return wanted;
}

static float log_probability(float logit, float top, double log_total) {
    return isnan(logit) ? -INFINITY : (float)(((double)logit - top) - log_total);
}

tl_status tl_sample_logprobs(float *logprob, tl_logprob *top, size_t *top_count,
                             const float *logits, size_t count, tl_token token, tl_error *error) {
    const size_t wanted = top_count ? *top_count : 0;
    if (!logprob || !logits || (wanted > 0 && !top)) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "tl_sample_logprobs: logprob, top and logits must not be NULL");
    }
    if (token < 0 || (size_t)token >= count) {
        return FAIL(error, TL_ERR_ARGUMENT, "token %d is outside the %zu logits", token, count);
    }
    tl_token best = 0;
    TRY(tl_sample_greedy(&best, logits, count, error));
    const double log_total = log_of(total_weight(logits, count, logits[best]));
    *logprob = log_probability(logits[token], logits[best], log_total);
    if (wanted > 0) {
        *top_count = row_top(top, wanted < count ? wanted : count, logits, count);
        for (size_t i = 0; i < *top_count; i++) {
            top[i].logprob = log_probability(top[i].logprob, logits[best], log_total);
        }
    }
    return TL_OK;
}

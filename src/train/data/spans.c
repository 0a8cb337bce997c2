// Span corruption (Raffel et al. 2019, arXiv 1910.10683). The numbers of dropped tokens and of
// spans are fixed by the length, and every layout that has them is equally likely.
#include "train/data/spans.h"

#include <math.h>
#include <stdio.h>

#include "base/sizes.h"

enum { T5_SENTINELS = 100 };

// Those that descend from the first, as T5 spells them.
static size_t count_sentinels(const tl_tokenizer *tokenizer, tl_token first) {
    for (size_t count = 0;; count++) {
        char spelling[40];
        snprintf(spelling, sizeof spelling, "<extra_id_%zu>", count);
        if (!token_is_spelt(tokenizer, first - (int64_t)count, spelling)) {
            return count;
        }
    }
}

tl_status sentinels_settle(tl_corruption *settings, const tl_tokenizer *tokenizer,
                           tl_error *error) {
    static const char *const FIRST[] = {"<extra_id_0>", NULL};
    TRY(settle_token(&settings->sentinel_token, "sentinel_token", tokenizer, FIRST, error));
    if (settings->sentinel_count == 0) {
        const size_t spelt = tokenizer ? count_sentinels(tokenizer, settings->sentinel_token) : 0;
        settings->sentinel_count = spelt > 0 ? spelt : T5_SENTINELS;
    }
    const size_t count = settings->sentinel_count;
    if (count < 2 || count - 1 > (size_t)settings->sentinel_token) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "sentinel_count is %zu, but at least 2 ids must descend from sentinel_token %d "
                    "without passing 0",
                    count, settings->sentinel_token);
    }
    return TL_OK;
}

bool is_sentinel(const tl_corruption *settings, int64_t token) {
    return token <= settings->sentinel_token &&
           settings->sentinel_token - token < (int64_t)settings->sentinel_count;
}

tl_status denoiser_check(const tl_denoiser *how, tl_error *error) {
    if (!(how->rate > 0 && how->rate < 1)) {
        return FAIL(error, TL_ERR_ARGUMENT, "rate must be above 0 and below 1, not %g", how->rate);
    }
    if (how->mode != TL_UL2_S && !(how->mean_span >= 1)) {
        return FAIL(error, TL_ERR_ARGUMENT, "mean_span must be at least 1, not %g", how->mean_span);
    }
    return TL_OK;
}

// `items` on their way into `parts` that are not empty.
typedef struct division {
    size_t items;
    size_t parts;
} division;

// Each gap between items holds a cut with chance cuts left / gaps left.
static size_t next_part(division *self, tl_random *random) {
    size_t length = self->parts == 1 ? self->items : 1;
    while (self->parts > 1 && random_below(random, self->items - length) >= self->parts - 1) {
        length++;
    }
    self->items -= length;
    self->parts--;
    return length;
}

static size_t round_within(double value, size_t most) {
    return MIN(MAX((size_t)floor(value + 0.5), 1), most);
}

tl_status spans_drop(tl_corrupted *out, const tl_corruption *settings, const tl_denoiser *how,
                     const tl_token *tokens, size_t count, tl_random *random, tl_error *error) {
    const bool tail = how->mode == TL_UL2_S;
    const size_t dropped = count < 2 ? 0 : round_within((double)count * how->rate, count - 1);
    const size_t kept = count - dropped;
    const size_t spans =
        round_within(tail ? 1 : (double)dropped / how->mean_span, MIN(dropped, kept + 1));
    if (spans >= settings->sentinel_count) {
        return FAIL(error, TL_ERR_LIMIT,
                    "%zu tokens need %zu sentinels, but there are %zu; use shorter documents",
                    count, spans + 1, settings->sentinel_count);
    }
    division in_spans = {dropped, spans};
    division in_gaps = {kept + 2, spans + 1};  // with one more at each end, which may be empty
    size_t done = 0;
    for (size_t i = 0; i < spans; i++) {
        const size_t start = tail ? kept : done + next_part(&in_gaps, random) - (i == 0);
        append_tokens(out->inputs, &out->input_count, tokens, done, start);
        out->inputs[out->input_count++] = settings->sentinel_token - (tl_token)i;
        out->labels[out->label_count++] = settings->sentinel_token - (tl_token)i;
        done = start + next_part(&in_spans, random);
        append_tokens(out->labels, &out->label_count, tokens, start, done);
    }
    append_tokens(out->inputs, &out->input_count, tokens, done, count);
    out->labels[out->label_count++] = settings->sentinel_token - (tl_token)spans;
    return TL_OK;
}

static tl_status expect_sentinel(const tl_corruption *settings, const tl_corrupted *example,
                                 size_t label, tl_token sentinel, tl_error *error) {
    if (label == example->label_count || example->labels[label] != sentinel ||
        !is_sentinel(settings, sentinel)) {
        return FAIL(error, TL_ERR_FORMAT, "label %zu should be sentinel %d", label,
                    settings->sentinel_token - sentinel);
    }
    return TL_OK;
}

tl_status spans_restore(restored *out, const tl_corruption *settings, const tl_corrupted *example,
                        size_t first, tl_error *error) {
    tl_token sentinel = settings->sentinel_token;
    size_t label = 0;
    for (size_t i = first; i < example->input_count; i++) {
        const tl_token input = example->inputs[i];
        if (!is_sentinel(settings, input)) {
            out->tokens[out->count++] = input;
            continue;
        }
        if (input != sentinel || (i > first && is_sentinel(settings, example->inputs[i - 1]))) {
            return FAIL(error, TL_ERR_FORMAT,
                        "input %zu is a sentinel out of order, or right after another", i);
        }
        TRY(expect_sentinel(settings, example, label++, sentinel--, error));
        const size_t start = label;
        while (label < example->label_count && !is_sentinel(settings, example->labels[label])) {
            label++;
        }
        if (label == start) {
            return FAIL(error, TL_ERR_FORMAT, "the span at label %zu is empty", start);
        }
        append_tokens(out->tokens, &out->count, example->labels, start, label);
    }
    TRY(expect_sentinel(settings, example, label, sentinel, error));
    if (label + 1 < example->label_count) {
        return FAIL(error, TL_ERR_FORMAT, "label %zu follows the closing sentinel", label + 1);
    }
    return TL_OK;
}

static tl_denoiser only_denoiser(const tl_corruption *settings) {
    return (tl_denoiser){TL_UL2_R, settings->mean_span, settings->rate, 1};
}

static tl_status start(tl_corrupter *self, const tl_tokenizer *tokenizer, tl_error *error) {
    const tl_denoiser how = only_denoiser(&self->settings);
    TRY(denoiser_check(&how, error));
    return sentinels_settle(&self->settings, tokenizer, error);
}

static const char *forbids(const tl_corrupter *self, tl_token token) {
    return is_sentinel(&self->settings, token) ? "reserved as a sentinel" : NULL;
}

static tl_status corrupt(tl_corrupted *out, const tl_corrupter *self, const tl_token *tokens,
                         size_t count, tl_random *random, tl_error *error) {
    const tl_denoiser how = only_denoiser(&self->settings);
    return spans_drop(out, &self->settings, &how, tokens, count, random, error);
}

static tl_status restore(restored *out, const tl_corrupter *self, const tl_corrupted *example,
                         tl_error *error) {
    return spans_restore(out, &self->settings, example, 0, error);
}

const objective_functions SPAN_OBJECTIVE = {start, forbids, corrupt, restore};

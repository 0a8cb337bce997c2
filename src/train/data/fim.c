// Fill in the middle (Bavarian et al. 2022, arXiv 2207.14255), with cuts between tokens.
//
// The order PRE SUF suffix MID prefix middle is the other, PRE prefix SUF suffix MID middle, with
// its first cut at 0. So one writer and one reader serve both.
#include "base/sizes.h"
#include "train/data/corrupter.h"

// As Qwen, StarCoder, SantaCoder, Code Llama and DeepSeek spell them.
static const char *const PREFIXES[] = {
    "<|fim_prefix|>", "<fim_prefix>", "<fim-prefix>", "<PRE>", "<｜fim▁begin｜>", NULL,
};
static const char *const SUFFIXES[] = {
    "<|fim_suffix|>", "<fim_suffix>", "<fim-suffix>", "<SUF>", "<｜fim▁hole｜>", NULL,
};
static const char *const MIDDLES[] = {
    "<|fim_middle|>", "<fim_middle>", "<fim-middle>", "<MID>", "<｜fim▁end｜>", NULL,
};

static tl_status start(tl_corrupter *self, const tl_tokenizer *tokenizer, tl_error *error) {
    tl_corruption *settings = &self->settings;
    TRY(check_share(settings->rate, "rate", error));
    TRY(check_share(settings->spm_rate, "spm_rate", error));
    TRY(settle_token(&settings->prefix_token, "prefix_token", tokenizer, PREFIXES, error));
    TRY(settle_token(&settings->suffix_token, "suffix_token", tokenizer, SUFFIXES, error));
    TRY(settle_token(&settings->middle_token, "middle_token", tokenizer, MIDDLES, error));
    if (settings->prefix_token == settings->suffix_token ||
        settings->suffix_token == settings->middle_token ||
        settings->middle_token == settings->prefix_token) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "prefix_token, suffix_token and middle_token must differ");
    }
    return TL_OK;
}

static const char *forbids(const tl_corrupter *self, tl_token token) {
    const tl_corruption *settings = &self->settings;
    const bool reserved = token == settings->prefix_token || token == settings->suffix_token ||
                          token == settings->middle_token;
    return reserved ? "reserved as a sentinel" : NULL;
}

static tl_status corrupt(tl_corrupted *out, const tl_corrupter *self, const tl_token *tokens,
                         size_t count, tl_random *random, tl_error *error) {
    (void)error;
    const tl_corruption *settings = &self->settings;
    if (tl_random_next(random) >= settings->rate) {
        append_tokens(out->inputs, &out->input_count, tokens, 0, count);
        return TL_OK;
    }
    const size_t one = random_below(random, count + 1);
    const size_t other = random_below(random, count + 1);
    const size_t middle = tl_random_next(random) < settings->spm_rate ? 0 : MIN(one, other);
    const size_t suffix = MAX(one, other);
    out->inputs[out->input_count++] = settings->prefix_token;
    append_tokens(out->inputs, &out->input_count, tokens, 0, middle);
    out->inputs[out->input_count++] = settings->suffix_token;
    append_tokens(out->inputs, &out->input_count, tokens, suffix, count);
    out->inputs[out->input_count++] = settings->middle_token;
    append_tokens(out->inputs, &out->input_count, tokens, middle, suffix);
    return TL_OK;
}

static size_t find_input(const tl_corrupted *example, size_t from, tl_token token) {
    while (from < example->input_count && example->inputs[from] != token) {
        from++;
    }
    return from;
}

static tl_status restore(restored *out, const tl_corrupter *self, const tl_corrupted *example,
                         tl_error *error) {
    const tl_corruption *settings = &self->settings;
    const size_t count = example->input_count;
    if (example->label_count > 0) {
        return FAIL(error, TL_ERR_FORMAT, "there are labels, but fill in the middle makes none");
    }
    if (count == 0 || example->inputs[0] != settings->prefix_token) {
        append_tokens(out->tokens, &out->count, example->inputs, 0, count);
        return settings->rate < 1 ? TL_OK
                                  : FAIL(error, TL_ERR_FORMAT, "input 0 should be prefix_token");
    }
    const size_t suffix = find_input(example, 1, settings->suffix_token);
    const size_t middle = find_input(example, suffix, settings->middle_token);
    if (middle == count) {
        return FAIL(error, TL_ERR_FORMAT, "the inputs lack %s",
                    suffix == count ? "suffix_token" : "middle_token after suffix_token");
    }
    append_tokens(out->tokens, &out->count, example->inputs, 1, suffix);
    append_tokens(out->tokens, &out->count, example->inputs, middle + 1, count);
    append_tokens(out->tokens, &out->count, example->inputs, suffix + 1, middle);
    return TL_OK;
}

const objective_functions FIM_OBJECTIVE = {start, forbids, corrupt, restore};

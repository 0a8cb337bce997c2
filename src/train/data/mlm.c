// Masked language modelling (Devlin et al. 2018, arXiv 1810.04805).
#include <stdlib.h>

#include "tokenizer/pipeline.h"
#include "train/data/corrupter.h"

// Of the selected tokens. The rest are kept.
static const double MASKED_SHARE = 0.8;
static const double RANDOM_SHARE = 0.1;

static bool is_known(const tl_corrupter *self, tl_token token) {
    return token >= 0 && (size_t)token < self->settings.vocabulary_size;
}

static tl_status protect(tl_corrupter *self, tl_token token, const char *name, tl_error *error) {
    if (!is_known(self, token)) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s %d is outside the vocabulary of %zu ids", name,
                    token, self->settings.vocabulary_size);
    }
    self->is_protected[token] = true;
    return TL_OK;
}

static tl_status list_drawable(tl_corrupter *self, const tl_tokenizer *tokenizer, tl_error *error) {
    for (tl_token token = 0; is_known(self, token); token++) {
        const bool spelt = tokenizer && vocabulary_has(&tokenizer->tokens, token);
        if (spelt && (tokenizer->tokens.entries[token].flags & TOKEN_SPECIAL)) {
            self->is_protected[token] = true;
        }
        if (!self->is_protected[token] && (spelt || !tokenizer)) {
            self->drawable[self->drawable_count++] = token;
        }
    }
    if (self->drawable_count == 0) {
        return FAIL(error, TL_ERR_ARGUMENT, "every id is protected, so none can be selected");
    }
    return TL_OK;
}

static tl_status start(tl_corrupter *self, const tl_tokenizer *tokenizer, tl_error *error) {
    static const char *const MASKS[] = {"[MASK]", "<mask>", NULL};
    tl_corruption *settings = &self->settings;
    TRY(check_share(settings->rate, "rate", error));
    TRY(settle_token(&settings->mask_token, "mask_token", tokenizer, MASKS, error));
    if (settings->vocabulary_size == 0 && tokenizer) {
        // A tokenizer without a mask may be given one past its end.
        const size_t with_mask = (size_t)settings->mask_token + 1;
        const size_t size = tl_tokenizer_size(tokenizer);
        settings->vocabulary_size = size > with_mask ? size : with_mask;
    }
    const size_t size = settings->vocabulary_size;
    if (size == 0 || size > TL_CORRUPTION_MAX_VOCABULARY) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "vocabulary_size, with the mask, must be from 1 to %d, not %zu",
                    TL_CORRUPTION_MAX_VOCABULARY, size);
    }
    self->is_protected = calloc(size, sizeof *self->is_protected);
    self->drawable = calloc(size, sizeof *self->drawable);
    if (!self->is_protected || !self->drawable) {
        return FAIL_MEMORY(error);
    }
    TRY(protect(self, settings->mask_token, "mask_token", error));
    for (size_t i = 0; i < settings->protected_count; i++) {
        TRY(protect(self, settings->protected_tokens[i], "the protected token", error));
    }
    return list_drawable(self, tokenizer, error);
}

static const char *forbids(const tl_corrupter *self, tl_token token) {
    if (token == self->settings.mask_token) {
        return "reserved as the mask";
    }
    return is_known(self, token) ? NULL : "outside the vocabulary";
}

static tl_token replacement(const tl_corrupter *self, tl_token token, tl_random *random) {
    const double draw = tl_random_next(random);
    if (draw < MASKED_SHARE) {
        return self->settings.mask_token;
    }
    return draw < MASKED_SHARE + RANDOM_SHARE
               ? self->drawable[random_below(random, self->drawable_count)]
               : token;
}

static tl_status corrupt(tl_corrupted *out, const tl_corrupter *self, const tl_token *tokens,
                         size_t count, tl_random *random, tl_error *error) {
    (void)error;
    for (size_t i = 0; i < count; i++) {
        const bool selected =
            !self->is_protected[tokens[i]] && tl_random_next(random) < self->settings.rate;
        out->inputs[i] = selected ? replacement(self, tokens[i], random) : tokens[i];
        out->labels[i] = selected ? tokens[i] : TL_NO_LABEL;
    }
    out->input_count = count;
    out->label_count = count;
    return TL_OK;
}

static bool can_be_selected(const tl_corrupter *self, tl_token token) {
    return is_known(self, token) && !self->is_protected[token];
}

static tl_status restore(restored *out, const tl_corrupter *self, const tl_corrupted *example,
                         tl_error *error) {
    if (example->input_count != example->label_count) {
        return FAIL(error, TL_ERR_FORMAT, "there are %zu inputs but %zu labels",
                    example->input_count, example->label_count);
    }
    for (size_t i = 0; i < example->input_count; i++) {
        const tl_token input = example->inputs[i];
        const tl_token label = example->labels[i];
        const bool replaces = input == self->settings.mask_token || can_be_selected(self, input);
        if (label != TL_NO_LABEL && !(replaces && can_be_selected(self, label))) {
            return FAIL(error, TL_ERR_FORMAT,
                        "input %zu is %d with the label %d; one is protected or unknown", i, input,
                        label);
        }
        out->tokens[out->count++] = label == TL_NO_LABEL ? input : label;
    }
    return TL_OK;
}

const objective_functions MLM_OBJECTIVE = {start, forbids, corrupt, restore};

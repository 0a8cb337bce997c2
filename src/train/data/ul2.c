// UL2's mixture of denoisers (Tay et al. 2022, arXiv 2205.05131).
#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "train/data/spans.h"

enum { MODE_COUNT = 3 };

static const tl_denoiser PAPER_DENOISERS[] = {
    {TL_UL2_R, 3, 0.15, 1},  {TL_UL2_R, 8, 0.15, 1}, {TL_UL2_X, 3, 0.5, 1},  {TL_UL2_X, 8, 0.5, 1},
    {TL_UL2_X, 64, 0.15, 1}, {TL_UL2_X, 64, 0.5, 1}, {TL_UL2_S, 0, 0.25, 1},
};

static bool is_mode(const tl_corruption *settings, tl_token token) {
    return token >= settings->mode_token && token - settings->mode_token < MODE_COUNT;
}

static tl_status settle_modes(tl_corruption *settings, const tl_tokenizer *tokenizer,
                              tl_error *error) {
    static const char *const FIRST[] = {"[R]", "[NLU]", NULL};
    static const char *const OTHERS[][2] = {{"[S]", "[S2S]"}, {"[X]", "[NLG]"}};
    const bool given = settings->mode_token >= 0;
    TRY(settle_token(&settings->mode_token, "mode_token", tokenizer, FIRST, error));
    const int64_t first = settings->mode_token;
    for (int64_t i = 0; !given && i < MODE_COUNT - 1; i++) {
        if (!token_is_spelt(tokenizer, first + 1 + i, OTHERS[i][0]) &&
            !token_is_spelt(tokenizer, first + 1 + i, OTHERS[i][1])) {
            return FAIL(error, TL_ERR_ARGUMENT,
                        "mode_token is needed, since the tokens of S and X do not follow R's; "
                        "set it, or pass --mode-token");
        }
    }
    for (int64_t token = first; token < first + MODE_COUNT; token++) {
        if (token > INT32_MAX || is_sentinel(settings, token)) {
            return FAIL(error, TL_ERR_ARGUMENT,
                        "mode_token %d and the next two must be ids that are not sentinels",
                        settings->mode_token);
        }
    }
    return TL_OK;
}

static tl_status check(const tl_denoiser *how, tl_error *error) {
    if ((unsigned)how->mode >= MODE_COUNT) {
        return FAIL(error, TL_ERR_ARGUMENT, "the mode must be R, S or X");
    }
    if (!(how->weight >= 0)) {
        return FAIL(error, TL_ERR_ARGUMENT, "weight must be at least 0, not %g", how->weight);
    }
    return denoiser_check(how, error);
}

static tl_status start(tl_corrupter *self, const tl_tokenizer *tokenizer, tl_error *error) {
    tl_corruption *settings = &self->settings;
    if (settings->denoiser_count == 0) {
        settings->denoisers = PAPER_DENOISERS;
        settings->denoiser_count = COUNT_OF(PAPER_DENOISERS);
    }
    self->denoisers = calloc(settings->denoiser_count, sizeof *self->denoisers);
    if (!self->denoisers) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < settings->denoiser_count; i++) {
        self->denoisers[i] = settings->denoisers[i];
        self->total_weight += self->denoisers[i].weight;
        if (check(&self->denoisers[i], error) != TL_OK) {
            error_prefix(error, "denoiser %zu", i + 1);
            return TL_ERR_ARGUMENT;
        }
    }
    if (!isnormal(self->total_weight)) {
        return FAIL(error, TL_ERR_ARGUMENT, "the denoisers' weights need a finite sum above 0");
    }
    TRY(sentinels_settle(settings, tokenizer, error));
    return settle_modes(settings, tokenizer, error);
}

static const char *forbids(const tl_corrupter *self, tl_token token) {
    return is_mode(&self->settings, token) ? "reserved for a mode"
                                           : SPAN_OBJECTIVE.forbids(self, token);
}

static tl_status corrupt(tl_corrupted *out, const tl_corrupter *self, const tl_token *tokens,
                         size_t count, tl_random *random, tl_error *error) {
    const double draw = tl_random_next(random) * self->total_weight;
    const tl_denoiser *how = self->denoisers;
    const tl_denoiser *last = how + self->settings.denoiser_count - 1;
    double reached = how->weight;
    while (reached <= draw && how < last) {
        reached += (++how)->weight;
    }
    out->inputs[out->input_count++] = self->settings.mode_token + (tl_token)how->mode;
    return spans_drop(out, &self->settings, how, tokens, count, random, error);
}

static tl_status restore(restored *out, const tl_corrupter *self, const tl_corrupted *example,
                         tl_error *error) {
    const tl_corruption *settings = &self->settings;
    if (example->input_count == 0 || !is_mode(settings, example->inputs[0])) {
        return FAIL(error, TL_ERR_FORMAT, "input 0 should be a mode token");
    }
    out->mode = (tl_ul2_mode)(example->inputs[0] - settings->mode_token);
    for (size_t i = 1; out->mode == TL_UL2_S && i + 1 < example->input_count; i++) {
        if (is_sentinel(settings, example->inputs[i])) {
            return FAIL(error, TL_ERR_FORMAT, "input %zu is a sentinel, but S drops only the end",
                        i);
        }
    }
    return spans_restore(out, settings, example, 1, error);
}

const objective_functions UL2_OBJECTIVE = {start, forbids, corrupt, restore};

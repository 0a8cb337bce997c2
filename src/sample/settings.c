// Refuses settings that the sampler cannot follow.
#include "sample/settings.h"

#include <float.h>
#include <math.h>

#include "base/error.h"
#include "base/sizes.h"
#include "sample/watermark.h"

static tl_status check_numbers(const tl_sampling *sampling, tl_error *error) {
    const double dry_base = sampling->dry_multiplier > 0 ? sampling->dry_base : 1;
    const double xtc_threshold = sampling->xtc_probability > 0 ? sampling->xtc_threshold : 1;
    const double mu = sampling->mirostat_mu ? *sampling->mirostat_mu : 0;
    const struct {
        const char *name;
        double value, lowest, highest;
        const char *range;
    } numbers[] = {
        {"repetition_penalty", sampling->repetition_penalty, -DBL_MAX, DBL_MAX, "finite"},
        {"frequency_penalty", sampling->frequency_penalty, -DBL_MAX, DBL_MAX, "finite"},
        {"presence_penalty", sampling->presence_penalty, -DBL_MAX, DBL_MAX, "finite"},
        {"dry_multiplier", sampling->dry_multiplier, 0, DBL_MAX, "0 or more"},
        {"dry_base", dry_base, 1, DBL_MAX, "1 or more with dry_multiplier"},
        {"temperature", sampling->temperature, -DBL_MAX, DBL_MAX, "finite"},
        {"top_n_sigma", sampling->top_n_sigma, -DBL_MAX, DBL_MAX, "finite"},
        {"top_p", sampling->top_p, 0, DBL_MAX, "0 or more"},
        {"min_p", sampling->min_p, 0, 1, "from 0 to 1"},
        {"typical_p", sampling->typical_p, 0, DBL_MAX, "0 or more"},
        {"epsilon_cutoff", sampling->epsilon_cutoff, 0, 1, "from 0 to 1"},
        {"eta_cutoff", sampling->eta_cutoff, 0, 1, "from 0 to 1"},
        {"xtc_probability", sampling->xtc_probability, 0, 1, "from 0 to 1"},
        {"xtc_threshold", xtc_threshold, DBL_MIN, 1, "above 0 and at most 1 with xtc_probability"},
        {"mirostat_mu", mu, -DBL_MAX, DBL_MAX, "finite"},
        {"mirostat_tau", sampling->mirostat_tau, 0, DBL_MAX, "0 or more"},
        {"mirostat_eta", sampling->mirostat_eta, 0, DBL_MAX, "0 or more"},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (!(numbers[i].value >= numbers[i].lowest && numbers[i].value <= numbers[i].highest)) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s must be %s", numbers[i].name, numbers[i].range);
        }
    }
    return TL_OK;
}

// Mirostat steers by the surprise of the whole distribution, which a filter would hide from it.
static tl_status check_mirostat(const tl_sampling *sampling, tl_error *error) {
    if (!sampling->mirostat_mu) {
        return sampling->mirostat_tau > 0 || sampling->mirostat_eta > 0
                   ? FAIL(error, TL_ERR_ARGUMENT, "mirostat_tau and mirostat_eta need mirostat_mu")
                   : TL_OK;
    }
    const struct {
        const char *name;
        bool on;
    } filters[] = {
        {"top_n_sigma", sampling->top_n_sigma > 0},
        {"top_k", sampling->top_k > 0},
        {"top_p", sampling->top_p > 0 && sampling->top_p < 1},
        {"min_p", sampling->min_p > 0},
        {"typical_p", sampling->typical_p > 0 && sampling->typical_p < 1},
        {"epsilon_cutoff", sampling->epsilon_cutoff > 0},
        {"eta_cutoff", sampling->eta_cutoff > 0},
        {"xtc_probability", sampling->xtc_probability > 0},
    };
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        if (filters[i].on) {
            return FAIL(error, TL_ERR_ARGUMENT,
                        "%s does not go with mirostat_tau and mirostat_eta: Mirostat makes its own "
                        "cut",
                        filters[i].name);
        }
    }
    return TL_OK;
}

static tl_status check_breakers(const tl_sampling *sampling, tl_error *error) {
    for (size_t i = 0; i < sampling->dry_sequence_breaker_count; i++) {
        if (!sampling->dry_sequence_breakers || !sampling->dry_sequence_breakers[i] ||
            !*sampling->dry_sequence_breakers[i]) {
            return FAIL(error, TL_ERR_ARGUMENT, "dry_sequence_breakers: %zu is NULL or empty", i);
        }
        if (!sampling->dry_tokenizer) {
            return FAIL(error, TL_ERR_ARGUMENT, "dry_sequence_breakers needs dry_tokenizer");
        }
    }
    return TL_OK;
}

static tl_status check_bias(const tl_sampling *sampling, size_t vocabulary_size, tl_error *error) {
    if (sampling->logit_bias_count > 0 && !sampling->logit_bias) {
        return FAIL(error, TL_ERR_ARGUMENT, "logit_bias is NULL, but its count is not 0");
    }
    for (size_t i = 0; i < sampling->logit_bias_count; i++) {
        const tl_logit_bias entry = sampling->logit_bias[i];
        if ((size_t)entry.token >= vocabulary_size) {
            return FAIL(error, TL_ERR_ARGUMENT, "logit_bias: token %d is outside the %zu logits",
                        entry.token, vocabulary_size);
        }
        if (isnan(entry.bias)) {
            return FAIL(error, TL_ERR_ARGUMENT, "logit_bias: token %d has NaN", entry.token);
        }
    }
    return TL_OK;
}

tl_status settings_check(const tl_sampling *sampling, size_t vocabulary_size, tl_error *error) {
    TRY(CHECK_SIZE(sampling, tl_sampling, error));
    if (sampling->end_token_count > 0 && !sampling->end_tokens) {
        return FAIL(error, TL_ERR_ARGUMENT, "end_tokens is NULL, but its count is not 0");
    }
    TRY(check_numbers(sampling, error));
    TRY(check_mirostat(sampling, error));
    TRY(check_breakers(sampling, error));
    TRY(watermark_check(sampling->watermark, vocabulary_size, error));
    return check_bias(sampling, vocabulary_size, error);
}

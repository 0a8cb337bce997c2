// Which strategy a set of options asks for, and what it cannot be combined with.
#include <string.h>

#include "base/sizes.h"
#include "decode/request.h"

static const method *const METHODS[] = {
    &BEAM_METHOD, &CONTRASTIVE_METHOD, &GUIDANCE_METHOD, &AMATEUR_METHOD, &DOLA_METHOD,
};

// Options that would do nothing without one of these. A method that is turned off by its value, as
// by `num_beams: 1`, is still asked for.
static const struct {
    const char *name;
    const char *needs[2];
} SETTINGS[] = {
    {"num_beam_groups", {"num_beams"}},
    {"diversity_penalty", {"num_beam_groups"}},
    {"length_penalty", {"num_beams"}},
    {"length_penalty_form", {"num_beams"}},
    {"dola_norm", {"dola_layers"}},
    {"amateur_weight", {"amateur_model"}},
    {"plausibility", {"amateur_model", "dola_layers"}},
    {"rules", {"num_beams", "dola_layers"}},
};

static bool has(const tl_engine *engine, const tl_options *options, const char *name) {
    if (name && engine && strcmp(name, "amateur_model") == 0) {
        return engine->amateur.engine != NULL;
    }
    return name && option_given(options, name);
}

static bool is_on(const method *it, const tl_engine *engine, const tl_options *options) {
    if (it == &BEAM_METHOD) {
        return option_integer(options, "num_beams", 1) > 1;
    }
    if (it == &CONTRASTIVE_METHOD) {
        return option_number(options, "penalty_alpha", 0) > 0;
    }
    if (it == &GUIDANCE_METHOD) {
        const bool negative = has(engine, options, "negative_prompt");
        return option_number(options, "guidance_scale", negative ? 0 : 1) != 1;
    }
    const bool off = it == &AMATEUR_METHOD && option_number(options, "amateur_weight", 1) == 0;
    return has(engine, options, it->option) && !off;
}

static tl_status check_settings(const tl_engine *engine, const tl_options *options,
                                tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(SETTINGS); i++) {
        const char *const *needs = SETTINGS[i].needs;
        if (option_given(options, SETTINGS[i].name) && !has(engine, options, needs[0]) &&
            !has(engine, options, needs[1])) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s needs %s%s%s", SETTINGS[i].name, needs[0],
                        needs[1] ? " or " : "", needs[1] ? needs[1] : "");
        }
    }
    return TL_OK;
}

// The first option given that only a draw, or only plain decoding, can honour.
static const char *first_misfit(const method *it, const tl_options *options) {
    for (size_t i = 0; tl_option_at(i); i++) {
        const char *name = tl_option_at(i)->name;
        const bool harmless =
            strcmp(name, "seed") == 0 ||
            (strcmp(name, "temperature") == 0 && option_number(options, name, 0) == 0) ||
            (strcmp(name, "top_k") == 0 && it == &CONTRASTIVE_METHOD);
        const bool draws = strcmp(tl_option_at(i)->group, "Sampling") == 0 && !harmless;
        if (it->searches && draws && option_given(options, name)) {
            return name;
        }
    }
    if (it->searches && option_is(options, "watermark_place", "after_filters")) {
        return "watermark_place after_filters";
    }
    if (option_given(options, "draft") && !option_is(options, "draft", "none") &&
        !option_is(options, "draft", "auto")) {
        return "draft";
    }
    if (option_given(options, "accept") && !option_is(options, "accept", "exact")) {
        return "accept";
    }
    if (option_given(options, "medusa_heads")) {
        return "medusa_heads";
    }
    return option_given(options, "draft_model") ? "draft_model" : NULL;
}

tl_status strategy_choose(const method **out, const tl_engine *engine, const tl_options *options,
                          tl_error *error) {
    *out = NULL;
    TRY(check_settings(engine, options, error));
    const char *misfit = NULL;
    for (size_t i = 0; i < COUNT_OF(METHODS) && !misfit; i++) {
        if (is_on(METHODS[i], engine, options)) {
            misfit = *out ? METHODS[i]->option : first_misfit(METHODS[i], options);
            *out = *out ? *out : METHODS[i];
        }
    }
    if (misfit) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s does not go with %s", misfit, (*out)->option);
    }
    if (option_given(options, "num_beams") && *out != &BEAM_METHOD) {
        TRY(BEAM_METHOD.check(options, error));
    }
    return *out && (*out)->check ? (*out)->check(options, error) : TL_OK;
}

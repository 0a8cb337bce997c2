// Which strategy a set of options asks for, and what it cannot be combined with.
#include <string.h>

#include "base/sizes.h"
#include "decode/request.h"

static const method *const METHODS[] = {
    &BEAM_METHOD, &CONTRASTIVE_METHOD, &GUIDANCE_METHOD, &AMATEUR_METHOD, &DOLA_METHOD,
};

static bool has(const tl_engine *engine, const tl_options *options, const char *name) {
    if (engine && strcmp(name, "amateur_model") == 0) {
        return engine->amateur.engine != NULL;
    }
    return option_given(options, name) != NULL;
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

// The first option given that only a draw, or only plain decoding, can honour.
static const char *first_misfit(const method *it, const tl_options *options) {
    for (size_t i = 0; tl_option_at(i); i++) {
        const char *name = tl_option_at(i)->name;
        const bool harmless =
            strcmp(name, "seed") == 0 ||
            (strcmp(name, "temperature") == 0 && option_number(options, name, 0) == 0) ||
            (strcmp(name, "top_k") == 0 && it == &CONTRASTIVE_METHOD);
        const bool draws = (tl_option_at(i)->scope & TL_SCOPE_DRAW) && !harmless;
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
    return option_given(options, "draft_tokens") ? "draft_tokens" : NULL;
}

tl_status strategy_choose(const method **out, const tl_engine *engine, const tl_options *options,
                          tl_error *error) {
    *out = NULL;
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

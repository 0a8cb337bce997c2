// Refuses options that cannot work together, before any model is at hand.
#include "decode/option_checks.h"

#include <string.h>

#include "base/exact_json.h"
#include "base/sizes.h"
#include "decode/chooser.h"
#include "decode/guide_options.h"
#include "decode/option_names.h"
#include "decode/policy/policy.h"
#include "decode/search/strategy.h"

// Options that would do nothing without one of these. One that is turned off by its value, as by
// `num_beams: 1`, is still given.
static const struct {
    const char *name;
    const char *needs[2];
} NEEDS[] = {
    {"xtc_threshold", {"xtc_probability"}},
    {"dry_base", {"dry_multiplier"}},
    {"dry_allowed_length", {"dry_multiplier"}},
    {"dry_penalty_last_n", {"dry_multiplier"}},
    {"dry_sequence_breakers", {"dry_multiplier"}},
    {"self_extend_window", {"self_extend_group"}},
    {"num_beam_groups", {"num_beams"}},
    {"diversity_penalty", {"num_beam_groups"}},
    {"length_penalty", {"num_beams"}},
    {"length_penalty_form", {"num_beams"}},
    {"dola_norm", {"dola_layers"}},
    {"amateur_weight", {"amateur_model"}},
    {"plausibility", {"amateur_model", "dola_layers"}},
    {"rules", {"num_beams", "dola_layers"}},
};

static bool is_in_scope(const char *name, unsigned scope) {
    const tl_option_info *option = NULL;
    return option_find(&option, name, NULL) == TL_OK && (option->scope & scope);
}

static bool has(const tl_options *options, const tl_options *engine, const char *name) {
    return name &&
           option_given(engine && is_in_scope(name, TL_SCOPE_ENGINE) ? engine : options, name);
}

tl_status options_check_needs(const tl_options *options, unsigned scope, const tl_options *engine,
                              tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(NEEDS); i++) {
        const char *name = NEEDS[i].name;
        const char *const *needs = NEEDS[i].needs;
        if (option_given(options, name) && is_in_scope(name, scope) &&
            !has(options, engine, needs[0]) && !has(options, engine, needs[1])) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s needs %s%s%s", name, needs[0],
                        needs[1] ? " or " : "", needs[1] ? needs[1] : "");
        }
    }
    return TL_OK;
}

tl_status tl_options_check(const tl_options *options, tl_error *error) {
    TRY(guide_options_check(options, error));
    TRY(options_check_needs(options, TL_SCOPE_ENGINE | TL_SCOPE_REQUEST, NULL, error));
    TRY(chooser_check(options, error));
    TRY(policy_check(options, error));
    const method *unwanted = NULL;
    TRY(strategy_choose(&unwanted, NULL, options, error));
    const char *schema = option_text(options, "schema", NULL);
    if (schema) {
        exact_json parsed;
        TRY(exact_json_parse(&parsed, schema, strlen(schema), option_source(options, "schema"),
                             error));
        exact_json_free(&parsed);
    }
    return TL_OK;
}

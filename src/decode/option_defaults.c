// A request's guide replaces a guide of any kind, its search the sampling options, its search or
// contrast the drafts, and its cache policy another with all its settings.
#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/sizes.h"
#include "decode/guide_options.h"
#include "decode/option_names.h"

static const char *const DRAFT_SETTINGS[] = {"draft", "draft_tokens", "medusa_top_k", "accept"};

// The number that `json` starts with.
static double number_at(const char *json, double otherwise) {
    json += strspn(json, " \t\r\n");
    char *digits = strndup(json, strspn(json, "0123456789+-.eE"));
    double value = 0;
    const bool parsed = digits && number_parse(digits, &value);
    free(digits);
    return parsed ? value : otherwise;
}

static bool searches(const char *name, const char *json) {
    return (strcmp(name, "num_beams") == 0 && number_at(json, 1) > 1) ||
           (strcmp(name, "penalty_alpha") == 0 && number_at(json, 0) > 0);
}

static bool contrasts(const char *name, const char *json) {
    return strcmp(name, "negative_prompt") == 0 || strcmp(name, "dola_layers") == 0 ||
           (strcmp(name, "guidance_scale") == 0 && number_at(json, 1) != 1) ||
           (strcmp(name, "amateur_weight") == 0 && number_at(json, 0) > 0);
}

bool tl_option_displaces(const char *name, const char *json, const char *default_name) {
    const tl_option_info *fallback = NULL;
    if (option_find(&fallback, default_name, NULL) != TL_OK) {
        return false;
    }
    if (fallback->scope & TL_SCOPE_DRAW) {
        return strcmp(fallback->name, "seed") != 0 && searches(name, json);
    }
    for (size_t i = 0; i < COUNT_OF(DRAFT_SETTINGS); i++) {
        if (strcmp(fallback->name, DRAFT_SETTINGS[i]) == 0) {
            return searches(name, json) || contrasts(name, json);
        }
    }
    if (strcmp(name, "kv_policy") == 0) {
        return fallback->scope == (TL_SCOPE_REQUEST | TL_SCOPE_CACHE);
    }
    const bool is_off = strcmp(name, "json_object") == 0 && *json == 'f';
    return !is_off && guide_displaces(name, fallback->name);
}

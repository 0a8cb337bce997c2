// A request's guide replaces a guide of any kind, its search replaces the sampling options, and its
// cache policy another with all its settings.
#include <stdlib.h>
#include <string.h>

#include "decode/option_names.h"

static const char *const JSON_GUIDES[] = {"schema", "json_object", NULL};
static const char *const OTHER_GUIDES[] = {"regex", "grammar", "choice", "allowed_tokens", NULL};
static const char *const JSON_SETTINGS[] = {"whitespace", "property_order", "unenforced", NULL};

static bool is_among(const char *name, const char *const *names) {
    while (*names && strcmp(*names, name) != 0) {
        names++;
    }
    return *names != NULL;
}

static bool searches(const char *name, const char *json) {
    return (strcmp(name, "num_beams") == 0 && strtod(json, NULL) > 1) ||
           (strcmp(name, "penalty_alpha") == 0 && strtod(json, NULL) > 0);
}

bool tl_option_displaces(const char *name, const char *json, const char *default_name) {
    const tl_option_info *fallback = NULL;
    if (option_find(&fallback, default_name, NULL) != TL_OK) {
        return false;
    }
    if (fallback->scope & TL_SCOPE_DRAW) {
        return strcmp(fallback->name, "seed") != 0 && searches(name, json);
    }
    if (strcmp(name, "kv_policy") == 0) {
        return fallback->scope == (TL_SCOPE_REQUEST | TL_SCOPE_CACHE);
    }
    const bool is_guide =
        is_among(fallback->name, JSON_GUIDES) || is_among(fallback->name, OTHER_GUIDES);
    if (is_among(name, JSON_GUIDES)) {
        return is_guide && (strcmp(name, "schema") == 0 || *json != 'f');
    }
    return is_among(name, OTHER_GUIDES) && (is_guide || is_among(fallback->name, JSON_SETTINGS));
}

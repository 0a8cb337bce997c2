// The keywords that combine subschemas on one value.
#include <limits.h>

#include "guide/validate/visit.h"

static bool try_schema(const value_visit *at, const keyword_rule *rule, const json_t *schema) {
    at->run->trials++;
    const bool valid = visit_in_place(at, rule->keyword->name, schema);
    at->run->trials--;
    return valid;
}

bool judge_all_of(const value_visit *at, const keyword_rule *rule) {
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(rule->value); i++) {
        valid = visit_in_place(at, rule->keyword->name, json_array_get(rule->value, i));
    }
    return valid;
}

// When no branch passes, and one got further than all others, its fault is the one reported.
static bool check_branches(const value_visit *at, const keyword_rule *rule, bool only_one) {
    validation *run = at->run;
    const char *keyword = rule->keyword->name;
    const size_t count = json_array_size(rule->value);
    size_t passed = count;
    const json_t *nearest = NULL;
    int furthest = INT_MIN;
    for (size_t i = 0; i < count && (passed == count || only_one || at->evaluated); i++) {
        const json_t *branch = json_array_get(rule->value, i);
        if (try_schema(at, rule, branch)) {
            if (only_one && passed < count) {
                return visit_refuse(at, keyword, "matches both schema %zu and schema %zu", passed,
                                    i);
            }
            passed = i;
        } else if (run->progress >= furthest) {
            nearest = run->progress > furthest ? branch : NULL;
            furthest = run->progress;
        }
    }
    if (passed < count) {
        return true;
    }
    const int here = at->place->depth * PROGRESS_PER_LEVEL;
    if (nearest && run->trials == 0 && (furthest > here || count == 1)) {
        return visit_in_place(at, keyword, nearest);
    }
    visit_refuse(at, keyword, "matches none of the %zu schemas", count);
    run->progress = furthest;
    return false;
}

bool judge_any_of(const value_visit *at, const keyword_rule *rule) {
    return check_branches(at, rule, false);
}

bool judge_one_of(const value_visit *at, const keyword_rule *rule) {
    return check_branches(at, rule, true);
}

bool judge_not(const value_visit *at, const keyword_rule *rule) {
    value_visit unmarked = *at;
    unmarked.evaluated = NULL;
    return !try_schema(&unmarked, rule, rule->value) ||
           visit_refuse(at, "not", "matches the schema that it must not");
}

bool judge_if(const value_visit *at, const keyword_rule *rule) {
    const char *keyword = try_schema(at, rule, rule->value) ? "then" : "else";
    const json_t *schema = subschema_value(at->node, keyword);
    return !schema || visit_in_place(at, keyword, schema);
}

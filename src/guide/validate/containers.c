// The keywords about the items of arrays and the members of objects.
#include "guide/validate/canonical.h"
#include "guide/validate/visit.h"

static bool check_item(const value_visit *at, const keyword_rule *rule, const json_t *schema,
                       size_t index) {
    return visit_part(at, rule->keyword->name, schema, json_array_get(at->value, index),
                      place_in(at->place, NULL, index), index);
}

static bool check_member(const value_visit *at, const keyword_rule *rule, const json_t *schema,
                         const json_member *member) {
    return visit_part(at, rule->keyword->name, schema, member->value,
                      place_in(at->place, member->key, member->size), member->position);
}

bool judge_first_items(const value_visit *at, const keyword_rule *rule) {
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(rule->value); i++) {
        valid = i >= json_array_size(at->value) ||
                check_item(at, rule, json_array_get(rule->value, i), i);
    }
    return valid;
}

bool judge_other_items(const value_visit *at, const keyword_rule *rule) {
    const size_t first = json_array_size(subschema_value(at->node, rule->keyword->partner));
    bool valid = true;
    for (size_t i = first; valid && i < json_array_size(at->value); i++) {
        valid = check_item(at, rule, rule->value, i);
    }
    return valid;
}

bool judge_additional_items(const value_visit *at, const keyword_rule *rule) {
    const json_t *items = subschema_value(at->node, rule->keyword->partner);
    return !json_is_array(items) || judge_other_items(at, rule);
}

bool judge_contains(const value_visit *at, const keyword_rule *rule) {
    const json_t *minimum = subschema_value(at->node, "minContains");
    const size_t least = schema_count_value(minimum, 1);
    const size_t most = schema_count_value(subschema_value(at->node, "maxContains"), SIZE_MAX);
    value_visit counting = *at;
    if (!(at->node->draft & SINCE_2020)) {
        counting.evaluated = NULL;
    }
    size_t found = 0;
    at->run->trials++;
    for (size_t i = 0; i < json_array_size(at->value); i++) {
        found += check_item(&counting, rule, rule->value, i);
    }
    at->run->trials--;
    if (found < least) {
        return visit_refuse(at, minimum ? "minContains" : "contains",
                            "%zu items match, fewer than %zu", found, least);
    }
    return found <= most ||
           visit_refuse(at, "maxContains", "%zu items match, more than %zu", found, most);
}

bool judge_unique(const value_visit *at, const keyword_rule *rule) {
    const size_t count = json_array_size(at->value);
    if (json_is_false(rule->value) || count < 2) {
        return true;
    }
    buffer *key = &at->run->key;
    interner seen = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < count; i++) {
        const uint32_t first = canonical_key(key, NULL, json_array_get(at->value, i))
                                   ? interner_add(&seen, key->data, key->size)
                                   : MAP_NONE;
        if (first == MAP_NONE) {
            valid = visit_out_of_memory(at);
        } else if (first < i) {
            valid = visit_refuse(at, "uniqueItems", "items %u and %zu are equal", first, i);
        }
    }
    interner_free(&seen);
    return valid;
}

bool judge_properties(const value_visit *at, const keyword_rule *rule) {
    for (json_member member = member_first(at->value); member.value; member_next(&member)) {
        const json_t *schema = json_object_getn(rule->value, member.key, member.size);
        if (schema && !check_member(at, rule, schema, &member)) {
            return false;
        }
    }
    return true;
}

// The first of `names` that the object lacks, or NULL.
static const char *first_missing(const json_t *object, const json_t *names) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        const json_t *name = json_array_get(names, i);
        if (!json_object_getn(object, json_string_value(name), json_string_length(name))) {
            return json_string_value(name);
        }
    }
    return NULL;
}

bool judge_required(const value_visit *at, const keyword_rule *rule) {
    const char *missing = first_missing(at->value, rule->value);
    return !missing || visit_refuse(at, "required", "\"%.200s\" is missing", missing);
}

static bool key_matches(const value_visit *at, const json_member *pattern,
                        const json_member *member) {
    const pcre2_code *code =
        pointer_table_get(&at->run->validator->patterns, pattern->key, pattern->size);
    return visit_search(at, code, member->key, member->size);
}

bool judge_pattern_properties(const value_visit *at, const keyword_rule *rule) {
    for (json_member member = member_first(at->value); member.value; member_next(&member)) {
        for (json_member entry = member_first(rule->value); entry.value; member_next(&entry)) {
            if (key_matches(at, &entry, &member) && !check_member(at, rule, entry.value, &member)) {
                return false;
            }
        }
    }
    return true;
}

bool judge_additional_properties(const value_visit *at, const keyword_rule *rule) {
    const json_t *properties = subschema_value(at->node, "properties");
    json_t *patterns = subschema_value(at->node, "patternProperties");
    for (json_member member = member_first(at->value); member.value; member_next(&member)) {
        bool known = json_object_getn(properties, member.key, member.size) != NULL;
        for (json_member entry = member_first(patterns); !known && entry.value;
             member_next(&entry)) {
            known = key_matches(at, &entry, &member);
        }
        if (!known && !check_member(at, rule, rule->value, &member)) {
            return false;
        }
    }
    return true;
}

bool judge_property_names(const value_visit *at, const keyword_rule *rule) {
    validation *run = at->run;
    value_visit unmarked = *at;
    unmarked.evaluated = NULL;
    for (json_member member = member_first(at->value); member.value; member_next(&member)) {
        json_member name = member;
        name.value = json_stringn_nocheck(member.key, member.size);
        if (!name.value) {
            return visit_out_of_memory(at);
        }
        run->name_serial = ++run->name_count;
        run->trials++;
        const bool valid = check_member(&unmarked, rule, rule->value, &name);
        run->trials--;
        run->name_serial = 0;
        json_decref(name.value);
        if (!valid) {
            return visit_refuse(at, "propertyNames", "the name \"%.200s\" is not allowed",
                                member.key);
        }
    }
    return true;
}

bool judge_dependencies(const value_visit *at, const keyword_rule *rule) {
    const char *keyword = rule->keyword->name;
    for (json_member member = member_first(at->value); member.value; member_next(&member)) {
        const json_t *needs = json_object_getn(rule->value, member.key, member.size);
        const char *missing = first_missing(at->value, needs);
        if (missing) {
            return visit_refuse(at, keyword, "\"%.200s\" is missing, which \"%.200s\" needs",
                                missing, member.key);
        }
        if (needs && !json_is_array(needs) && !visit_in_place(at, keyword, needs)) {
            return false;
        }
    }
    return true;
}

bool judge_unevaluated(const value_visit *at, const keyword_rule *rule) {
    bool valid = true;
    for (size_t i = 0; valid && i < json_array_size(at->value); i++) {
        valid = at->evaluated[i] || check_item(at, rule, rule->value, i);
    }
    for (json_member member = member_first(at->value); valid && member.value;
         member_next(&member)) {
        valid = at->evaluated[member.position] || check_member(at, rule, rule->value, &member);
    }
    return valid;
}

// The second pass over a schema: prepares the rules of each subschema that can be reached.
#include <string.h>

#include "guide/validate/canonical.h"
#include "guide/validate/names.h"
#include "guide/validate/visit.h"

void subschema_reach(tl_validator *self, subschema *node) {
    if (!node->reached) {
        node->reached = true;
        node->next_waiting = self->waiting;
        self->waiting = node;
    }
}

static tl_status reach_child(void *context, json_t *json, const json_place *place) {
    (void)place;
    subschema_reach(context, subschema_of(context, json));
    return TL_OK;
}

static tl_status keep(pointer_table *table, const char *key, size_t size, pcre2_code *code,
                      tl_error *error) {
    if (!pointer_table_set(table, key, size, code)) {
        pcre2_code_free(code);
        return FAIL_MEMORY(error);
    }
    return TL_OK;
}

static tl_status link_pattern(tl_validator *self, const char *text, size_t size,
                              const json_place *place, tl_error *error) {
    if (pointer_table_get(&self->patterns, text, size)) {
        return TL_OK;
    }
    pcre2_code *code = NULL;
    const tl_status status = string_matcher_compile_ecma(&code, text, size, error);
    if (status != TL_OK) {
        error_prefix(error, "the pattern \"%.200s\"", text);
        json_place_prefix(error, place);
        return status;
    }
    return keep(&self->patterns, text, size, code, error);
}

static tl_status link_format(tl_validator *self, keyword_rule *rule, tl_error *error) {
    const char *name = json_string_value(rule->value);
    const size_t size = json_string_length(rule->value);
    rule->format = string_format_named(name, size);
    rule->code = pointer_table_get(&self->formats, name, size);
    if (rule->code || !rule->format || !rule->format->syntax) {
        return TL_OK;
    }
    pcre2_code *code = NULL;
    TRY(string_matcher_compile(&code, rule->format->syntax, error));
    rule->code = code;
    return keep(&self->formats, name, size, code, error);
}

static tl_status link_choices(tl_validator *self, const json_t *list, tl_error *error) {
    buffer key = {0};
    bool done = true;
    for (size_t i = 0; done && i < json_array_size(list); i++) {
        done = canonical_key(&key, list, json_array_get(list, i)) &&
               interner_add(&self->choices, key.data, key.size) != MAP_NONE;
    }
    buffer_free(&key);
    return done ? TL_OK : FAIL_MEMORY(error);
}

static tl_status link_rule(tl_validator *self, const subschema *node, keyword_rule *rule,
                           tl_error *error) {
    const char *name = rule->keyword->name;
    const json_place place = place_in(&node->place, name, strlen(name));
    const char *text = json_string_value(rule->value);
    const size_t size = json_string_length(rule->value);
    switch (rule->keyword->form) {
        case FORM_DEFINITIONS:
            return TL_OK;
        case FORM_CHOICES:
            return link_choices(self, rule->value, error);
        case FORM_FORMAT:
            return link_format(self, rule, error);
        case FORM_PATTERN:
            TRY(link_pattern(self, text, size, &place, error));
            rule->code = pointer_table_get(&self->patterns, text, size);
            return TL_OK;
        case FORM_REFERENCE:
            TRY(names_resolve(self, node, rule, &place, error));
            return reach_child(self, rule->target->json, &place);
        case FORM_SCHEMAS_BY_PATTERN:
            for (json_member member = member_first(rule->value); member.value;
                 member_next(&member)) {
                TRY(link_pattern(self, member.key, member.size, &place, error));
            }
            break;
        default:
            break;
    }
    return rule_each_subschema(rule, &place, reach_child, self);
}

tl_status validator_link(tl_validator *self, tl_error *error) {
    subschema_reach(self, self->root);
    while (self->waiting) {
        subschema *node = self->waiting;
        self->waiting = node->next_waiting;
        for (size_t i = 0; i < node->rule_count; i++) {
            TRY(link_rule(self, node, &node->rules[i], error));
        }
    }
    return TL_OK;
}

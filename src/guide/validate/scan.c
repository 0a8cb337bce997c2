// The first pass over a schema: checks its form, and makes a node for each subschema.
#include <string.h>

#include "base/sizes.h"
#include "guide/validate/names.h"
#include "guide/validate/visit.h"

typedef struct scanner {
    tl_validator *validator;
    const subschema *parent;
    tl_error *error;
} scanner;

subschema *subschema_of(const tl_validator *self, const json_t *json) {
    const uintptr_t address = (uintptr_t)json;
    return pointer_table_get(&self->subschemas, &address, sizeof address);
}

json_t *subschema_value(const subschema *self, const char *keyword) {
    for (size_t i = 0; i < self->rule_count; i++) {
        if (strcmp(self->rules[i].keyword->name, keyword) == 0) {
            return self->rules[i].value;
        }
    }
    return NULL;
}

tl_status rule_each_subschema(const keyword_rule *rule, const json_place *place,
                              subschema_visitor *visit, void *context) {
    json_t *value = rule->value;
    const value_form form = rule->keyword->form;
    if (form <= FORM_SCHEMA) {
        return form == FORM_SCHEMA ? visit(context, value, place) : TL_OK;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        const json_place inner = place_in(place, NULL, i);
        TRY(visit(context, json_array_get(value, i), &inner));
    }
    for (json_member member = member_first(value); member.value; member_next(&member)) {
        const json_place inner = place_in(place, member.key, member.size);
        if (form != FORM_DEPENDENCIES || !json_is_array(member.value)) {
            TRY(visit(context, member.value, &inner));
        }
    }
    return TL_OK;
}

static tl_status scan_child(void *context, json_t *json, const json_place *place) {
    const scanner *self = context;
    return validator_scan(self->validator, json, self->parent, place, self->error);
}

static tl_status read_rules(subschema *node, tl_error *error) {
    const bool reference_only = !(node->draft & SINCE_2019) && json_object_get(node->json, "$ref");
    for (const keyword_row *row = KEYWORD_ROWS; row->name; row++) {
        json_t *value = row->drafts & node->draft ? json_object_get(node->json, row->name) : NULL;
        if (!value || subschema_value(node, row->name) ||
            (reference_only && row->form != FORM_REFERENCE && row->form != FORM_DEFINITIONS)) {
            continue;
        }
        const char *wanted = form_mismatch(row->form, value);
        const keyword_row *other = row + 1;
        if (!wanted) {
            node->rules[node->rule_count++] = (keyword_rule){.keyword = row, .value = value};
            node->has_unevaluated |= row->check == judge_unevaluated;
        } else if (!(other->drafts & node->draft) || strcmp(other->name, row->name) != 0 ||
                   form_mismatch(other->form, value)) {
            const json_place place = place_in(&node->place, row->name, strlen(row->name));
            return FAIL_AT(error, TL_ERR_FORMAT, &place, "must be %s", wanted);
        }
    }
    return TL_OK;
}

tl_status validator_scan(tl_validator *self, json_t *json, const subschema *parent,
                         const json_place *place, tl_error *error) {
    const char *wanted = form_mismatch(FORM_SCHEMA, json);
    if (wanted) {
        return FAIL_AT(error, TL_ERR_FORMAT, place, "must be %s", wanted);
    }
    if (subschema_of(self, json)) {
        return TL_OK;
    }
    const uintptr_t address = (uintptr_t)json;
    subschema *node = arena_allocate(&self->memory, 1, sizeof *node);
    keyword_rule *rules = arena_allocate(&self->memory, json_object_size(json) + 1, sizeof *rules);
    if (!node || !rules || !pointer_table_set(&self->subschemas, &address, sizeof address, node)) {
        return FAIL_MEMORY(error);
    }
    *node = (subschema){.json = json,
                        .place = *place,
                        .resource = parent ? parent->resource : NULL,
                        .draft = parent ? parent->draft : DRAFT_UNSTATED,
                        .rules = rules};
    TRY(names_declare(self, node, error));
    TRY(read_rules(node, error));
    scanner children = {self, node, error};
    for (const keyword_rule *rule = rules; rule != END_OF(rules, node->rule_count); rule++) {
        if (rule->keyword->form < FORM_SCHEMA) {
            continue;
        }
        json_place *inner = arena_allocate(&self->memory, 1, sizeof *inner);
        if (!inner) {
            return FAIL_MEMORY(error);
        }
        *inner = place_in(&node->place, rule->keyword->name, strlen(rule->keyword->name));
        TRY(rule_each_subschema(rule, inner, scan_child, &children));
    }
    return TL_OK;
}

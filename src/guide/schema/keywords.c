// The keywords of each draft, and those that combine subschemas about the same value.
#include "guide/schema/keywords.h"

#include <stdio.h>
#include <string.h>

#include "base/sizes.h"

literal keyword_malformed(const keyword_use *use, const char *expected) {
    source_fail(&use->logic->source, TL_ERR_FORMAT, (origin){use->at, use->name}, "must be %s",
                expected);
    return NEVER;
}

static literal read_reference(const keyword_use *use) {
    if (!json_is_string(use->value)) {
        return keyword_malformed(use, "a string");
    }
    const node_id target = node_referred(use->logic, use->node, use->name);
    if (target != NO_NODE) {
        return node_meaning(use->logic, target);
    }
    char reason[200];
    snprintf(reason, sizeof reason, "as %.120s is another document, and none is fetched",
             json_string_value(use->value));
    return formula_unenforced(use->logic, TYPE_COUNT, reason);
}

static literal combine(const keyword_use *use, literal (*join)(logic *, size_t)) {
    if (json_array_size(use->value) == 0) {
        return keyword_malformed(use, "a list of one or more schemas");
    }
    logic *self = use->logic;
    const place *list = place_member(&self->source, use->at, use->name);
    const size_t start = self->stack_size;
    for (size_t i = 0; i < json_array_size(use->value); i++) {
        const node_id member = node_reached(self, use->node, place_item(&self->source, list, i));
        logic_push(self, node_meaning(self, member));
    }
    return join(self, start);
}

static literal read_all_of(const keyword_use *use) {
    return combine(use, formula_all);
}

static literal read_any_of(const keyword_use *use) {
    return combine(use, formula_any);
}

static literal read_one_of(const keyword_use *use) {
    return combine(use, formula_one);
}

static literal meaning_under(const keyword_use *use, const char *keyword) {
    return node_meaning(use->logic, node_under(use->logic, use->node, keyword));
}

static literal read_not(const keyword_use *use) {
    return negated(meaning_under(use, "not"));
}

static literal read_if(const keyword_use *use) {
    const literal condition = meaning_under(use, "if");
    const literal then = meaning_under(use, "then");
    return formula_if(use->logic, condition, then, meaning_under(use, "else"));
}

typedef struct keyword_rule {
    const char *name;
    keyword_reader *read;  // NULL for an annotation, or one that another's reader looks up
    schema_draft first;
    schema_draft last;
    value_type type;
    bool variant;
    bool conditional;  // read after the others, so that it does not set the order of properties
} keyword_rule;

#define SINCE(draft) .first = (draft), .last = DRAFT_2020
#define EVERY_DRAFT SINCE(DRAFT_4)

// In the order of strcmp.
static const keyword_rule RULES[] = {
    {"$anchor", NULL, SINCE(DRAFT_2019)},
    {"$comment", NULL, EVERY_DRAFT},
    {"$defs", NULL, EVERY_DRAFT},
    {"$dynamicAnchor", NULL, SINCE(DRAFT_2020)},
    {"$dynamicRef", read_reference, SINCE(DRAFT_2020)},
    {"$id", NULL, SINCE(DRAFT_6)},
    {"$recursiveAnchor", NULL, .first = DRAFT_2019, .last = DRAFT_2019},
    {"$recursiveRef", read_reference, .first = DRAFT_2019, .last = DRAFT_2019},
    {"$ref", read_reference, EVERY_DRAFT},
    {"$schema", NULL, EVERY_DRAFT},
    {"$vocabulary", NULL, SINCE(DRAFT_2019)},
    {"additionalItems", read_additional_items, .first = DRAFT_4, .last = DRAFT_2019},
    {"additionalProperties", read_additional_properties, EVERY_DRAFT},
    {"allOf", read_all_of, EVERY_DRAFT},
    {"anyOf", read_any_of, EVERY_DRAFT},
    {"const", read_equal, SINCE(DRAFT_6), .variant = true},
    {"contains", read_contains, SINCE(DRAFT_6)},
    {"contentEncoding", NULL, EVERY_DRAFT},
    {"contentMediaType", NULL, EVERY_DRAFT},
    {"contentSchema", NULL, EVERY_DRAFT},
    {"default", NULL, EVERY_DRAFT},
    {"definitions", NULL, EVERY_DRAFT},
    {"dependencies", read_dependencies, .first = DRAFT_4, .last = DRAFT_7, .conditional = true},
    {"dependentRequired", read_dependencies, SINCE(DRAFT_2019), .conditional = true},
    {"dependentSchemas", read_dependencies, SINCE(DRAFT_2019), .conditional = true},
    {"deprecated", NULL, EVERY_DRAFT},
    {"description", NULL, EVERY_DRAFT},
    {"else", NULL, SINCE(DRAFT_7)},
    {"enum", read_equal, EVERY_DRAFT},
    {"examples", NULL, EVERY_DRAFT},
    {"exclusiveMaximum", read_exclusive_bound, EVERY_DRAFT, .variant = true},
    {"exclusiveMinimum", read_exclusive_bound, EVERY_DRAFT},
    {"format", read_format, EVERY_DRAFT},
    {"id", NULL, .first = DRAFT_4, .last = DRAFT_4},
    {"if", read_if, SINCE(DRAFT_7), .conditional = true},
    {"items", read_items, EVERY_DRAFT},
    {"maxContains", NULL, SINCE(DRAFT_2019)},
    {"maxItems", read_size, EVERY_DRAFT, .type = TYPE_ARRAY, .variant = true},
    {"maxLength", read_size, EVERY_DRAFT, .type = TYPE_STRING, .variant = true},
    {"maxProperties", read_size, EVERY_DRAFT, .type = TYPE_OBJECT, .variant = true},
    {"maximum", read_bound, EVERY_DRAFT, .variant = true},
    {"minContains", NULL, SINCE(DRAFT_2019)},
    {"minItems", read_size, EVERY_DRAFT, .type = TYPE_ARRAY},
    {"minLength", read_size, EVERY_DRAFT, .type = TYPE_STRING},
    {"minProperties", read_size, EVERY_DRAFT, .type = TYPE_OBJECT},
    {"minimum", read_bound, EVERY_DRAFT},
    {"multipleOf", read_multiple, EVERY_DRAFT},
    {"not", read_not, EVERY_DRAFT, .conditional = true},
    {"oneOf", read_one_of, EVERY_DRAFT},
    {"pattern", read_pattern, EVERY_DRAFT},
    {"patternProperties", read_pattern_properties, EVERY_DRAFT},
    {"prefixItems", read_items, SINCE(DRAFT_2020), .variant = true},
    {"properties", read_properties, EVERY_DRAFT},
    {"propertyNames", read_property_names, SINCE(DRAFT_6)},
    {"readOnly", NULL, EVERY_DRAFT},
    {"required", read_required, EVERY_DRAFT},
    {"then", NULL, SINCE(DRAFT_7)},
    {"title", NULL, EVERY_DRAFT},
    {"type", read_type, EVERY_DRAFT},
    {"unevaluatedItems", read_unevaluated, SINCE(DRAFT_2019), .type = TYPE_ARRAY,
     .conditional = true},
    {"unevaluatedProperties", read_unevaluated, SINCE(DRAFT_2019), .type = TYPE_OBJECT,
     .conditional = true},
    {"uniqueItems", read_unique, EVERY_DRAFT},
    {"writeOnly", NULL, EVERY_DRAFT},
};

static int compare_rule(const void *name, const void *rule) {
    return strcmp(name, ((const keyword_rule *)rule)->name);
}

// NULL for a keyword that has no effect there. Up to draft 7, $ref hides those beside it.
static const keyword_rule *rule_at(const place *at, const char *name) {
    const keyword_rule *rule = bsearch(name, RULES, COUNT_OF(RULES), sizeof *RULES, compare_rule);
    if (!rule || at->draft < rule->first || (at->draft > rule->last && !at->unstated)) {
        return NULL;
    }
    const bool hidden = at->draft <= DRAFT_7 && rule->read && rule->read != read_reference &&
                        json_object_get(at->json, "$ref");
    return hidden ? NULL : rule;
}

json_t *keyword_value(const place *at, const char *name) {
    json_t *value = json_object_get(at->json, name);
    return value && rule_at(at, name) ? value : NULL;
}

// Pushes the meanings of the keywords of one kind. Tells whether there are any of the other.
static bool read_keywords(logic *self, node_id id, bool conditional) {
    const place *at = self->nodes[id]->at;
    bool others = false;
    const char *name;
    json_t *value;
    json_object_foreach (at->json, name, value) {
        const keyword_rule *rule = rule_at(at, name);
        if (!rule) {
            source_ignore(&self->source, name);
        } else if (rule->conditional != conditional) {
            others = true;
        } else if (rule->read && logic_ok(self)) {
            self->current = (origin){at, rule->name};
            const keyword_use use = {self, id, at, rule->name, value, rule->type, rule->variant};
            logic_push(self, rule->read(&use));
        }
    }
    return others;
}

literal keywords_meaning(logic *self, node_id id) {
    const origin outer = self->current;
    const size_t start = self->stack_size;
    if (read_keywords(self, id, false)) {
        read_keywords(self, id, true);
    }
    self->current = outer;
    return formula_all(self, start);
}

// The keywords about an object's properties and an array's items.
#include <string.h>

#include "guide/schema/keywords.h"

static node_id node_named(const keyword_use *use, const char *name) {
    schema_source *source = &use->logic->source;
    const place *map = place_member(source, use->at, use->name);
    return node_reached(use->logic, use->node, place_member(source, map, name));
}

static literal child_of(const keyword_use *use) {
    return node_as_child(use->logic, node_under(use->logic, use->node, use->name));
}

static literal each(logic *self, literal names, literal values) {
    return values == ALWAYS || names == NEVER
               ? ALWAYS
               : formula_atom(self, EACH, TYPE_OBJECT, names, values, 0);
}

// The conjunction of what `read` makes of each entry of the keyword's object.
static literal all_entries(const keyword_use *use,
                           literal (*read)(const keyword_use *, const char *, json_t *)) {
    if (!json_is_object(use->value)) {
        return keyword_malformed(use, "an object");
    }
    const size_t start = use->logic->stack_size;
    const char *name;
    size_t size;
    json_t *value;
    json_object_keylen_foreach(use->value, name, size, value) {
        logic_push(use->logic,
                   size == strlen(name)
                       ? read(use, name, value)
                       : keyword_malformed(use, "an object without U+0000 in its names"));
    }
    return formula_all(use->logic, start);
}

static literal property_entry(const keyword_use *use, const char *name, json_t *value) {
    (void)value;
    logic *self = use->logic;
    const constant_id key = constant_of_string(self, name, strlen(name));
    const literal values = node_as_child(self, node_named(use, name));
    return formula_atom(self, MEMBER, TYPE_OBJECT, key, values, 0);
}

literal read_properties(const keyword_use *use) {
    return all_entries(use, property_entry);
}

static literal pattern_entry(const keyword_use *use, const char *pattern, json_t *value) {
    (void)value;
    logic *self = use->logic;
    const literal names = pattern_meaning(use, pattern, strlen(pattern));
    if (formula_of(self, names)->kind == UNENFORCED) {
        return formula_unenforced(self, TYPE_OBJECT, formula_of(self, names)->reason);
    }
    return each(self, names, node_as_child(self, node_named(use, pattern)));
}

literal read_pattern_properties(const keyword_use *use) {
    return all_entries(use, pattern_entry);
}

literal names_covered(const keyword_use *use) {
    logic *self = use->logic;
    const size_t start = self->stack_size;
    json_t *properties = keyword_value(use->at, "properties");
    json_t *patterns = keyword_value(use->at, "patternProperties");
    const char *name;
    json_t *value;
    json_object_foreach (properties, name, value) {
        logic_push(self, constant_of_string(self, name, strlen(name)));
    }
    logic_push(self, formula_among(self, start));
    const origin outer = self->current;
    self->current = (origin){use->at, "patternProperties"};
    json_object_foreach (patterns, name, value) {
        // If a pattern is left out, any name may be one that it matches.
        const literal names = pattern_meaning(use, name, strlen(name));
        logic_push(self, formula_of(self, names)->kind == UNENFORCED ? ALWAYS : names);
    }
    self->current = outer;
    return formula_any(self, start);
}

literal read_additional_properties(const keyword_use *use) {
    const literal values = child_of(use);
    return values == ALWAYS ? ALWAYS : each(use->logic, negated(names_covered(use)), values);
}

literal read_property_names(const keyword_use *use) {
    return each(use->logic, negated(child_of(use)), NEVER);
}

static literal has_all(const keyword_use *use, const json_t *names, const char *expected) {
    logic *self = use->logic;
    const size_t start = self->stack_size;
    bool valid = json_is_array(names);
    for (size_t i = 0; valid && i < json_array_size(names); i++) {
        valid = json_is_string(json_array_get(names, i));
        const constant_id key = constant_of_scalar(self, json_array_get(names, i));
        logic_push(self, formula_atom(self, HAS, TYPE_OBJECT, key, 0, 0));
    }
    const literal all = formula_all(self, start);
    return valid ? all : keyword_malformed(use, expected);
}

literal read_required(const keyword_use *use) {
    return has_all(use, use->value, "a list of names");
}

static literal dependency_entry(const keyword_use *use, const char *name, json_t *value) {
    logic *self = use->logic;
    const bool lists = strcmp(use->name, "dependentRequired") == 0 ||
                       (strcmp(use->name, "dependencies") == 0 && json_is_array(value));
    const literal then = lists ? has_all(use, value, "an object with lists of names")
                               : node_meaning(self, node_named(use, name));
    const constant_id key = constant_of_string(self, name, strlen(name));
    const literal has = formula_atom(self, HAS, TYPE_OBJECT, key, 0, 0);
    return formula_for(self, TYPE_OBJECT, formula_if(self, has, then, ALWAYS));
}

literal read_dependencies(const keyword_use *use) {
    return all_entries(use, dependency_entry);
}

static literal fewer_than(logic *self, size_t from, literal items, uint64_t count) {
    if (items == NEVER || count >= TERM_UNBOUNDED) {
        return ALWAYS;
    }
    const literal tallied =
        formula_atom(self, TALLY, TYPE_ARRAY, (uint32_t)from, items, (uint32_t)count);
    return formula_for(self, TYPE_ARRAY, negated(tallied));
}

static literal items_after(const keyword_use *use, const json_t *prefix) {
    return fewer_than(use->logic, json_array_size(prefix), negated(child_of(use)), 1);
}

// The variant is prefixItems.
literal read_items(const keyword_use *use) {
    if (!json_is_array(use->value)) {
        return use->variant ? keyword_malformed(use, "a list of schemas")
                            : items_after(use, keyword_value(use->at, "prefixItems"));
    }
    if (!use->variant && use->at->draft == DRAFT_2020 && !use->at->unstated) {
        return keyword_malformed(
            use,
            "one schema; for a list, use \"prefixItems\" or name an older draft in \"$schema\"");
    }
    logic *self = use->logic;
    const place *list = place_member(&self->source, use->at, use->name);
    const size_t start = self->stack_size;
    for (size_t i = 0; i < json_array_size(use->value); i++) {
        const node_id item = node_reached(self, use->node, place_item(&self->source, list, i));
        const constant_id key = constant_of_position(self, i);
        logic_push(self, formula_atom(self, MEMBER, TYPE_ARRAY, key, node_as_child(self, item), 0));
    }
    return formula_all(self, start);
}

literal read_additional_items(const keyword_use *use) {
    const json_t *prefix = keyword_value(use->at, "items");
    return json_is_array(prefix) ? items_after(use, prefix) : ALWAYS;
}

static uint64_t count_beside(const keyword_use *use, const char *name, uint64_t otherwise) {
    keyword_use beside = *use;
    beside.name = name;
    beside.value = keyword_value(use->at, name);
    return beside.value ? keyword_count(&beside) : otherwise;
}

literal read_contains(const keyword_use *use) {
    logic *self = use->logic;
    const literal items = child_of(use);
    const uint64_t least = count_beside(use, "minContains", 1);
    const uint64_t most = count_beside(use, "maxContains", TERM_UNBOUNDED);
    const literal too_few = least == 0 ? NEVER : fewer_than(self, 0, items, least);
    const literal enough = formula_for(self, TYPE_ARRAY, negated(too_few));
    return formula_and(self, enough, fewer_than(self, 0, items, most + 1));
}

literal read_unique(const keyword_use *use) {
    if (!json_is_boolean(use->value)) {
        return keyword_malformed(use, "true or false");
    }
    return json_is_true(use->value)
               ? formula_atom(use->logic, ALL_DISTINCT, TYPE_ARRAY, use->node, 0, 0)
               : ALWAYS;
}

// unevaluatedProperties and unevaluatedItems. What counts as evaluated depends on which subschemas
// hold, so each marks its names or items, on that condition. The search reads the marks once it has
// made all its choices.
#include <string.h>

#include "base/sizes.h"
#include "guide/schema/keywords.h"

static const char *const REFERENCES[] = {"$ref", "$dynamicRef", "$recursiveRef"};

static literal marks_of(const keyword_use *owner, node_id id);

static literal mark(const keyword_use *owner, literal selected, size_t leading) {
    if (selected == NEVER && leading == 0) {
        return ALWAYS;
    }
    return formula_atom(owner->logic, EVALUATED, owner->type, owner->node, selected,
                        (uint32_t)leading);
}

static literal own_marks(const keyword_use *owner, node_id id) {
    logic *self = owner->logic;
    const place *at = self->nodes[id]->at;
    const bool nested = id != owner->node && keyword_value(at, owner->name);
    if (owner->type == TYPE_OBJECT) {
        const keyword_use there = {.logic = self, .node = id, .at = at};
        const bool all = nested || keyword_value(at, "additionalProperties");
        return mark(owner, all ? ALWAYS : names_covered(&there), 0);
    }
    const json_t *items = keyword_value(at, "items");
    if (nested || (items && (!json_is_array(items) || keyword_value(at, "additionalItems")))) {
        return mark(owner, ALWAYS, 0);
    }
    const node_id contained = at->draft == DRAFT_2020 ? node_under(self, id, "contains") : NO_NODE;
    return mark(owner, contained == NO_NODE ? NEVER : node_as_child(self, contained),
                MAX(json_array_size(items), json_array_size(keyword_value(at, "prefixItems"))));
}

typedef enum members_holding { ALL_HOLD, SOME_HOLD, ONE_HOLDS } members_holding;

static literal list_marks(const keyword_use *owner, node_id id, const char *keyword,
                          members_holding holding) {
    logic *self = owner->logic;
    const place *at = self->nodes[id]->at;
    const place *list = place_member(&self->source, at, keyword);
    const size_t start = self->stack_size;
    bool marked = false;
    for (size_t i = 0; i < json_array_size(keyword_value(at, keyword)); i++) {
        const node_id member = node_reached(self, id, place_item(&self->source, list, i));
        literal marks = marks_of(owner, member);
        marked |= marks != ALWAYS;
        if (holding != ALL_HOLD) {
            const literal holds = node_meaning(self, member);
            marks = holding == ONE_HOLDS ? formula_and(self, holds, marks)
                                         : formula_if(self, holds, marks, ALWAYS);
        }
        logic_push(self, marks);
    }
    const literal joined = (holding == ONE_HOLDS ? formula_any : formula_all)(self, start);
    return marked ? joined : ALWAYS;
}

static literal condition_marks(const keyword_use *owner, node_id id) {
    logic *self = owner->logic;
    const node_id condition = node_under(self, id, "if");
    if (condition == NO_NODE) {
        return ALWAYS;
    }
    const literal tested = marks_of(owner, condition);
    const literal then = formula_and(self, tested, marks_of(owner, node_under(self, id, "then")));
    const literal otherwise = marks_of(owner, node_under(self, id, "else"));
    return formula_if(self, node_meaning(self, condition), then, otherwise);
}

static void push_dependent_marks(const keyword_use *owner, node_id id) {
    logic *self = owner->logic;
    const place *at = self->nodes[id]->at;
    json_t *schemas = owner->type == TYPE_OBJECT ? keyword_value(at, "dependentSchemas") : NULL;
    const place *map = place_member(&self->source, at, "dependentSchemas");
    const char *name;
    json_t *value;
    json_object_foreach (schemas, name, value) {
        const node_id member = node_reached(self, id, place_member(&self->source, map, name));
        const constant_id key = constant_of_string(self, name, strlen(name));
        const literal has = formula_atom(self, HAS, TYPE_OBJECT, key, 0, 0);
        logic_push(self, formula_if(self, has, marks_of(owner, member), ALWAYS));
    }
}

// Takes for granted that the node holds.
static literal marks_of(const keyword_use *owner, node_id id) {
    logic *self = owner->logic;
    if (id == NO_NODE || !logic_spend(self, 100) || self->nodes[id]->marking) {
        return ALWAYS;
    }
    if (self->depth >= MAX_SCHEMA_NESTING) {
        source_fail(&self->source, TL_ERR_LIMIT, self->current, "nests more than %d deep",
                    MAX_SCHEMA_NESTING);
        return ALWAYS;
    }
    self->nodes[id]->marking = true;
    self->depth++;
    const size_t start = self->stack_size;
    logic_push(self, own_marks(owner, id));
    for (size_t i = 0; i < COUNT_OF(REFERENCES); i++) {
        logic_push(self, marks_of(owner, node_referred(self, id, REFERENCES[i])));
    }
    logic_push(self, list_marks(owner, id, "allOf", ALL_HOLD));
    logic_push(self, list_marks(owner, id, "anyOf", SOME_HOLD));
    logic_push(self, list_marks(owner, id, "oneOf", ONE_HOLDS));
    logic_push(self, condition_marks(owner, id));
    push_dependent_marks(owner, id);
    self->depth--;
    self->nodes[id]->marking = false;
    return formula_all(self, start);
}

literal read_unevaluated(const keyword_use *use) {
    logic *self = use->logic;
    const literal rest = node_as_child(self, node_under(self, use->node, use->name));
    if (rest == ALWAYS) {
        return ALWAYS;
    }
    return formula_atom(self, UNEVALUATED, use->type, use->node, rest, marks_of(use, use->node));
}

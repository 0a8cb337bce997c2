// Subschemas as nodes that are each read once. What a dynamic reference leads to depends on the
// way to it, so a place has a node for each dynamic scope that it is reached in.
#include <string.h>

#include "guide/schema/keywords.h"

// The resources with dynamic anchors that have been entered, from the innermost.
typedef struct dynamic_scope {
    const place *resource;
    const struct dynamic_scope *outer;
} dynamic_scope;

static const dynamic_scope *enter(logic *self, const dynamic_scope *outer, const place *resource) {
    bool changes = resource->dynamic;
    for (const dynamic_scope *scope = outer; changes && scope; scope = scope->outer) {
        changes = scope->resource != resource;
    }
    if (!changes) {
        return outer;
    }
    const dynamic_scope made = {resource, outer};
    const size_t known = self->scope_keys.count;
    const uint32_t number = interner_add(&self->scope_keys, &made, sizeof made);
    if (number < known) {
        return self->scopes[number];
    }
    dynamic_scope *fresh = logic_allocate(self, 1, sizeof *fresh);
    const bool room = number != MAP_NONE && RESERVE(self->scopes, self->scope_capacity, known + 1);
    if (!source_allocated(&self->source, room) || !fresh) {
        return outer;
    }
    *fresh = made;
    self->scopes[number] = fresh;
    return fresh;
}

node_id node_reached(logic *self, node_id from, const place *at) {
    if (!at || !logic_spend(self, 20)) {
        return NO_NODE;
    }
    const dynamic_scope *outer = from == NO_NODE ? NULL : self->nodes[from]->scope;
    const dynamic_scope *scope = enter(self, outer, at->resource);
    const void *key[] = {at, scope};
    const size_t known = self->node_keys.count;
    const uint32_t number = interner_add(&self->node_keys, key, sizeof key);
    if (number < known) {
        return number;
    }
    schema_node *node = logic_allocate(self, 1, sizeof *node);
    const bool room = number != MAP_NONE && RESERVE(self->nodes, self->node_capacity, known + 1);
    if (!source_allocated(&self->source, room) || !node) {
        return NO_NODE;
    }
    *node = (schema_node){at, scope, self->current, NODE_UNREAD, .meaning = NEVER};
    self->nodes[number] = node;
    return number;
}

node_id node_under(logic *self, node_id from, const char *keyword) {
    const place *at = self->nodes[from]->at;
    const place *held =
        keyword_value(at, keyword) ? place_member(&self->source, at, keyword) : NULL;
    return node_reached(self, from, held);
}

// Where a dynamic reference to `anchor`, or a recursive one if that is NULL, lands in `resource`.
static const place *landing(logic *self, const place *resource, const char *anchor) {
    if (anchor) {
        return place_of_dynamic_anchor(&self->source, resource, anchor);
    }
    return json_is_true(json_object_get(resource->json, "$recursiveAnchor")) ? resource : NULL;
}

node_id node_referred(logic *self, node_id from, const char *keyword) {
    const schema_node *node = self->nodes[from];
    const char *reference = json_string_value(keyword_value(node->at, keyword));
    if (!reference) {
        return NO_NODE;
    }
    const place *target = place_referred(&self->source, (origin){node->at, keyword}, reference);
    const char *fragment = strchr(reference, '#');
    const char *anchor = fragment && strcmp(keyword, "$dynamicRef") == 0 ? fragment + 1 : NULL;
    if (target && (anchor || strcmp(keyword, "$recursiveRef") == 0) &&
        landing(self, target->resource, anchor) == target) {
        for (const dynamic_scope *scope = node->scope; scope; scope = scope->outer) {
            const place *outer = landing(self, scope->resource, anchor);
            target = outer ? outer : target;
        }
    }
    return node_reached(self, from, target);
}

literal node_meaning(logic *self, node_id id) {
    if (id == NO_NODE || !logic_ok(self)) {
        return ALWAYS;
    }
    schema_node *node = self->nodes[id];
    if (node->state == NODE_READING) {
        return formula_unenforced(self, TYPE_COUNT,
                                  "as it leads back to itself for the same value");
    }
    if (node->state == NODE_READ) {
        return node->meaning;
    }
    if (json_is_boolean(node->at->json)) {
        node->meaning = json_is_true(node->at->json) ? ALWAYS : NEVER;
    } else if (!json_is_object(node->at->json)) {
        source_fail(&self->source, TL_ERR_FORMAT, (origin){node->at, NULL},
                    "a schema must be an object, true or false");
    } else if (self->depth >= MAX_SCHEMA_NESTING) {
        source_fail(&self->source, TL_ERR_LIMIT, self->current, "nests more than %d deep",
                    MAX_SCHEMA_NESTING);
    } else {
        node->state = NODE_READING;
        self->depth++;
        node->meaning = keywords_meaning(self, id);
        self->depth--;
    }
    node->state = NODE_READ;
    return node->meaning;
}

literal node_as_child(logic *self, node_id id) {
    if (id == NO_NODE || !json_is_object(self->nodes[id]->at->json)) {
        return node_meaning(self, id);
    }
    return formula_atom(self, LATER, TYPE_COUNT, id, 0, 0);
}

literal schema_read(logic *self, const place *root) {
    self->current = (origin){root, NULL};
    const literal meaning = node_meaning(self, node_reached(self, NO_NODE, root));
    for (node_id id = 0; id < self->node_keys.count && logic_ok(self); id++) {
        self->current = self->nodes[id]->from;
        node_meaning(self, id);
    }
    return meaning;
}

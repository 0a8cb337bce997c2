// Variables. Closed scopes are reused, so a long loop takes no more memory than a short one.
#include "chat/jinja/interpreter.h"

typedef struct binding {
    value name;
    value content;
    struct binding *next;
} binding;

scope *scope_open(machine *m, scope *parent) {
    scope *self = m->spare_scopes ? m->spare_scopes : NEW(m, scope);
    m->spare_scopes = self->parent;
    *self = (scope){.parent = parent};
    return self;
}

void scope_close(machine *m, scope *self) {
    if (self->kept) {
        return;
    }
    while (self->bindings) {
        binding *spare = self->bindings;
        self->bindings = spare->next;
        spare->next = m->spare_bindings;
        m->spare_bindings = spare;
    }
    self->parent = m->spare_scopes;
    m->spare_scopes = self;
}

void scope_keep(scope *self) {
    for (; self && !self->kept; self = self->parent) {
        self->kept = true;
    }
}

static binding *find_binding(machine *m, const scope *self, value name) {
    binding *found = self->bindings;
    uint64_t passed = 0;
    while (found && (found->name.size != name.size || found->name.bytes[0] != name.bytes[0] ||
                     memcmp(found->name.bytes, name.bytes, name.size) != 0)) {
        found = found->next;
        passed++;
    }
    machine_spend(m, passed / 4);
    return found;
}

void scope_bind(machine *m, scope *self, value name, value content) {
    binding *found = find_binding(m, self, name);
    if (!found) {
        found = m->spare_bindings ? m->spare_bindings : NEW(m, binding);
        m->spare_bindings = found->next;
        found->name = name;
        found->next = self->bindings;
        self->bindings = found;
    }
    found->content = content;
}

value scope_find(machine *m, const scope *self, value name) {
    for (; self; self = self->parent) {
        const binding *found = find_binding(m, self, name);
        if (found) {
            return found->content;
        }
    }
    const value given = dict_get(m, m->variables, name);
    if (given.kind != IS_ABSENT) {
        return given;
    }
    const builtin *function = builtin_global(name);
    return function ? (value){.kind = IS_FUNCTION, .function = function}
                    : python_undefined(name, "is undefined");
}

void scope_assign(machine *m, scope *self, const node *target, value content) {
    machine_spend(m, 1);
    if (target->kind == NODE_NAME) {
        scope_bind(m, self, target->constant, content);
        return;
    }
    if (target->kind == NODE_ATTRIBUTE) {
        const value owner = scope_find(m, self, target->left->constant);
        if (owner.kind != IS_NAMESPACE) {
            RAISE(m, "'%.*s' is not a namespace, so its attributes cannot be set",
                  SHOWN(target->left->constant));
        }
        dict_set(m, owner.dict, target->constant, content);
        return;
    }
    const value items = access_items(m, content);
    size_t count = 0;
    for (const node *member = target->list; member; member = member->next, count++) {
        if (count < items.size) {
            scope_assign(m, self, member, list_at(items, count));
        }
    }
    if (count != items.size) {
        RAISE(m, "cannot unpack %zu values into %zu names", items.size, count);
    }
}

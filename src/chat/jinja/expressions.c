// Evaluating expressions.
#include "chat/jinja/interpreter.h"

static value build_sequence(machine *m, scope *where, const node *self) {
    size_t count = 0;
    for (const node *member = self->list; member; member = member->next) {
        count++;
    }
    value *items = machine_allocate(m, count, sizeof *items);
    value *next = items;
    for (const node *member = self->list; member; member = member->next) {
        *next++ = interpret_expression(m, where, member);
    }
    return list_over(self->kind == NODE_LIST ? IS_LIST : IS_TUPLE, items, count);
}

static value build_dict(machine *m, scope *where, const node *self) {
    const value made = dict_new(m, IS_DICT);
    for (const node *member = self->list; member; member = member->next->next) {
        const value key = interpret_expression(m, where, member);
        dict_set(m, made.dict, key, interpret_expression(m, where, member->next));
    }
    return made;
}

static value take_slice(machine *m, scope *where, const node *bounds, value subject) {
    const value start = interpret_expression(m, where, bounds);
    const value stop = interpret_expression(m, where, bounds->next);
    const value step = interpret_expression(m, where, bounds->next->next);
    return access_slice(m, subject, start, stop, step);
}

static bool chain_holds(machine *m, scope *where, const node *link, value left) {
    for (; link; link = link->next) {
        const value right = interpret_expression(m, where, link->right);
        if (!python_holds(m, link->operation, left, right)) {
            return false;
        }
        left = right;
    }
    return true;
}

// The kinds that begin by evaluating their left side.
static value continue_from(machine *m, scope *where, const node *self, value left) {
    m->line = self->line;
    switch (self->kind) {
        case NODE_ATTRIBUTE:
            return access_attribute(m, left, self->constant);
        case NODE_ITEM:
            return access_item(m, left, interpret_expression(m, where, self->right));
        case NODE_SLICE:
            return take_slice(m, where, self->list, left);
        case NODE_NOT:
            return python_boolean(!python_truth(left));
        case NODE_SIGN:
            left = python_negate(m, left);
            return self->operation == OPERATOR_ADD ? python_negate(m, left) : left;
        case NODE_CALCULATE:
            return python_calculate(m, self->operation, left,
                                    interpret_expression(m, where, self->right));
        case NODE_COMPARE:
            return python_boolean(chain_holds(m, where, self->list, left));
        case NODE_AND:
        case NODE_OR:
            return python_truth(left) == (self->kind == NODE_OR)
                       ? left
                       : interpret_expression(m, where, self->right);
        default:
            return interpret_builtin(m, where, self, left);
    }
}

static value evaluate(machine *m, scope *where, const node *self) {
    switch (self->kind) {
        case NODE_CONSTANT:
            return self->constant;
        case NODE_NAME:
            return scope_find(m, where, self->constant);
        case NODE_LIST:
        case NODE_TUPLE:
            return build_sequence(m, where, self);
        case NODE_DICT:
            return build_dict(m, where, self);
        case NODE_CALL:
            return interpret_call(m, where, self, (value){0});
        case NODE_CHOICE:
            if (python_truth(interpret_expression(m, where, self->condition))) {
                return interpret_expression(m, where, self->left);
            }
            return self->right ? interpret_expression(m, where, self->right)
                               : python_undefined(string_of("if"), "was false and has no 'else'");
        default:
            return continue_from(m, where, self, interpret_expression(m, where, self->left));
    }
}

value interpret_expression(machine *m, scope *where, const node *self) {
    machine_enter(m);
    const value result = evaluate(m, where, self);
    machine_leave(m);
    return result;
}

value interpret_filters(machine *m, scope *where, const node *self, value text) {
    if (self) {
        machine_enter(m);
        text = interpret_builtin(m, where, self, interpret_filters(m, where, self->left, text));
        machine_leave(m);
    }
    return text;
}

// Running statements.
#include "chat/jinja/interpreter.h"

static flow run_if(machine *m, scope *where, const node *self) {
    for (; !python_truth(interpret_expression(m, where, self->condition)); self = self->right) {
        if (!self->right) {
            return interpret_body(m, where, self->otherwise);
        }
    }
    return interpret_body(m, where, self->body);
}

static flow run_capture(machine *m, scope *where, const node *self) {
    scope *inner = scope_open(m, where);
    value text;
    const flow next = interpret_captured(m, inner, self->body, &text);
    if (next == FLOW_ON) {
        text = interpret_filters(m, inner, self->right, text);
        if (self->left) {
            scope_assign(m, where, self->left, text);
        } else {
            string_append(m, m->output, expect_string(m, text));
        }
    }
    scope_close(m, inner);
    return next;
}

static flow run_with(machine *m, scope *where, const node *self) {
    scope *inner = scope_open(m, where);
    for (const node *each = self->list; each; each = each->next) {
        scope_assign(m, inner, each->left, interpret_expression(m, where, each->right));
    }
    const flow next = interpret_body(m, inner, self->body);
    scope_close(m, inner);
    return next;
}

static value make_macro(scope *where, const node *self) {
    scope_keep(where);
    return (value){.kind = IS_MACRO, .macro = self, .closure = where};
}

static void print(machine *m, value content) {
    string_append(m, m->output, python_str(m, content));
}

static flow run_statement(machine *m, scope *where, const node *self) {
    m->line = self->line;
    switch (self->kind) {
        case NODE_IF:
            return run_if(m, where, self);
        case NODE_FOR:
            return loop_run(m, where, self, interpret_expression(m, where, self->right), 0);
        case NODE_CAPTURE:
            return run_capture(m, where, self);
        case NODE_WITH:
            return run_with(m, where, self);
        case NODE_BREAK:
            return FLOW_BREAK;
        case NODE_CONTINUE:
            return FLOW_CONTINUE;
        case NODE_SET:
            scope_assign(m, where, self->left, interpret_expression(m, where, self->right));
            return FLOW_ON;
        case NODE_MACRO:
            scope_bind(m, where, self->constant, make_macro(where, self));
            return FLOW_ON;
        case NODE_CALL_BLOCK:
            print(m, interpret_call(m, where, self->left, make_macro(where, self->right)));
            return FLOW_ON;
        default:
            print(m, interpret_expression(m, where, self->left));
            return FLOW_ON;
    }
}

flow interpret_body(machine *m, scope *where, const node *first) {
    flow next = FLOW_ON;
    machine_enter(m);
    for (; first && next == FLOW_ON; first = first->next) {
        machine_spend(m, 1);
        next = run_statement(m, where, first);
    }
    machine_leave(m);
    return next;
}

flow interpret_captured(machine *m, scope *where, const node *first, value *text) {
    value *outer = m->output;
    *text = string_of("");
    m->output = text;
    const flow next = interpret_body(m, where, first);
    m->output = outer;
    return next;
}

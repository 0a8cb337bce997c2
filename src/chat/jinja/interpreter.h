// Running the tree of a template.
#ifndef CHAT_JINJA_INTERPRETER_H
#define CHAT_JINJA_INTERPRETER_H

#include "chat/jinja/builtins.h"
#include "chat/jinja/syntax.h"

// The variables of the template, of one turn of a loop, of a macro's call or of a block.
typedef struct scope {
    struct scope *parent;
    struct binding *bindings;
    bool kept;  // a macro may still read it, so it is never reused
} scope;

scope *scope_open(machine *m, scope *parent);
void scope_close(machine *m, scope *self);
void scope_keep(scope *self);
void scope_bind(machine *m, scope *self, value name, value content);
value scope_find(machine *m, const scope *self, value name);

// `target` is a name, an attribute of a namespace, or a tuple of targets.
void scope_assign(machine *m, scope *self, const node *target, value content);

value interpret_expression(machine *m, scope *where, const node *self);

// A chain of filters whose innermost subject is `text`.
value interpret_filters(machine *m, scope *where, const node *self, value text);

// A NODE_FILTER or NODE_TEST; `subject` is the value of its left side.
value interpret_builtin(machine *m, scope *where, const node *self, value subject);

// `caller` is absent outside a call block.
value interpret_call(machine *m, scope *where, const node *self, value caller);

typedef enum flow { FLOW_ON, FLOW_BREAK, FLOW_CONTINUE } flow;

// Appends to `m->output`.
flow interpret_body(machine *m, scope *where, const node *first);

// Gives the output in `text` instead.
flow interpret_captured(machine *m, scope *where, const node *first, value *text);

typedef struct loop loop;

flow loop_run(machine *m, scope *where, const node *statement, value source, int depth);

// `loop(source)` in a recursive loop.
value loop_recurse(machine *m, const loop *self, value source);

// Absent for an unknown name.
value loop_attribute(machine *m, loop *self, value name);

#endif

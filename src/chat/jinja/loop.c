// The statement `for` and its variable `loop`.
#include "chat/jinja/interpreter.h"

struct loop {
    const node *statement;
    scope *where;  // NULL once the loop has ended
    value source;
    size_t examined;  // of `source`
    value items;      // those that passed the condition so far
    size_t index;
    int depth;
    value last_seen;  // by loop.changed
};

// Whether there is an item `index`. The condition runs no sooner than it must, as in Jinja, since
// it may read a namespace that the body changes.
static bool reaches(machine *m, loop *self, size_t index) {
    while (self->items.size <= index && self->examined < self->source.size && self->where) {
        const value item = list_at(self->source, self->examined++);
        scope *inner = scope_open(m, self->where);
        scope_assign(m, inner, self->statement->left, item);
        if (python_truth(interpret_expression(m, inner, self->statement->condition))) {
            list_push(m, &self->items, item);
        }
        scope_close(m, inner);
    }
    return index < self->items.size;
}

flow loop_run(machine *m, scope *where, const node *statement, value source, int depth) {
    loop *self = NEW(m, loop);
    *self = (loop){.statement = statement, .where = where, .depth = depth};
    self->items = list_empty(IS_LIST);
    *(statement->condition ? &self->source : &self->items) = access_items(m, source);
    const value name = string_of("loop");
    bool completed = false;  // Jinja runs `else` unless some turn came to the end of the body
    flow next = FLOW_ON;
    for (size_t index = 0; next != FLOW_BREAK && reaches(m, self, index); index++) {
        scope *inner = scope_open(m, where);
        self->index = index;
        scope_bind(m, inner, name, (value){.kind = IS_LOOP, .loop = self});
        scope_assign(m, inner, statement->left, list_at(self->items, index));
        next = interpret_body(m, inner, statement->body);
        completed |= next == FLOW_ON;
        scope_close(m, inner);
    }
    access_put_back(m, source, statement->condition ? self->source : self->items,
                    statement->condition ? self->examined : self->index + (self->items.size > 0));
    self->where = NULL;
    if (completed || !statement->otherwise) {
        return FLOW_ON;
    }
    scope *inner = scope_open(m, where);
    next = interpret_body(m, inner, statement->otherwise);
    scope_close(m, inner);
    return next;
}

value loop_recurse(machine *m, const loop *self, value source) {
    if (!self->statement->recursive || !self->where) {
        RAISE(m, "'loop' can only be called inside a loop marked 'recursive'");
    }
    value *outer = m->output;
    value text = string_of("");
    m->output = &text;
    loop_run(m, self->where, self->statement, source, self->depth + 1);
    m->output = outer;
    return text;
}

value loop_attribute(machine *m, loop *self, value name) {
    const int64_t index = (int64_t)self->index;
    const bool from_zero = name.size > 0 && name.bytes[name.size - 1] == '0';
    const value stem = string_part(name, 0, name.size - from_zero);
    if (string_is(stem, "index") || string_is(stem, "depth")) {
        return python_integer((stem.bytes[0] == 'i' ? index : self->depth) + !from_zero);
    }
    if (string_is(name, "first") || string_is(name, "last")) {
        return python_boolean(name.bytes[0] == 'f' ? index == 0
                                                   : !reaches(m, self, self->index + 1));
    }
    if (string_is(name, "previtem") || string_is(name, "nextitem")) {
        const int64_t other = name.bytes[0] == 'p' ? index - 1 : index + 1;
        return other >= 0 && reaches(m, self, (size_t)other)
                   ? list_at(self->items, (size_t)other)
                   : python_undefined(name, "lies beyond the end of the loop");
    }
    if (string_is(name, "length") || string_is(stem, "revindex")) {
        reaches(m, self, SIZE_MAX);
        const int64_t passed = name.bytes[0] == 'r' ? index + from_zero : 0;
        return python_integer((int64_t)self->items.size - passed);
    }
    return (value){0};
}

static value cycle(machine *m, const call *c) {
    const value choices = c->rest.positional;
    if (choices.size == 0) {
        RAISE(m, "'cycle' needs an argument");
    }
    return list_at(choices, c->self.loop->index % choices.size);
}

static value changed(machine *m, const call *c) {
    loop *self = c->self.loop;
    const bool differs = !python_equal(m, self->last_seen, c->rest.positional);
    if (differs) {
        self->last_seen = arguments_keep(m, c->rest, 0);
    }
    return python_boolean(differs);
}

const builtin JINJA_LOOP_METHODS[] = {
    {"cycle", "*", cycle, 0},
    {"changed", "*", changed, 0},
    {0},
};

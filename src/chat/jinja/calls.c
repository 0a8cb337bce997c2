// Calls of macros, functions, methods, filters and tests.
#include "chat/jinja/interpreter.h"

enum { USUAL_ARGUMENTS = 4 };

static void add_keyword(machine *m, arguments *self, value name, value content) {
    if (!self->keywords) {
        self->keywords = dict_new(m, IS_DICT).dict;
    }
    if (dict_get(m, self->keywords, expect_string(m, name)).kind != IS_ABSENT) {
        RAISE(m, "the argument '%.*s' is given twice", SHOWN(name));
    }
    dict_set(m, self->keywords, name, content);
}

// A short list of positional arguments stays in `room`, so that a usual call allocates nothing.
static arguments collect_arguments(machine *m, scope *where, const node *self,
                                   value room[USUAL_ARGUMENTS]) {
    arguments given = {.positional = list_over(IS_TUPLE, room, 0)};
    for (const node *each = self->list; each; each = each->next) {
        const bool plain = each->kind < NODE_KEYWORD || each->kind > NODE_SPREAD_NAMED;
        const value content = interpret_expression(m, where, plain ? each : each->left);
        if (plain && given.positional.items == room && given.positional.size < USUAL_ARGUMENTS) {
            room[given.positional.size++] = content;
        } else if (plain) {
            list_push(m, &given.positional, content);
        } else if (each->kind == NODE_KEYWORD) {
            add_keyword(m, &given, each->constant, content);
        } else if (each->kind == NODE_SPREAD) {
            list_extend(m, &given.positional, access_items(m, content));
        } else if (content.kind != IS_DICT) {
            RAISE(m, "** needs a dict, not '%s'", python_type(content));
        } else {
            for (size_t i = 0; i < content.dict->keys.size; i++) {
                add_keyword(m, &given, list_at(content.dict->keys, i),
                            list_at(content.dict->values, i));
            }
        }
    }
    m->line = self->line;
    return given;
}

value interpret_builtin(machine *m, scope *where, const node *self, value subject) {
    value room[USUAL_ARGUMENTS];
    const arguments given = collect_arguments(m, where, self, room);
    if (!self->builtin) {
        builtin_refuse(m, self->kind == NODE_TEST, self->constant);
    }
    return builtin_call(m, self->builtin, subject, given);
}

// Whether `name` is a parameter of the macro that the first `filled` arguments have left open.
static bool is_open_parameter(machine *m, const node *macro, size_t filled, value name) {
    size_t index = 0;
    for (const node *each = macro->list; each; each = each->next, index++) {
        machine_spend(m, 1);
        if (python_equal(m, each->constant, name)) {
            return index >= filled;
        }
    }
    return false;
}

static void bind_spare_keywords(machine *m, scope *inner, const node *macro, arguments given) {
    const value spare = macro->uses & USES_KWARGS ? dict_new(m, IS_DICT) : python_none();
    if (macro->uses & USES_CALLER) {
        scope_bind(m, inner, string_of("caller"),
                   python_undefined(string_of("caller"), "is only defined in a call block"));
    }
    for (size_t i = 0; given.keywords && i < given.keywords->keys.size; i++) {
        const value name = list_at(given.keywords->keys, i);
        const value content = list_at(given.keywords->values, i);
        if (is_open_parameter(m, macro, given.positional.size, name)) {
            continue;
        }
        if ((macro->uses & USES_CALLER) && string_is(name, "caller")) {
            scope_bind(m, inner, name, content);
        } else if (spare.kind == IS_DICT) {
            dict_set(m, spare.dict, name, content);
        } else {
            RAISE(m, "the macro '%.*s' takes no argument '%.*s'", SHOWN(macro->constant),
                  SHOWN(name));
        }
    }
    if (spare.kind == IS_DICT) {
        scope_bind(m, inner, string_of("kwargs"), spare);
    }
}

static void bind_parameters(machine *m, scope *inner, const node *macro, arguments given) {
    size_t count = 0;
    for (const node *each = macro->list; each; each = each->next, count++) {
        const value content = arguments_find(m, given, count, each->constant);
        scope_bind(m, inner, each->constant,
                   content.kind != IS_ABSENT
                       ? content
                       : python_undefined(each->constant, "was not passed to the macro"));
    }
    if (macro->uses & USES_VARARGS) {
        scope_bind(m, inner, string_of("varargs"), arguments_keep(m, given, count));
    } else if (given.positional.size > count) {
        RAISE(m, "the macro '%.*s' takes at most %zu arguments", SHOWN(macro->constant), count);
    }
    size_t index = 0;
    for (const node *each = macro->list; each; each = each->next, index++) {
        if (each->left && arguments_find(m, given, index, each->constant).kind == IS_ABSENT) {
            scope_bind(m, inner, each->constant, interpret_expression(m, inner, each->left));
        }
    }
}

static value call_value(machine *m, value callee, arguments given) {
    const bool plain = !given.keywords;
    if (callee.kind == IS_FUNCTION) {
        return builtin_call(m, callee.function, callee.state ? *callee.state : python_none(),
                            given);
    }
    if (callee.kind == IS_MACRO) {
        scope *inner = scope_open(m, callee.closure);
        value text;
        bind_spare_keywords(m, inner, callee.macro, given);
        bind_parameters(m, inner, callee.macro, given);
        interpret_captured(m, inner, callee.macro->body, &text);
        scope_close(m, inner);
        return text;
    }
    if (callee.kind == IS_LOOP && plain && given.positional.size == 1) {
        return loop_recurse(m, callee.loop, list_at(given.positional, 0));
    }
    if (callee.kind == IS_JOINER && plain && given.positional.size == 0) {
        return callee.state[1].integer++ > 0 ? callee.state[0] : string_of("");
    }
    expect_defined(m, callee);
    RAISE(m, "a '%s' cannot be called like this", python_type(callee));
}

value interpret_call(machine *m, scope *where, const node *self, value caller) {
    value owner;
    value callee;
    if (self->left->kind == NODE_ATTRIBUTE) {  // a method that is called at once needs no memory
        owner = interpret_expression(m, where, self->left->left);
        const builtin *method = builtin_method(owner, self->left->constant);
        callee = method && method->run
                     ? (value){.kind = IS_FUNCTION, .state = &owner, .function = method}
                     : access_attribute(m, owner, self->left->constant);
    } else {
        callee = interpret_expression(m, where, self->left);
    }
    value room[USUAL_ARGUMENTS];
    arguments given = collect_arguments(m, where, self, room);
    if (caller.kind != IS_ABSENT) {
        add_keyword(m, &given, string_of("caller"), caller);
    }
    const value result = call_value(m, callee, given);
    m->line = self->line;
    return result;
}

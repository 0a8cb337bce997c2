// Finding a builtin, and matching arguments to its parameters.
#include "chat/jinja/builtins.h"

static const builtin *find_row(const builtin *table, value name) {
    for (; table && table->name; table++) {
        if (string_is(name, table->name)) {
            return table;
        }
    }
    return NULL;
}

const builtin *builtin_filter(value name) {
    const builtin *found = find_row(JINJA_TEXT_FILTERS, name);
    found = found ? found : find_row(JINJA_SEQUENCE_FILTERS, name);
    return found ? found : find_row(JINJA_NUMBER_FILTERS, name);
}

const builtin *builtin_test(value name) {
    return find_row(JINJA_TESTS, name);
}

const builtin *builtin_global(value name) {
    return find_row(JINJA_GLOBALS, name);
}

const builtin *builtin_method(value owner, value name) {
    static const builtin *const TABLES[IS_FUNCTION + 1] = {
        [IS_STRING] = JINJA_STRING_METHODS, [IS_LIST] = JINJA_LIST_METHODS,
        [IS_TUPLE] = JINJA_TUPLE_METHODS,   [IS_RANGE] = JINJA_TUPLE_METHODS,
        [IS_DICT] = JINJA_DICT_METHODS,     [IS_CYCLER] = JINJA_CYCLER_METHODS,
        [IS_LOOP] = JINJA_LOOP_METHODS,
    };
    return find_row(TABLES[owner.kind], name);
}

void builtin_refuse(machine *m, bool test, value name) {
    REFUSE(m, "unknown %s '%.*s'", test ? "test" : "filter", SHOWN(name));
}

value arguments_find(machine *m, arguments self, size_t index, value name) {
    machine_spend(m, 1);
    if (index < self.positional.size) {
        return list_at(self.positional, index);
    }
    return self.keywords ? dict_get(m, self.keywords, name) : (value){0};
}

value arguments_keep(machine *m, arguments self, size_t first) {
    value kept = list_empty(IS_TUPLE);
    for (size_t i = first; i < self.positional.size; i++) {
        list_push(m, &kept, list_at(self.positional, i));
    }
    return kept;
}

static void match_parameters(machine *m, const builtin *self, call *out, arguments given) {
    value names[MOST_PARAMETERS];
    size_t count = 0;
    for (const char *at = self->parameters; *at; count++) {
        names[count] = string_over(at, strcspn(at, "? "));
        at += names[count].size;
        out->at[count] = arguments_find(m, given, count, names[count]);
        if (out->at[count].kind == IS_ABSENT && *at != '?') {
            RAISE(m, "'%s' needs the argument '%.*s'", self->name, SHOWN(names[count]));
        }
        at += strspn(at, "? ");
    }
    if (given.positional.size > count) {
        RAISE(m, "'%s' takes at most %zu arguments", self->name, count);
    }
    for (size_t i = 0; given.keywords && i < given.keywords->keys.size; i++) {
        const value name = list_at(given.keywords->keys, i);
        if (list_find(m, list_over(IS_LIST, names, count), name) < (int64_t)given.positional.size) {
            RAISE(m, "'%s' takes no further argument '%.*s'", self->name, SHOWN(name));
        }
    }
}

value builtin_call(machine *m, const builtin *self, value subject, arguments given) {
    call c = {.self = subject, .rest = given, .variant = self->variant};
    if (self->parameters[0] != '*') {
        match_parameters(m, self, &c, given);
    } else if (given.keywords && self->parameters[1] != '*') {
        RAISE(m, "'%s' takes no named arguments", self->name);
    }
    machine_enter(m);
    const value result = self->run(m, &c);
    machine_leave(m);
    return result;
}

value builtin_call_method(machine *m, value owner, const char *name, value argument) {
    const arguments given = {.positional = list_over(IS_TUPLE, &argument, 1)};
    return builtin_call(m, builtin_method(owner, string_of(name)), owner, given);
}

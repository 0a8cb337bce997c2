// Filters, tests, methods and global functions: rows of tables that share one way of being called.
#ifndef CHAT_JINJA_BUILTINS_H
#define CHAT_JINJA_BUILTINS_H

#include "chat/jinja/access.h"
#include "chat/jinja/operators.h"
#include "chat/jinja/print.h"
#include "chat/jinja/strings.h"

typedef struct arguments {
    value positional;  // a tuple that lasts only as long as the call
    dict *keywords;    // NULL if there are none
} arguments;

// The argument at `index`, or else the one called `name`, or else absent.
value arguments_find(machine *m, arguments self, size_t index, value name);

// A lasting tuple of the positional arguments from `first` on.
value arguments_keep(machine *m, arguments self, size_t first);

enum { MOST_PARAMETERS = 4 };

typedef struct call {
    value self;                 // what is filtered or tested, or the owner of a method
    value at[MOST_PARAMETERS];  // absent where left out
    arguments rest;             // all arguments, for a builtin with stars
    int variant;
} call;

typedef struct builtin {
    const char *name;
    // Names between spaces, with '?' after optional ones; or "*" for any positional arguments; or
    // "**" for any arguments.
    const char *parameters;
    value (*run)(machine *m, const call *c);  // NULL for a method that the sandbox forbids
    int variant;                              // tells apart the rows that share `run`
} builtin;

// Each ends with a zeroed row.
extern const builtin JINJA_TEXT_FILTERS[], JINJA_NUMBER_FILTERS[], JINJA_SEQUENCE_FILTERS[],
    JINJA_TESTS[], JINJA_GLOBALS[], JINJA_STRING_METHODS[], JINJA_LIST_METHODS[],
    JINJA_TUPLE_METHODS[], JINJA_DICT_METHODS[], JINJA_CYCLER_METHODS[], JINJA_LOOP_METHODS[];

// NULL for an unknown name.
const builtin *builtin_filter(value name);
const builtin *builtin_test(value name);
const builtin *builtin_global(value name);
const builtin *builtin_method(value owner, value name);

_Noreturn void builtin_refuse(machine *m, bool test, value name);

value builtin_call(machine *m, const builtin *self, value subject, arguments given);

// Calls a method that `owner` is known to have.
value builtin_call_method(machine *m, value owner, const char *name, value argument);

#endif

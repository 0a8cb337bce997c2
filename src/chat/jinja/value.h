// The Python values that a template handles. They are passed by value and live as long as the
// machine. Only the objects behind pointers ever change.
#ifndef CHAT_JINJA_VALUE_H
#define CHAT_JINJA_VALUE_H

#include <stdbool.h>
#include <string.h>

#include "base/sizes.h"
#include "chat/jinja/machine.h"

typedef enum value_kind {
    IS_ABSENT,  // no value: an argument left out, a key not found
    IS_UNDEFINED,
    IS_NONE,
    IS_BOOLEAN,
    IS_INTEGER,
    IS_FLOAT,
    IS_STRING,
    IS_LIST,
    IS_TUPLE,
    IS_RANGE,
    IS_KEYS,
    IS_VALUES,
    IS_ITEMS,
    IS_GENERATOR,
    IS_DICT,
    IS_NAMESPACE,
    IS_CYCLER,
    IS_JOINER,
    IS_LOOP,
    IS_MACRO,
    IS_FUNCTION,
} value_kind;

// Memory that strings or lists are windows on. [start, end) is written and never changes. A window
// that touches either edge grows into the room beyond it, so building piece by piece is linear.
typedef struct store {
    char *data;
    char *marks;  // of a string: 1 for each untrusted byte of `data`
    size_t start, end, capacity;
} store;

typedef struct value {
    value_kind kind;
    bool group : 1;      // a pair from the filter `groupby`
    bool untrusted : 1;  // a string without a store: all of it is untrusted
    bool wide : 1;       // a string: it may hold more than ASCII
    bool markup : 1;     // a string: it passed the filter `safe`
    bool reversed : 1;   // a list or tuple: `items` is read backwards
    size_t size;         // bytes of a string or of an undefined value's name; items of a sequence
    union {
        int64_t integer;  // also a boolean, and the start of a range
        double real;
        const char *bytes;
        const struct value *items;
        struct dict *dict;    // also a namespace
        struct value *state;  // a generator's remaining items, a method's owner, a cycler, a joiner
        struct loop *loop;
        const struct node *macro;
    };
    union {
        store *store;
        int64_t step;
        const char *reason;  // why a value is undefined: follows its name in a message
        struct scope *closure;
        const struct builtin *function;
    };
} value;

// For "%.*s" in a message.
#define SHOWN(string) (int)((string).size < 400 ? (string).size : 400), (string).bytes

static inline value python_none(void) {
    return (value){.kind = IS_NONE};
}

static inline value python_boolean(bool truth) {
    return (value){.kind = IS_BOOLEAN, .integer = truth};
}

static inline value python_integer(int64_t integer) {
    return (value){.kind = IS_INTEGER, .integer = integer};
}

static inline value python_float(double real) {
    return (value){.kind = IS_FLOAT, .real = real};
}

static inline value python_undefined(value name, const char *reason) {
    return (value){.kind = IS_UNDEFINED, .bytes = name.bytes, .size = name.size, .reason = reason};
}

static inline bool is_whole(value self) {
    return self.kind == IS_BOOLEAN || self.kind == IS_INTEGER;
}

static inline bool is_number(value self) {
    return is_whole(self) || self.kind == IS_FLOAT;
}

// Whether list_at reads it.
static inline bool is_listed(value self) {
    return self.kind >= IS_LIST && self.kind <= IS_ITEMS;
}

static inline bool is_given(value argument) {
    return argument.kind != IS_ABSENT && argument.kind != IS_NONE;
}

const char *python_type(value self);
bool python_truth(value self);
bool python_equal(machine *m, value left, value right);

enum { UNORDERED = 2 };

// -1, 0, 1, or UNORDERED for a NaN. Fails for types that have no order.
int python_compare(machine *m, value left, value right);

// Fails for lists and dicts.
uint64_t python_hash(machine *m, value self);

// Each fails unless `self` is what it says.
void expect_defined(machine *m, value self);
value expect_string(machine *m, value self);
int64_t expect_integer(machine *m, value self);
double expect_number(machine *m, value self);

// An integer argument, or `otherwise` if it is absent or None.
int64_t optional_integer(machine *m, value argument, int64_t otherwise);

#endif

// The tests that follow `is`.
#include "chat/jinja/builtins.h"

#define KIND(kind) (1 << (kind))

enum {
    NUMBERS = KIND(IS_BOOLEAN) | KIND(IS_INTEGER) | KIND(IS_FLOAT),
    SEQUENCES = KIND(IS_UNDEFINED) | KIND(IS_STRING) | KIND(IS_LIST) | KIND(IS_TUPLE) |
                KIND(IS_RANGE) | KIND(IS_DICT),
    ITERABLES = SEQUENCES | KIND(IS_KEYS) | KIND(IS_VALUES) | KIND(IS_ITEMS) | KIND(IS_GENERATOR) |
                KIND(IS_LOOP),
    CALLABLES =
        KIND(IS_UNDEFINED) | KIND(IS_JOINER) | KIND(IS_LOOP) | KIND(IS_MACRO) | KIND(IS_FUNCTION),
};

static value has_kind(machine *m, const call *c) {
    (void)m;
    return python_boolean((KIND(c->self.kind) & c->variant) != 0);
}

static value has_truth(machine *m, const call *c) {
    (void)m;
    return python_boolean(c->self.kind == IS_BOOLEAN && c->self.integer == c->variant);
}

static value is_escaped(machine *m, const call *c) {
    (void)m;
    return python_boolean(c->self.markup);
}

static value leaves_remainder(machine *m, const call *c) {
    const value divisor = c->at[0].kind == IS_ABSENT ? python_integer(2) : c->at[0];
    const value remainder = python_calculate(m, OPERATOR_MODULO, c->self, divisor);
    return python_boolean(python_equal(m, remainder, python_integer(c->variant)));
}

static value has_case(machine *m, const call *c) {
    return python_boolean(string_has_case(m, python_str(m, c->self), c->variant));
}

static value compares(machine *m, const call *c) {
    return python_boolean(python_holds(m, c->variant, c->self, c->at[0]));
}

static value is_same(machine *m, const call *c) {
    const value other = c->at[0];
    if (c->self.kind != other.kind || other.kind == IS_UNDEFINED) {
        return python_boolean(false);
    }
    if (other.kind <= IS_STRING) {
        return python_boolean(python_equal(m, c->self, other));
    }
    return python_boolean(c->self.items == other.items && c->self.size == other.size);
}

static value names_builtin(machine *m, const call *c) {
    (void)m;
    return python_boolean(c->self.kind == IS_STRING &&
                          (c->variant ? builtin_test : builtin_filter)(c->self));
}

const builtin JINJA_TESTS[] = {
    {"defined", "", has_kind, ~KIND(IS_UNDEFINED)},
    {"undefined", "", has_kind, KIND(IS_UNDEFINED)},
    {"none", "", has_kind, KIND(IS_NONE)},
    {"boolean", "", has_kind, KIND(IS_BOOLEAN)},
    {"integer", "", has_kind, KIND(IS_INTEGER)},
    {"float", "", has_kind, KIND(IS_FLOAT)},
    {"number", "", has_kind, NUMBERS},
    {"string", "", has_kind, KIND(IS_STRING)},
    {"mapping", "", has_kind, KIND(IS_DICT)},
    {"sequence", "", has_kind, SEQUENCES},
    {"iterable", "", has_kind, ITERABLES},
    {"callable", "", has_kind, CALLABLES},
    {"true", "", has_truth, true},
    {"false", "", has_truth, false},
    {"escaped", "", is_escaped, 0},
    {"odd", "", leaves_remainder, 1},
    {"even", "", leaves_remainder, 0},
    {"divisibleby", "num", leaves_remainder, 0},
    {"lower", "", has_case, CASE_LOWER},
    {"upper", "", has_case, CASE_UPPER},
    {"sameas", "other", is_same, 0},
    {"filter", "", names_builtin, false},
    {"test", "", names_builtin, true},
    {"in", "seq", compares, OPERATOR_IN},
    {"==", "other", compares, OPERATOR_EQUAL},
    {"eq", "other", compares, OPERATOR_EQUAL},
    {"equalto", "other", compares, OPERATOR_EQUAL},
    {"!=", "other", compares, OPERATOR_UNEQUAL},
    {"ne", "other", compares, OPERATOR_UNEQUAL},
    {"<", "other", compares, OPERATOR_LESS},
    {"lt", "other", compares, OPERATOR_LESS},
    {"lessthan", "other", compares, OPERATOR_LESS},
    {"<=", "other", compares, OPERATOR_AT_MOST},
    {"le", "other", compares, OPERATOR_AT_MOST},
    {">", "other", compares, OPERATOR_GREATER},
    {"gt", "other", compares, OPERATOR_GREATER},
    {"greaterthan", "other", compares, OPERATOR_GREATER},
    {">=", "other", compares, OPERATOR_AT_LEAST},
    {"ge", "other", compares, OPERATOR_AT_LEAST},
    {0},
};

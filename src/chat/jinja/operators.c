// Python's operators. Integers have 64 bits, and a result that needs more is refused.
#include "chat/jinja/operators.h"

#include <math.h>

#include "chat/jinja/access.h"
#include "chat/jinja/print.h"
#include "chat/jinja/strings.h"

const char *python_symbol(operation which) {
    static const char *const SYMBOLS[] = {"+",  "-",  "*", "/",  "//", "%",  "**", "~",
                                          "==", "!=", "<", "<=", ">",  ">=", "in", "not in"};
    return SYMBOLS[which];
}

static void check_overflow(machine *m, bool overflowed) {
    if (overflowed) {
        REFUSE(m, "an integer needs more than 64 bits");
    }
}

value python_truncate(machine *m, double real) {
    check_overflow(m, !(real >= -0x1p63 && real < 0x1p63));
    return python_integer((int64_t)real);
}

static int64_t integer_power(machine *m, int64_t base, int64_t exponent) {
    int64_t result = 1;
    for (; exponent > 0; exponent /= 2) {
        check_overflow(m, exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result));
        check_overflow(m, exponent > 1 && __builtin_mul_overflow(base, base, &base));
    }
    return result;
}

static int64_t calculate_integers(machine *m, operation which, int64_t left, int64_t right) {
    int64_t result = 0;
    if (which == OPERATOR_ADD) {
        check_overflow(m, __builtin_add_overflow(left, right, &result));
    } else if (which == OPERATOR_SUBTRACT) {
        check_overflow(m, __builtin_sub_overflow(left, right, &result));
    } else if (which == OPERATOR_MULTIPLY) {
        check_overflow(m, __builtin_mul_overflow(left, right, &result));
    } else if (which == OPERATOR_POWER) {
        result = integer_power(m, left, right);
    } else if (right == 0) {
        RAISE(m, "division by zero");
    } else {
        check_overflow(m, left == INT64_MIN && right == -1);
        const bool borrows = left % right != 0 && (left < 0) != (right < 0);
        result = which == OPERATOR_MODULO ? left % right + borrows * right : left / right - borrows;
    }
    return result;
}

static double calculate_floats(machine *m, operation which, double left, double right) {
    if (which <= OPERATOR_MULTIPLY) {
        return which == OPERATOR_ADD        ? left + right
               : which == OPERATOR_SUBTRACT ? left - right
                                            : left * right;
    }
    if (which == OPERATOR_POWER) {
        const double power = pow(left, right);
        if (!isfinite(power) && isfinite(left) && isfinite(right)) {
            RAISE(m, "%g ** %g is not a finite real number", left, right);
        }
        return power;
    }
    if (right == 0) {
        RAISE(m, "division by zero");
    }
    if (which == OPERATOR_DIVIDE) {
        return left / right;
    }
    const double rest = fmod(left, right);
    const bool borrows = rest != 0 && (rest < 0) != (right < 0);
    if (which == OPERATOR_MODULO) {
        return copysign(borrows ? rest + right : rest, right);
    }
    return copysign(round((left - rest) / right) - borrows, left / right);
}

static bool is_joinable(value self) {
    return self.kind == IS_STRING || self.kind == IS_LIST || self.kind == IS_TUPLE;
}

static value join_sequences(machine *m, value left, value right) {
    if (left.kind != IS_STRING) {
        list_extend(m, &left, right);
    } else if (left.markup || right.markup) {
        left = string_escape(m, left);
        string_append(m, &left, string_escape(m, right));
        left.markup = true;
    } else {
        string_append(m, &left, right);
    }
    return left;
}

static value repeat_sequence(machine *m, value self, int64_t times) {
    if (self.kind == IS_STRING) {
        return string_repeat(m, self, times);
    }
    value result = list_empty(self.kind);
    for (; times > 0 && self.size > 0; times--) {
        list_extend(m, &result, self);
    }
    return result;
}

value python_calculate(machine *m, operation which, value left, value right) {
    if (which == OPERATOR_CONCATENATE) {
        left = python_str(m, left);
        string_append(m, &left, python_str(m, right));
        return left;
    }
    if (is_whole(left) && is_whole(right) && which != OPERATOR_DIVIDE &&
        (which != OPERATOR_POWER || right.integer >= 0)) {
        return python_integer(calculate_integers(m, which, left.integer, right.integer));
    }
    if (is_number(left) && is_number(right)) {
        return python_float(
            calculate_floats(m, which, expect_number(m, left), expect_number(m, right)));
    }
    if (which == OPERATOR_ADD && left.kind == right.kind && is_joinable(left)) {
        return join_sequences(m, left, right);
    }
    if (which == OPERATOR_MULTIPLY && is_joinable(left) && is_whole(right)) {
        return repeat_sequence(m, left, right.integer);
    }
    if (which == OPERATOR_MULTIPLY && is_whole(left) && is_joinable(right)) {
        return repeat_sequence(m, right, left.integer);
    }
    if (which == OPERATOR_MODULO && left.kind == IS_STRING) {
        return python_percent(m, left, right);
    }
    expect_defined(m, left);
    expect_defined(m, right);
    RAISE(m, "cannot apply %s to '%s' and '%s'", python_symbol(which), python_type(left),
          python_type(right));
}

value python_negate(machine *m, value self) {
    return is_whole(self) ? python_calculate(m, OPERATOR_SUBTRACT, python_integer(0), self)
                          : python_float(-expect_number(m, self));
}

static bool contains(machine *m, value whole, value part) {
    if (whole.kind == IS_STRING) {
        return string_find(m, whole, expect_string(m, part), 0) != NOWHERE;
    }
    if (whole.kind == IS_DICT) {
        return dict_get(m, whole.dict, part).kind != IS_ABSENT;
    }
    const value items = access_items(m, whole);
    const int64_t found = list_find(m, items, part);
    if (found >= 0) {
        access_put_back(m, whole, items, (size_t)found + 1);
    }
    return found >= 0;
}

bool python_holds(machine *m, operation which, value left, value right) {
    if (which == OPERATOR_EQUAL || which == OPERATOR_UNEQUAL) {
        return python_equal(m, left, right) == (which == OPERATOR_EQUAL);
    }
    if (which == OPERATOR_IN || which == OPERATOR_NOT_IN) {
        return contains(m, right, left) == (which == OPERATOR_IN);
    }
    const int order = python_compare(m, left, right);
    if (order == 0) {
        return which == OPERATOR_AT_MOST || which == OPERATOR_AT_LEAST;
    }
    return order == (which <= OPERATOR_AT_MOST ? -1 : 1);
}

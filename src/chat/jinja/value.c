// Truth, equality, order and hashes, as Python defines them.
#include "chat/jinja/value.h"

#include <math.h>

#include "base/sizes.h"
#include "chat/jinja/collections.h"

const char *python_type(value self) {
    static const char *const NAMES[] = {
        "nothing", "Undefined", "NoneType", "bool",      "int",         "float",      "str",
        "list",    "tuple",     "range",    "dict_keys", "dict_values", "dict_items", "generator",
        "dict",    "Namespace", "Cycler",   "Joiner",    "LoopContext", "Macro",      "function",
    };
    _Static_assert(COUNT_OF(NAMES) == IS_FUNCTION + 1, "a name for each kind");
    return NAMES[self.kind];
}

bool python_truth(value self) {
    if (is_number(self)) {
        return is_whole(self) ? self.integer != 0 : self.real != 0;
    }
    if (self.kind == IS_STRING || is_listed(self)) {
        return self.size > 0;
    }
    return self.kind == IS_DICT ? self.dict->keys.size > 0 : self.kind > IS_NONE;
}

static long double exact_number(value self) {
    return is_whole(self) ? (long double)self.integer : (long double)self.real;
}

static bool equal_collections(machine *m, value left, value right) {
    const bool keyed = left.kind == IS_DICT;
    const value mine = keyed ? left.dict->values : left;
    bool equal = mine.size == (keyed ? right.dict->keys.size : right.size);
    machine_enter(m);
    for (size_t i = 0; equal && i < mine.size; i++) {
        const value other =
            keyed ? dict_get(m, right.dict, list_at(left.dict->keys, i)) : list_at(right, i);
        machine_spend(m, 1);
        if (left.kind == IS_KEYS || left.kind == IS_ITEMS) {
            equal = list_find(m, left, other) >= 0;
        } else {
            equal = python_equal(m, list_at(mine, i), other);
        }
    }
    machine_leave(m);
    return equal;
}

bool python_equal(machine *m, value left, value right) {
    if (is_number(left) && is_number(right)) {
        return python_compare(m, left, right) == 0;
    }
    if (left.kind != right.kind) {
        return false;
    }
    if (left.kind == IS_STRING) {
        return left.size == right.size && python_compare(m, left, right) == 0;
    }
    if (left.kind == IS_DICT && left.dict == right.dict) {
        return true;
    }
    if (left.kind == IS_DICT || is_listed(left)) {
        return equal_collections(m, left, right);
    }
    return left.kind <= IS_NONE || (left.state == right.state && left.store == right.store);
}

#define ORDER(left, right) (((left) > (right)) - ((left) < (right)))

static int compare_lists(machine *m, value left, value right) {
    for (size_t i = 0; i < MIN(left.size, right.size); i++) {
        machine_spend(m, 1);
        if (!python_equal(m, list_at(left, i), list_at(right, i))) {
            machine_enter(m);
            const int order = python_compare(m, list_at(left, i), list_at(right, i));
            machine_leave(m);
            return order;
        }
    }
    return ORDER(left.size, right.size);
}

int python_compare(machine *m, value left, value right) {
    if (is_whole(left) && is_whole(right)) {
        return ORDER(left.integer, right.integer);
    }
    if (is_number(left) && is_number(right)) {
        const long double first = exact_number(left);
        const long double second = exact_number(right);
        return isunordered(first, second) ? UNORDERED : ORDER(first, second);
    }
    if (left.kind == IS_STRING && right.kind == IS_STRING) {
        const size_t common = MIN(left.size, right.size);
        machine_spend(m, common / BYTES_PER_STEP);
        const int order = memcmp(left.bytes, right.bytes, common);
        return order != 0 ? ORDER(order, 0) : ORDER(left.size, right.size);
    }
    if (left.kind == right.kind && (left.kind == IS_LIST || left.kind == IS_TUPLE)) {
        return compare_lists(m, left, right);
    }
    expect_defined(m, left);
    expect_defined(m, right);
    RAISE(m, "cannot compare '%s' with '%s'", python_type(left), python_type(right));
}

uint64_t python_hash(machine *m, value self) {
    const uint64_t prime = 0x100000001B3;  // FNV-1a
    uint64_t hash = 0xCBF29CE484222325;
    if (is_number(self)) {
        const double number = expect_number(m, self) + 0.0;  // equal numbers, equal bits
        memcpy(&hash, &number, sizeof hash);
    } else if (self.kind == IS_STRING) {
        machine_spend(m, self.size / BYTES_PER_STEP);
        for (size_t i = 0; i < self.size; i++) {
            hash = (hash ^ (uint8_t)self.bytes[i]) * prime;
        }
    } else if (self.kind == IS_TUPLE) {
        for (size_t i = 0; i < self.size; i++) {
            machine_enter(m);
            hash = (hash ^ python_hash(m, list_at(self, i))) * prime;
            machine_leave(m);
        }
    } else if (self.kind == IS_LIST || self.kind == IS_DICT) {
        RAISE(m, "a '%s' cannot be a key", python_type(self));
    }
    hash = (hash ^ (hash >> 32)) * 0x9E3779B97F4A7C15;
    return hash ^ (hash >> 32);
}

void expect_defined(machine *m, value self) {
    if (self.kind == IS_UNDEFINED) {
        RAISE(m, "'%.*s' %s", SHOWN(self), self.reason);
    }
}

static void expect_type(machine *m, value self, bool fits, const char *wanted) {
    if (!fits) {
        expect_defined(m, self);
        RAISE(m, "expected %s, not '%s'", wanted, python_type(self));
    }
}

value expect_string(machine *m, value self) {
    expect_type(m, self, self.kind == IS_STRING, "a string");
    return self;
}

int64_t expect_integer(machine *m, value self) {
    expect_type(m, self, is_whole(self), "an integer");
    return self.integer;
}

double expect_number(machine *m, value self) {
    expect_type(m, self, is_number(self), "a number");
    return is_whole(self) ? (double)self.integer : self.real;
}

int64_t optional_integer(machine *m, value argument, int64_t otherwise) {
    return is_given(argument) ? expect_integer(m, argument) : otherwise;
}

// Python's methods of lists, tuples and dicts.
#include "chat/jinja/builtins.h"

static value copy(machine *m, const call *c) {
    (void)m;
    return c->self;
}

static value count_equal(machine *m, const call *c) {
    int64_t count = 0;
    machine_spend(m, c->self.size);
    for (size_t i = 0; i < c->self.size; i++) {
        count += python_equal(m, list_at(c->self, i), c->at[0]);
    }
    return python_integer(count);
}

static value index_of(machine *m, const call *c) {
    const value none = python_none();
    const int64_t found =
        list_find(m, access_slice(m, c->self, c->at[1], c->at[2], none), c->at[0]);
    if (found < 0) {
        RAISE(m, "'index' did not find the item");
    }
    const size_t skipped = c->self.size - access_slice(m, c->self, c->at[1], none, none).size;
    return python_integer(found + (int64_t)skipped);
}

static value get(machine *m, const call *c) {
    const value found = dict_get(m, c->self.dict, c->at[0]);
    return found.kind != IS_ABSENT ? found : c->at[1].kind != IS_ABSENT ? c->at[1] : python_none();
}

static value view(machine *m, const call *c) {
    const dict *self = c->self.dict;
    return list_as(m, c->variant,
                   c->variant == IS_KEYS     ? self->keys
                   : c->variant == IS_VALUES ? self->values
                                             : dict_pairs(m, self));
}

const builtin JINJA_TUPLE_METHODS[] = {
    {"count", "value", count_equal, 0},
    {"index", "value start? stop?", index_of, 0},
    {0},
};

const builtin JINJA_LIST_METHODS[] = {
    {"count", "value", count_equal, 0},
    {"index", "value start? stop?", index_of, 0},
    {"copy", "", copy, 0},
    {.name = "append"},
    {.name = "clear"},
    {.name = "extend"},
    {.name = "insert"},
    {.name = "pop"},
    {.name = "remove"},
    {.name = "reverse"},
    {.name = "sort"},
    {0},
};

const builtin JINJA_DICT_METHODS[] = {
    {"get", "key default?", get, 0},
    {"items", "", view, IS_ITEMS},
    {"keys", "", view, IS_KEYS},
    {"values", "", view, IS_VALUES},
    {"copy", "", copy, 0},
    {.name = "clear"},
    {.name = "pop"},
    {.name = "popitem"},
    {.name = "setdefault"},
    {.name = "update"},
    {0},
};

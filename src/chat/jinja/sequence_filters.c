// The filters of sequences and dicts.
#include "base/sizes.h"
#include "chat/jinja/builtins.h"

enum { KEEPS = 1, BY_ATTRIBUTE = 2 };

static value length(machine *m, const call *c) {
    return python_integer((int64_t)access_length(m, c->self));
}

static value to_list(machine *m, const call *c) {
    return list_as(m, IS_LIST, access_items(m, c->self));
}

static value no_item(void) {
    return python_undefined(string_of("the sequence"), "is empty");
}

// The variant is the index: 0 or -1.
static value edge_item(machine *m, const call *c) {
    if (c->self.kind == IS_STRING) {
        return access_item(m, c->self, python_integer(c->variant));
    }
    if (c->self.kind == IS_GENERATOR && c->variant < 0) {
        RAISE(m, "a generator has no last item; pass it through 'list' first");
    }
    const value items = access_items(m, c->self);
    if (items.size == 0) {
        return no_item();
    }
    access_put_back(m, c->self, items, 1);
    return list_at(items, c->variant < 0 ? items.size - 1 : 0);
}

static value reverse(machine *m, const call *c) {
    const value items = list_reverse(m, access_items(m, c->self));
    if (c->self.kind == IS_STRING) {
        return string_join(m, string_of(""), items);
    }
    return c->self.kind == IS_GENERATOR ? list_as(m, IS_LIST, items) : list_generator(m, items);
}

static value join(machine *m, const call *c) {
    const value items = access_items(m, c->self);
    const value separator = c->at[0].kind == IS_ABSENT ? string_of("") : python_str(m, c->at[0]);
    value result = string_of("");
    for (size_t i = 0; i < items.size; i++) {
        if (i > 0) {
            string_append(m, &result, separator);
        }
        string_append(m, &result, python_str(m, access_path(m, list_at(items, i), c->at[1])));
    }
    return result;
}

static value sum(machine *m, const call *c) {
    const value items = access_items(m, c->self);
    value total = c->at[1].kind == IS_ABSENT ? python_integer(0) : c->at[1];
    machine_spend(m, items.size);
    for (size_t i = 0; i < items.size; i++) {
        total =
            python_calculate(m, OPERATOR_ADD, total, access_path(m, list_at(items, i), c->at[0]));
    }
    return total;
}

static value attribute(machine *m, const call *c) {
    const value found = access_member(m, c->self, expect_string(m, c->at[0]));
    return found.kind == IS_ABSENT ? python_undefined(c->at[0], "is not an attribute") : found;
}

static value pairs_of(machine *m, value self) {
    if (self.kind != IS_DICT) {
        expect_defined(m, self);
        RAISE(m, "expected a dict, not '%s'", python_type(self));
    }
    return dict_pairs(m, self.dict);
}

static value dict_items(machine *m, const call *c) {
    return list_generator(
        m, c->self.kind == IS_UNDEFINED ? list_empty(IS_LIST) : pairs_of(m, c->self));
}

static value key_of(machine *m, value item, value path, value case_sensitive) {
    const value key = access_path(m, item, path);
    machine_spend(m, 1);
    return key.kind == IS_STRING && !python_truth(case_sensitive)
               ? string_recase(m, key, CASE_LOWER)
               : key;
}

// `paths` is a list. Each key is a list too, so that equal parts need no order.
static value sort_by(machine *m, value items, value paths, value case_sensitive, bool descending) {
    value *parts = machine_allocate(m, items.size, paths.size * sizeof *parts);
    value *keys = machine_allocate(m, items.size, sizeof *keys);
    for (size_t i = 0; i < items.size; i++) {
        keys[i] = list_over(IS_LIST, parts, paths.size);
        for (size_t part = 0; part < paths.size; part++) {
            *parts++ = key_of(m, list_at(items, i), list_at(paths, part), case_sensitive);
        }
    }
    return list_sort(m, items, list_over(IS_LIST, keys, items.size), descending);
}

static value sort(machine *m, const call *c) {
    const value paths = c->at[2].kind == IS_STRING
                            ? builtin_call_method(m, c->at[2], "split", string_of(","))
                            : list_over(IS_LIST, &c->at[2], 1);
    return sort_by(m, access_items(m, c->self), paths, c->at[1], python_truth(c->at[0]));
}

static value sort_dict(machine *m, const call *c) {
    const value by = c->at[1].kind == IS_ABSENT ? string_of("key") : expect_string(m, c->at[1]);
    if (!string_is(by, "key") && !string_is(by, "value")) {
        RAISE(m, "'dictsort' sorts by 'key' or by 'value'");
    }
    const value path = python_integer(string_is(by, "value"));
    return sort_by(m, pairs_of(m, c->self), list_over(IS_LIST, &path, 1), c->at[0],
                   python_truth(c->at[2]));
}

// The variant is the order that a better item has to the best so far.
static value extreme(machine *m, const call *c) {
    const value items = access_items(m, c->self);
    value best = no_item();
    value best_key = {0};
    for (size_t i = 0; i < items.size; i++) {
        const value key = key_of(m, list_at(items, i), c->at[1], c->at[0]);
        if (i == 0 || python_compare(m, key, best_key) == c->variant) {
            best = list_at(items, i);
            best_key = key;
        }
    }
    return best;
}

static value unique(machine *m, const call *c) {
    const value items = access_items(m, c->self);
    dict *seen = dict_new(m, IS_DICT).dict;
    for (size_t i = 0; i < items.size; i++) {
        const value key = key_of(m, list_at(items, i), c->at[1], c->at[0]);
        if (dict_get(m, seen, key).kind == IS_ABSENT) {
            dict_set(m, seen, key, list_at(items, i));
        }
    }
    return list_generator(m, seen->values);
}

static value group_by(machine *m, const call *c) {
    const value items = access_items(m, c->self);
    value keys = list_empty(IS_LIST);
    for (size_t i = 0; i < items.size; i++) {
        const value key = access_path_or(m, list_at(items, i), c->at[0], c->at[1]);
        list_push(m, &keys, key_of(m, key, python_none(), c->at[2]));
    }
    const value sorted = list_sort(m, items, keys, false);
    value groups = list_empty(IS_LIST);
    keys = list_sort(m, keys, keys, false);
    for (size_t start = 0, end = 1; end <= sorted.size; end++) {
        if (end == sorted.size || !python_equal(m, list_at(keys, start), list_at(keys, end))) {
            const value key = access_path_or(m, list_at(sorted, start), c->at[0], c->at[1]);
            value pair = list_pair(m, key, list_slice(m, sorted, start, end - start, 1));
            pair.group = true;
            list_push(m, &groups, pair);
            start = end;
        }
    }
    return groups;
}

static value columns(machine *m, const call *c) {
    const value items = list_as(m, IS_LIST, access_items(m, c->self));
    const int64_t count = expect_integer(m, c->at[0]);
    value parts = list_empty(IS_LIST);
    if (count < 1) {
        RAISE(m, "'slice' needs a count of 1 or more");
    }
    for (size_t i = 0, at = 0; i < (size_t)count; i++) {
        const bool longer = i < items.size % (size_t)count;
        value part = list_slice(m, items, at, items.size / (size_t)count + longer, 1);
        at += part.size;
        if (!longer && is_given(c->at[1])) {
            list_push(m, &part, c->at[1]);
        }
        list_push(m, &parts, part);
    }
    return list_generator(m, parts);
}

static value batch(machine *m, const call *c) {
    const value items = list_as(m, IS_LIST, access_items(m, c->self));
    const int64_t size = expect_integer(m, c->at[0]);
    value batches = list_empty(IS_LIST);
    if (size < 1) {
        RAISE(m, "'batch' needs a size of 1 or more");
    }
    for (size_t at = 0; at < items.size; at += (size_t)size) {
        value part = list_slice(m, items, at, MIN((size_t)size, items.size - at), 1);
        while (is_given(c->at[1]) && part.size < (size_t)size) {
            list_push(m, &part, c->at[1]);
        }
        list_push(m, &batches, part);
    }
    return list_generator(m, batches);
}

// The filter or test that the argument `index` names; `given` is left with those after it.
static const builtin *take_builtin(machine *m, arguments *given, size_t index, bool test) {
    const value all = given->positional;
    const value name = expect_string(m, list_at(all, index));
    const builtin *found = test ? builtin_test(name) : builtin_filter(name);
    if (!found) {
        builtin_refuse(m, test, name);
    }
    given->positional = list_slice(m, all, index + 1, all.size - index - 1, 1);
    return found;
}

static value attribute_or_default(machine *m, const call *c) {
    return access_path_or(m, c->self, c->at[0], c->at[1]);
}

// Jinja's map and select take anything false, such as None, for an empty sequence.
static value items_if_true(machine *m, value self) {
    return python_truth(self) ? access_items(m, self) : list_empty(IS_LIST);
}

static value map(machine *m, const call *c) {
    static const builtin BY_PATH = {"map", "attribute default?", attribute_or_default, 0};
    const value items = items_if_true(m, c->self);
    arguments given = c->rest;
    const builtin *filter = items.size == 0 || given.positional.size == 0
                                ? &BY_PATH
                                : take_builtin(m, &given, 0, false);
    value *mapped = machine_allocate(m, items.size, sizeof *mapped);
    for (size_t i = 0; i < items.size; i++) {
        mapped[i] = builtin_call(m, filter, list_at(items, i), given);
    }
    return list_generator(m, list_over(IS_LIST, mapped, items.size));
}

static value choose(machine *m, const call *c) {
    const value items = items_if_true(m, c->self);
    const size_t skipped = c->variant & BY_ATTRIBUTE ? 1 : 0;
    arguments given = c->rest;
    if (given.positional.size < skipped) {
        RAISE(m, "'selectattr' and 'rejectattr' need an attribute");
    }
    const value path = skipped ? list_at(given.positional, 0) : python_none();
    const bool tested = items.size > 0 && given.positional.size > skipped;
    const builtin *test = tested ? take_builtin(m, &given, skipped, true) : NULL;
    value chosen = list_empty(IS_LIST);
    machine_spend(m, items.size);
    for (size_t i = 0; i < items.size; i++) {
        const value key = access_path(m, list_at(items, i), path);
        if (python_truth(test ? builtin_call(m, test, key, given) : key) == (c->variant & KEEPS)) {
            list_push(m, &chosen, list_at(items, i));
        }
    }
    return list_generator(m, chosen);
}

const builtin JINJA_SEQUENCE_FILTERS[] = {
    {"length", "", length, 0},
    {"count", "", length, 0},
    {"list", "", to_list, 0},
    {"first", "", edge_item, 0},
    {"last", "", edge_item, -1},
    {"reverse", "", reverse, 0},
    {"join", "d? attribute?", join, 0},
    {"sum", "attribute? start?", sum, 0},
    {"attr", "name", attribute, 0},
    {"items", "", dict_items, 0},
    {"sort", "reverse? case_sensitive? attribute?", sort, 0},
    {"dictsort", "case_sensitive? by? reverse?", sort_dict, 0},
    {"min", "case_sensitive? attribute?", extreme, -1},
    {"max", "case_sensitive? attribute?", extreme, 1},
    {"unique", "case_sensitive? attribute?", unique, 0},
    {"batch", "linecount fill_with?", batch, 0},
    {"slice", "slices fill_with?", columns, 0},
    {"groupby", "attribute default? case_sensitive?", group_by, 0},
    {"map", "**", map, 0},
    {"select", "**", choose, KEEPS},
    {"reject", "**", choose, 0},
    {"selectattr", "**", choose, KEEPS | BY_ATTRIBUTE},
    {"rejectattr", "**", choose, BY_ATTRIBUTE},
    {0},
};

// Attributes, items, slices and iteration.
#include "chat/jinja/access.h"

#include "base/sizes.h"
#include "chat/jinja/builtins.h"
#include "chat/jinja/interpreter.h"

value access_member(machine *m, value self, value name) {
    expect_defined(m, self);
    const builtin *method = builtin_method(self, name);
    if (method && !method->run) {
        return python_undefined(name, "would change its object, which a template may not do");
    }
    if (method) {
        value *owner = NEW(m, value);
        *owner = self;
        return (value){.kind = IS_FUNCTION, .state = owner, .function = method};
    }
    if (self.kind == IS_NAMESPACE && name.size > 0 && name.bytes[0] != '_') {
        return dict_get(m, self.dict, name);
    }
    if (self.group && (string_is(name, "grouper") || string_is(name, "list"))) {
        return list_at(self, string_is(name, "list"));
    }
    if (self.kind == IS_CYCLER && string_is(name, "current")) {
        return list_at(self.state[0], (size_t)self.state[1].integer);
    }
    return self.kind == IS_LOOP ? loop_attribute(m, self.loop, name) : (value){0};
}

static value missing(value self, value key) {
    if (key.kind != IS_STRING) {
        return python_undefined(string_of(python_type(self)), "has no such item");
    }
    return python_undefined(key, self.kind == IS_DICT   ? "is not a key or method of this dict"
                                 : self.kind == IS_NONE ? "is not an attribute of None"
                                                        : "is not a known attribute or method");
}

value access_attribute(machine *m, value self, value name) {
    value found = access_member(m, self, name);
    if (found.kind == IS_ABSENT && self.kind == IS_DICT) {
        found = dict_get(m, self.dict, name);
    }
    return found.kind == IS_ABSENT ? missing(self, name) : found;
}

static bool is_indexed(value self) {
    return self.kind >= IS_STRING && self.kind <= IS_RANGE;
}

static value item_at(machine *m, value self, int64_t index) {
    if (self.kind == IS_STRING) {
        const size_t start = string_offset(m, self, index);
        size_t end = start;
        if (start >= self.size) {
            return (value){0};
        }
        string_next(self, &end);
        return string_part(self, start, end);
    }
    const size_t at = (size_t)index + (index < 0 ? self.size : 0);
    return at < self.size ? list_at(self, at) : (value){0};
}

value access_item(machine *m, value self, value key) {
    value found = {0};
    expect_defined(m, self);
    if (self.kind == IS_DICT && key.kind != IS_LIST && key.kind != IS_DICT) {
        found = dict_get(m, self.dict, key);
    } else if (is_indexed(self) && is_whole(key)) {
        found = item_at(m, self, key.integer);
    }
    if (found.kind == IS_ABSENT && key.kind == IS_STRING) {
        found = access_member(m, self, key);
    }
    return found.kind == IS_ABSENT ? missing(self, key) : found;
}

value access_key(value text) {
    int64_t number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] < '0' || text.bytes[i] > '9' || i == 18) {
            return text;
        }
        number = number * 10 + (text.bytes[i] - '0');
    }
    return text.size > 0 ? python_integer(number) : text;
}

static value item_or(machine *m, value self, value key, value fallback) {
    const value found = access_item(m, self, key);
    return found.kind == IS_UNDEFINED && is_given(fallback) ? fallback : found;
}

value access_path_or(machine *m, value self, value path, value fallback) {
    if (path.kind != IS_STRING) {
        return is_given(path) ? item_or(m, self, path, fallback) : self;
    }
    for (size_t start = 0; start <= path.size;) {
        const size_t dot = string_find(m, path, string_of("."), start);
        const size_t end = MIN(dot, path.size);
        self = item_or(m, self, access_key(string_part(path, start, end)), fallback);
        start = end + 1;
    }
    return self;
}

value access_path(machine *m, value self, value path) {
    return access_path_or(m, self, path, python_none());
}

static size_t string_bound(machine *m, value self, value bound, int64_t otherwise) {
    const int64_t index = optional_integer(m, bound, otherwise);
    const size_t offset = string_offset(m, self, index);
    return offset != NOWHERE ? offset : index < 0 ? 0 : self.size;
}

static int64_t list_bound(machine *m, int64_t size, value bound, int64_t otherwise, bool back) {
    const int64_t index = optional_integer(m, bound, otherwise);
    return index < 0 ? MAX(index + size, -(int64_t)back) : MIN(index, size - back);
}

value access_slice(machine *m, value self, value start, value stop, value step) {
    if (!is_indexed(self)) {
        expect_defined(m, self);
        RAISE(m, "a '%s' cannot be sliced", python_type(self));
    }
    const int64_t stride = optional_integer(m, step, 1);
    if (stride == 0) {
        RAISE(m, "the step of a slice cannot be zero");
    }
    if (self.kind == IS_STRING && stride == 1) {
        const size_t from = string_bound(m, self, start, 0);
        const size_t to = string_bound(m, self, stop, INT64_MAX);
        return string_part(self, from, MAX(from, to));
    }
    if (self.kind == IS_STRING) {
        const value chosen = access_slice(m, access_items(m, self), start, stop, step);
        return string_join(m, string_of(""), chosen);
    }
    const bool back = stride < 0;
    const int64_t size = (int64_t)self.size;
    const int64_t first = list_bound(m, size, start, back ? INT64_MAX : 0, back);
    const int64_t end = list_bound(m, size, stop, back ? INT64_MIN : INT64_MAX, back);
    const bool any = back ? first > end : first < end;
    const int64_t count = any ? (end - first + (back ? 1 : -1)) / stride + 1 : 0;
    return list_slice(m, self, (size_t)first, (size_t)count, stride);
}

static value characters_of(machine *m, value self) {
    const size_t count = string_length(m, self);
    value *characters = machine_allocate(m, count, sizeof *characters);
    machine_spend(m, count);
    for (size_t i = 0, at = 0; i < count; i++) {
        const size_t start = at;
        string_next(self, &at);
        characters[i] = string_part(self, start, at);
        characters[i].markup = false;
    }
    return list_over(IS_LIST, characters, count);
}

value access_items(machine *m, value self) {
    if (is_listed(self)) {
        return self;
    }
    switch (self.kind) {
        case IS_UNDEFINED:
            return list_empty(IS_LIST);
        case IS_STRING:
            return characters_of(m, self);
        case IS_DICT:
            return self.dict->keys;
        case IS_GENERATOR: {
            const value items = *self.state;
            *self.state = list_empty(IS_LIST);
            return items;
        }
        default:
            RAISE(m, "cannot loop over a '%s'", python_type(self));
    }
}

void access_put_back(machine *m, value self, value items, size_t used) {
    if (self.kind == IS_GENERATOR) {
        *self.state = list_slice(m, items, used, items.size - used, 1);
    }
}

size_t access_length(machine *m, value self) {
    if (self.kind == IS_STRING) {
        return string_length(m, self);
    }
    if (self.kind == IS_LOOP) {
        return (size_t)loop_attribute(m, self.loop, string_of("length")).integer;
    }
    if (!is_listed(self) && self.kind != IS_DICT && self.kind != IS_UNDEFINED) {
        RAISE(m, "a '%s' has no length", python_type(self));
    }
    return access_items(m, self).size;
}

// Lists, tuples and dicts, and the stores that lists share with strings.
#ifndef CHAT_JINJA_COLLECTIONS_H
#define CHAT_JINJA_COLLECTIONS_H

#include "chat/jinja/value.h"

// Makes the string or list `self` go on with `tail`. Neither is empty or reversed.
void window_join(machine *m, value *self, value tail);

static inline value list_empty(value_kind kind) {
    return (value){.kind = kind};
}

static inline value list_at(value self, size_t index) {
    if (self.kind == IS_RANGE) {
        return python_integer((int64_t)((uint64_t)self.integer + index * (uint64_t)self.step));
    }
    return self.items[self.reversed ? self.size - 1 - index : index];
}

// Borrows `items`.
static inline value list_over(value_kind kind, const value *items, size_t count) {
    return (value){.kind = kind, .items = items, .size = count};
}

void list_push(machine *m, value *self, value item);
void list_extend(machine *m, value *self, value tail);
value list_pair(machine *m, value first, value second);

// The items of anything that list_at reads, as a list or a tuple.
value list_as(machine *m, value_kind kind, value source);

// `count` items from `first` on, `step` apart.
value list_slice(machine *m, value self, size_t first, size_t count, int64_t step);
value list_reverse(machine *m, value self);

// The index of the first equal item, or -1.
int64_t list_find(machine *m, value self, value item);

// `self` in the order of `keys`, one for each item. Stable.
value list_sort(machine *m, value self, value keys, bool descending);

value list_generator(machine *m, value items);

// Keeps the order of insertion.
typedef struct dict {
    value keys, values;  // lists
    uint32_t *slots;     // 1 + an index into them, by hash; NULL while they are short
    size_t slot_count;
} dict;

value dict_new(machine *m, value_kind kind);

// Absent if there is no such key.
value dict_get(machine *m, const dict *self, value key);
void dict_set(machine *m, dict *self, value key, value item);

// A list of (key, value) tuples.
value dict_pairs(machine *m, const dict *self);

#endif

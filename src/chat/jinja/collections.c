// Growing windows, lists and ordered dicts.
#include "chat/jinja/collections.h"

#include "base/sizes.h"

enum { LEAST_STRING_ROOM = 16, LONGEST_UNHASHED = 8 };

static void store_write(machine *m, store *self, size_t at, value part, size_t size) {
    machine_spend(m, size / ((size_t)4 * BYTES_PER_STEP));
    memcpy(self->data + at, part.bytes, size);
    if (self->marks && part.store) {
        memcpy(self->marks + at, part.store->marks + (part.bytes - part.store->data), size);
    } else if (self->marks && part.untrusted) {
        memset(self->marks + at, 1, size);
    }
}

static store *store_new(machine *m, bool marked, size_t before, size_t capacity) {
    store *self = NEW(m, store);
    self->data = machine_allocate(m, capacity, 1);
    self->marks = marked ? machine_allocate(m, capacity, 1) : NULL;
    self->start = before;
    self->end = before;
    self->capacity = capacity;
    return self;
}

static void store_append(machine *m, store *self, value part, size_t size) {
    store_write(m, self, self->end, part, size);
    self->end += size;
}

void window_join(machine *m, value *self, value tail) {
    const bool text = self->kind == IS_STRING;
    const size_t unit = text ? 1 : sizeof(value);
    const size_t head_size = self->size * unit;
    const size_t tail_size = tail.size * unit;
    const size_t count = self->size + tail.size;
    if (text && count > LONGEST_STRING) {
        REFUSE(m, "a string or the output is longer than %d MiB", LONGEST_STRING >> 20);
    }
    store *home = self->store;
    if (home && self->bytes + head_size == home->data + home->end &&
        tail_size <= home->capacity - home->end) {
        store_append(m, home, tail, tail_size);
    } else if (tail.store && tail.bytes == tail.store->data + tail.store->start &&
               head_size <= tail.store->start) {
        home = tail.store;
        home->start -= head_size;
        store_write(m, home, home->start, *self, head_size);
        self->bytes = home->data + home->start;
    } else {
        const size_t room = (count / 2 + (text ? LEAST_STRING_ROOM : 0)) * unit;
        home = store_new(m, text, room, count * unit + 2 * room);
        store_append(m, home, *self, head_size);
        store_append(m, home, tail, tail_size);
        self->bytes = home->data + home->start;
    }
    self->store = home;
    self->size = count;
}

void list_push(machine *m, value *self, value item) {
    machine_spend(m, 1);
    if (self->size > 0) {
        window_join(m, self, list_over(IS_LIST, &item, 1));
        return;
    }
    value *first = NEW(m, value);
    *first = item;
    *self = list_over(self->kind, first, 1);
}

static value copy_items(machine *m, value source, size_t first, size_t count, int64_t step) {
    machine_spend(m, count);
    value *items = machine_allocate(m, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = list_at(source, first + i * (size_t)step);
    }
    return list_over(source.kind, items, count);
}

value list_as(machine *m, value_kind kind, value source) {
    if (source.kind == IS_RANGE || source.reversed) {
        source = copy_items(m, source, 0, source.size, 1);
    }
    source.kind = kind;
    return source;
}

void list_extend(machine *m, value *self, value tail) {
    if (self->size == 0) {
        *self = list_as(m, self->kind, tail);
    } else if (tail.size > 0) {
        *self = list_as(m, self->kind, *self);
        window_join(m, self, list_as(m, self->kind, tail));
    }
}

value list_pair(machine *m, value first, value second) {
    const value both[] = {first, second};
    return copy_items(m, list_over(IS_TUPLE, both, 2), 0, 2, 1);
}

value list_slice(machine *m, value self, size_t first, size_t count, int64_t step) {
    self.group = false;
    if (self.kind == IS_RANGE) {
        self.integer = list_at(self, first).integer;
        self.step = (int64_t)((uint64_t)self.step * (uint64_t)step);
    } else if (count == 0) {
        return list_empty(self.kind);
    } else if (step == 1 || step == -1) {
        const size_t lowest = step == 1 ? first : first + 1 - count;
        self.items += self.reversed ? self.size - lowest - count : lowest;
        self.reversed = self.reversed != (step == -1);
    } else {
        return copy_items(m, self, first, count, step);
    }
    self.size = count;
    return self;
}

value list_reverse(machine *m, value self) {
    return list_slice(m, self, self.size - 1, self.size, -1);
}

int64_t list_find(machine *m, value self, value item) {
    for (size_t i = 0; i < self.size; i++) {
        machine_spend(m, 1);
        if (python_equal(m, list_at(self, i), item)) {
            return (int64_t)i;
        }
    }
    return -1;
}

// A merge sort of its own, since a failed comparison must not jump out of qsort.
value list_sort(machine *m, value self, value keys, bool descending) {
    const size_t count = self.size;
    size_t *order = machine_allocate(m, 2 * count, sizeof *order);
    size_t *merged = order + count;
    for (size_t i = 0; i < count; i++) {
        order[i] = i;
    }
    for (size_t width = 1; width < count; width *= 2) {
        machine_spend(m, count);
        for (size_t start = 0; start < count; start += 2 * width) {
            const size_t middle = MIN(start + width, count);
            const size_t end = MIN(middle + width, count);
            for (size_t at = start, left = start, right = middle; at < end; at++) {
                const bool overtakes =
                    left == middle || (right < end && python_compare(m, list_at(keys, order[right]),
                                                                     list_at(keys, order[left])) ==
                                                          (descending ? 1 : -1));
                merged[at] = order[overtakes ? right++ : left++];
            }
        }
        memcpy(order, merged, count * sizeof *order);
    }
    value *items = machine_allocate(m, count, sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = list_at(self, order[i]);
    }
    return list_over(IS_LIST, items, count);
}

value list_generator(machine *m, value items) {
    value *remaining = NEW(m, value);
    *remaining = items;
    return (value){.kind = IS_GENERATOR, .state = remaining};
}

value dict_new(machine *m, value_kind kind) {
    dict *self = NEW(m, dict);
    self->keys = list_empty(IS_LIST);
    self->values = list_empty(IS_LIST);
    return (value){.kind = kind, .dict = self};
}

// The slot of `key`, or the free one where it belongs.
static uint32_t *find_slot(machine *m, const dict *self, value key) {
    for (uint64_t probe = python_hash(m, key);; probe++) {
        uint32_t *slot = &self->slots[probe & (self->slot_count - 1)];
        machine_spend(m, 1);
        if (*slot == 0 || python_equal(m, list_at(self->keys, *slot - 1), key)) {
            return slot;
        }
    }
}

static int64_t find_key(machine *m, const dict *self, value key) {
    if (self->slots) {
        return (int64_t)*find_slot(m, self, key) - 1;
    }
    if (key.kind != IS_STRING) {
        python_hash(m, key);  // for its refusals
    }
    return list_find(m, self->keys, key);
}

value dict_get(machine *m, const dict *self, value key) {
    const int64_t index = find_key(m, self, key);
    return index < 0 ? (value){0} : list_at(self->values, (size_t)index);
}

void dict_set(machine *m, dict *self, value key, value item) {
    const int64_t index = find_key(m, self, key);
    if (index >= 0) {
        // Only a namespace changes after it is built, and nothing else sees its list of values.
        ((value *)self->values.items)[index] = item;
        return;
    }
    list_push(m, &self->keys, key);
    list_push(m, &self->values, item);
    const size_t count = self->keys.size;
    if (count <= LONGEST_UNHASHED) {
        return;
    }
    size_t indexed = count - 1;
    if (2 * count > self->slot_count) {
        self->slot_count = MAX(2 * self->slot_count, (size_t)4 * LONGEST_UNHASHED);
        self->slots = machine_allocate(m, self->slot_count, sizeof *self->slots);
        indexed = 0;
    }
    for (; indexed < count; indexed++) {
        *find_slot(m, self, list_at(self->keys, indexed)) = (uint32_t)indexed + 1;
    }
}

value dict_pairs(machine *m, const dict *self) {
    value *pairs = machine_allocate(m, self->keys.size, sizeof *pairs);
    for (size_t i = 0; i < self->keys.size; i++) {
        pairs[i] = list_pair(m, list_at(self->keys, i), list_at(self->values, i));
    }
    return list_over(IS_LIST, pairs, self->keys.size);
}

// What the machine's parts share: positions inside objects and arrays, and the terms between them.
#ifndef GUIDE_SCHEMA_POSITIONS_H
#define GUIDE_SCHEMA_POSITIONS_H

#include "base/map.h"
#include "guide/schema/shape.h"

enum { BARE = 0, QUOTED = 1 };  // numbers and literals; the contents of strings

// All that the rest of an object or array depends on. It is hashed as bytes, so it has no padding.
typedef struct position {
    const object_shape *object;  // one of these two
    const array_shape *array;
    distance owed;      // the length of the required properties that are still to come
    uint32_t required;  // how many those are
    // In the schema's order, the first property that may still come. In any order, the number of
    // the set of those that have come.
    uint32_t written;
    uint32_t count;     // of members, but no higher than it can matter
    uint32_t progress;  // the demands that are met, or the tallies as one number
    term used[2];       // the names or items that must not come again
    // What distances take to be used; names too long to matter are left out.
    // A binding's guess does not know the text that was just read,
    // and takes it for the shortest one, so that the truth is never farther from the end.
    term counted[2];
    uint32_t opening;  // 1 before the opening bracket
    uint32_t reading;  // for a binding: the class of the name, or BARE or QUOTED for an item
} position;

// What machine_take_shortest found.
typedef struct taken_string {
    distance length;
    term counted;
} taken_string;

typedef struct machine {
    terms *pool;
    shape_graph graph;
    bool any_order;
    term space;
    term comma;        // with the whitespace after it
    term colon;        // with the whitespace around it
    distance *fewest;  // by set
    term *values;      // by set, or TERM_NOTHING until it is needed
    interner positions;
    interner written_sets;
    interner taken_keys;  // of (strings, counted), numbered as `taken`
    taken_string *taken;
    size_t taken_capacity;
    interner piece_keys;  // of the text of long names and items, numbered as `pieces`
    term *pieces;
    size_t piece_capacity;
    buffer scratch;
} machine;

// Any value of a set.
term machine_value(machine *self, set_id set);

// The rule for what follows `at`, whose distance is `rest`.
term machine_rule(machine *self, const position *at, distance rest);

// A binding for the scalar that ends at `at`, which does not count it yet.
term machine_binding(machine *self, const position *at, term guess, bool loose);

// The body of a rule, given its members (from their first byte on) and whether it may close.
term machine_body(machine *self, const position *at, term members, bool closes);

// The distance of a position, given that of its remaining members with a comma before each.
distance machine_rest(const machine *self, const position *at, distance members);

// The length of the shortest string of `strings` that is not in `*counted`, to which it is added.
distance machine_take_shortest(machine *self, term strings, term *counted);

distance object_rest(machine *self, const position *at);
position object_start(machine *self, const object_shape *shape);
term object_expand(machine *self, const position *at);
term object_bind(machine *self, position at, term name);

distance array_rest(machine *self, const position *at);
term array_expand(machine *self, const position *at);
term array_bind(machine *self, position at, term item);

static inline distance byte_length(const machine *self, char byte) {
    return terms_text_distance(self->pool, &byte, 1);
}

static inline distance quoted_length(const machine *self, distance contents) {
    return distance_add(contents, 2 * byte_length(self, '"'));
}

static inline term after_byte(machine *self, char byte, term rest) {
    return term_prefix(self->pool, &byte, 1, rest);
}

#endif

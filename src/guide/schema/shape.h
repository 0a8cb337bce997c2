// A JSON Schema with its logic worked out: sets of values as plain alternatives, with no
// references, negations or keywords left. normalize.h makes this, and machine.h turns it to a term.
//
// A set may turn out to hold no finite value; the machine finds that out and prunes it.
#ifndef GUIDE_SCHEMA_SHAPE_H
#define GUIDE_SCHEMA_SHAPE_H

#include <stdlib.h>

#include "base/arena.h"
#include "guide/term/term.h"

enum {
    MAX_DEMANDS = 4,           // on one object
    MAX_TALLIES = 4,           // on one array
    MAX_TALLY_STATES = 256,    // the product, over an array's tallies, of 1 + (most, or else least)
    MAX_TALLIED_LEAST = 1000,  // minItems, and the prefix, of an array with tallies
    MAX_DISTINCT_LEAST = 256,  // minItems with uniqueItems; minProperties beyond the named ones
};

// An index into shape_graph.sets.
typedef uint32_t set_id;

// A way to fill a place. Bit i of `counts` is set if it counts for demand or tally i. Choices may
// overlap, unless they differ in a tally that has an upper bound.
typedef struct choice {
    set_id values;
    uint32_t counts;
} choice;

typedef struct choice_list {
    const choice *items;
    size_t count;  // 0 where nothing may stand
} choice_list;

typedef struct tally {
    uint32_t least;
    uint32_t most;  // or TERM_UNBOUNDED
} tally;

typedef struct array_shape {
    const choice_list *prefix;
    uint32_t prefix_count;
    choice_list rest;
    uint32_t least;
    uint32_t most;  // or TERM_UNBOUNDED
    tally tallies[MAX_TALLIES];
    uint32_t tally_count;
    // No item comes twice. Then there is no prefix and no tally, and `rest` is one choice, whose
    // set has no arrays or objects and one spelling for each of its values.
    bool unique;
} array_shape;

typedef struct property {
    const char *name;  // in SPELLING_JSON, without quotes
    size_t name_size;
    set_id values;
    bool required;
} property;

// Properties that the schema does not name.
typedef struct extra_class {
    // In SPELLING_JSON, without quotes, and holding no property's name. Masks are quickest for
    // term_minus(names in general, the union of the named ones).
    term names;
    choice value;
} extra_class;

typedef struct object_shape {
    const property *properties;  // in the schema's order
    uint32_t property_count;
    const extra_class *extras;  // the names of two are the same term, or have no string in common
    uint32_t extra_count;
    uint32_t least;
    uint32_t most;  // or TERM_UNBOUNDED
    // Each demand must be met by an extra property. Classes that meet one have infinite names.
    uint32_t demand_count;
} object_shape;

typedef struct value_set {
    term scalars;  // null, true, false and numbers, as they are to be written
    // What stands between the quotes. Strings that are bound only in length should be a plain
    // term_repeat of term_any_json_spelling (of term_any_character if they must be unique).
    term strings;
    const array_shape *arrays;
    size_t array_count;
    const object_shape *objects;
    size_t object_count;
    bool anything;  // every JSON value; the fields above are then unused
} value_set;

typedef struct shape_graph {
    value_set *sets;  // malloc'd; only those that the root reaches
    size_t count;
    set_id root;
    arena memory;  // all that the sets point to
} shape_graph;

static inline void shape_graph_free(shape_graph *self) {
    free(self->sets);
    arena_free(&self->memory);
}

#endif

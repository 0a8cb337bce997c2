// A schema as propositional logic about one JSON value. Formulas are interned, and a set of values
// is just a literal: a formula or its negation.
#ifndef GUIDE_SCHEMA_FORMULA_H
#define GUIDE_SCHEMA_FORMULA_H

#include "guide/schema/source.h"

typedef enum value_type {
    TYPE_NULL,
    TYPE_BOOLEAN,
    TYPE_NUMBER,
    TYPE_STRING,
    TYPE_ARRAY,
    TYPE_OBJECT,
    TYPE_COUNT,
} value_type;

enum { ALL_TYPES = (1 << TYPE_COUNT) - 1 };  // a bit for each

// Twice the number of a formula, plus one if it is negated.
typedef uint32_t literal;

enum { ALWAYS = 0, NEVER = 1 };

// A scalar, which may be a property's name; or a position in an array.
typedef uint32_t constant_id;

enum { NO_KEY = 0, CONSTANT_NULL, CONSTANT_FALSE, CONSTANT_TRUE };

typedef struct constant {
    value_type type;
    bool pointed;      // an enum has it with a point or an exponent
    const char *text;  // of a string
    size_t size;       // of a string; or the position
    const decimal *number;
    const char *spelling;  // see constant_spelling
    size_t spelling_size;
    uint32_t latest;  // 1 + the last fact on the trail that has this key
    uint32_t stamp;
} constant;

// From IS_INTEGER on, a formula speaks of one type, and is true of all others. A `child` is about
// an item, a property's value or its name, and must go through formula_child.
typedef enum formula_kind {
    OF_TYPES,
    ALL_OF,        // list
    ONE_OF,        // list
    LATER,         // a: a node that may not have been read yet; only ever a child
    AMONG,         // list: sorted constants
    IS_INTEGER,    // a: whether 1.0 is none
    BELOW,         // a: constant, b: or equal
    MULTIPLE,      // a: term, b: a simpler one that holds the same integers
    MATCHES,       // a: term
    IN_FORMAT,     // a: term
    SIZE_FROM,     // a: the least length, or number of items or properties
    UNENFORCED,    // a: tells it from others; of TYPE_COUNT if it speaks of all types
    ALL_DISTINCT,  // a: tells it from others
    HAS,           // a: key
    MEMBER,        // a: key, b: child that holds if the key is there
    EACH,          // a: child that selects names, b: child that holds for their values
    TALLY,         // from position a, at least c items satisfy child b
    EVALUATED,     // for node a: the names or the items that child b selects, and c leading items
    UNEVALUATED,   // for node a: child b holds for the rest, c: implies all its EVALUATED
} formula_kind;

// What is known of a literal.
typedef struct literal_memo {
    uint32_t assumed;  // 1 + its place on the trail
    uint32_t sets[2];  // 1 + its set: in any spelling, and in one
    uint32_t names;    // 1 + its strings as a term
    uint32_t stamp;
    uint8_t probed;     // types
    uint8_t disproved;  // types
} literal_memo;

typedef struct formula {
    uint8_t kind;
    uint8_t type;
    uint8_t may;   // the types of which it may be true
    uint8_t must;  // the types of which it is always true
    uint32_t a, b, c;
    uint32_t count;
    const uint32_t *list;
    const char *reason;  // of UNENFORCED
    origin from;         // where it was first met
    literal_memo memos[2];
} formula;

// A subschema, as reached through certain resources with dynamic anchors.
typedef struct schema_node {
    const place *at;
    const struct dynamic_scope *scope;
    origin from;
    enum { NODE_UNREAD, NODE_READING, NODE_READ } state;
    literal meaning;
    bool marking;  // unevaluated.c is inside it
} schema_node;

typedef struct logic {
    schema_source source;
    terms *pool;
    origin current;         // given to new formulas
    origin negated_format;  // the first that kept strings out for not being surely outside it
    interner formula_keys;
    formula **formulas;
    size_t formula_capacity;
    interner constant_keys;
    constant **constants;
    size_t constant_capacity;
    interner node_keys;
    schema_node **nodes;
    size_t node_capacity;
    interner scope_keys;
    struct dynamic_scope **scopes;
    size_t scope_capacity;
    uint32_t *stack;  // lists being built
    size_t stack_size;
    size_t stack_capacity;
    buffer scratch;
    uint32_t stamp;
    uint32_t depth;
    uint64_t steps;
} logic;

// After a failure, functions give NEVER or NO_KEY, which are safe to use if logic_open succeeded.
bool logic_open(logic *self);
void logic_free(logic *self);

static inline bool logic_ok(const logic *self) {
    return self->source.status == TL_OK;
}

// Counts work against the limit for a whole schema. False after any failure.
bool logic_spend(logic *self, size_t steps);

// Turns a failure of the pool of terms into one about `about`.
void logic_check_pool(logic *self, origin about);

// Zeroed, and freed with the logic.
void *logic_allocate(logic *self, size_t count, size_t item_size);

void logic_push(logic *self, uint32_t word);

// Takes terms off the stack, from `start`.
term logic_pop_union(logic *self, size_t start);

static inline literal negated(literal it) {
    return it ^ 1;
}

static inline bool is_negated(literal it) {
    return it & 1;
}

static inline formula *formula_of(const logic *self, literal it) {
    return self->formulas[it / 2];
}

static inline literal_memo *memo_of(const logic *self, literal it) {
    return &formula_of(self, it)->memos[it & 1];
}

static inline unsigned types_allowed(const logic *self, literal it) {
    const formula *form = formula_of(self, it);
    return is_negated(it) ? ALL_TYPES & ~form->must : form->may;
}

static inline bool allows_type(const logic *self, literal it, value_type type) {
    return types_allowed(self, it) >> type & 1;
}

static inline literal formula_child(const logic *self, literal it) {
    const formula *form = formula_of(self, it);
    return form->kind == LATER ? self->nodes[form->a]->meaning ^ (it & 1) : it;
}

literal formula_types(logic *self, unsigned types);
literal formula_atom(logic *self, formula_kind kind, value_type type, uint32_t a, uint32_t b,
                     uint32_t c);
literal formula_size_from(logic *self, value_type type, uint64_t least);

// Refused with `reason`, which is copied, if a value's validity turns out to depend on it.
literal formula_unenforced(logic *self, value_type type, const char *reason);

// These take their members off the stack, from `start`.
literal formula_all(logic *self, size_t start);
literal formula_any(logic *self, size_t start);
literal formula_one(logic *self, size_t start);
literal formula_among(logic *self, size_t start);

literal formula_and(logic *self, literal a, literal b);
literal formula_or(logic *self, literal a, literal b);
literal formula_if(logic *self, literal condition, literal then, literal otherwise);

// `it` for values of `type`, and true for the rest.
literal formula_for(logic *self, value_type type, literal it);

bool formula_lists(const formula *among, constant_id value);

// constants.c

bool constants_open(logic *self);
constant_id constant_of_string(logic *self, const char *text, size_t size);
constant_id constant_of_position(logic *self, size_t position);
constant_id constant_of_scalar(logic *self, const json_t *json);

// A string's constant with `spelling` filled in, in SPELLING_JSON.
const constant *constant_spelling(logic *self, constant_id id);

// Equality with any item of `list`, or with `list` itself if `whole`.
literal formula_equal(logic *self, json_t *list, bool whole);

#endif

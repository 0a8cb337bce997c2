// The inside of a pool of terms.
#ifndef GUIDE_TERM_NODES_H
#define GUIDE_TERM_NODES_H

#include "base/arena.h"
#include "base/map.h"
#include "guide/term/term.h"

enum { MAX_TERM_DEPTH = 1500 };

typedef enum node_kind {
    NODE_NOTHING,
    NODE_EMPTY,
    NODE_BYTES,     // a: the set's number
    NODE_CONCAT,    // a, which is no concatenation itself, then b
    NODE_UNION,     // a: a list of terms, which seldom start with the same term
    NODE_REPEAT,    // a, from b to c times
    NODE_AND,       // a, b
    NODE_MINUS,     // a without b
    NODE_LEXEME,    // a
    NODE_MULTIPLE,  // a: modulus; b: remainder; c: places << 16 | 1 + digits after the point, or 0
    NODE_RULE,      // a: key; c: owner; `body` once it is known
    NODE_BINDING,   // a: key; b: guess; c: owner
} node_kind;

enum {
    NODE_ACCEPTS = 1,
    NODE_IRREGULAR = 2,    // holds a rule or a binding
    NODE_BINDS_TIGHT = 8,  // a binding stands before the next byte
    NODE_BINDS_LOOSE = 16,
    NODE_BINDS = NODE_BINDS_TIGHT | NODE_BINDS_LOOSE,
    NODE_UNSOLVED = 32,  // an AND or MINUS that may be empty; `shortest` is a lower bound
    NODE_HAS_BEST = 64,
    NODE_HAS_ONE = 128,
};

typedef struct byte_set {
    byte_bits bits;
    uint32_t number;
    uint32_t count;
    uint8_t rank[256];  // of each member
    uint8_t members[];  // ascending from 'a' and round, since runs of letters take few tokens
} byte_set;

typedef struct node {
    uint8_t kind;
    uint8_t flags;
    uint8_t best;      // the first byte of the shortest string, if NODE_HAS_BEST
    uint8_t one_byte;  // most terms are derived by one byte only, and need no table
    uint32_t a;
    uint32_t b;
    uint32_t c;
    term one_next;
    term body;
    uint32_t longest;  // at least the bytes of its longest string, or TERM_UNBOUNDED
    distance shortest;
    const byte_set *first;
    term *next;  // by rank in `first`: the derivative + 1, or 0 if unknown; may be NULL
} node;

// For derive_stacks. A mark holds while it equals the round.
typedef struct stack_mark {
    uint32_t gathered;
    uint32_t listed;
    uint32_t merged;
    uint32_t last_tail;  // + 1
    term merged_for;     // the head whose tails it joined last, if `merged` holds
} stack_mark;

typedef struct stack_tail {
    term tail;
    uint32_t earlier;  // of the same head, + 1
} stack_tail;

typedef struct stack_scratch {
    uint32_t round;
    uint8_t byte;
    stack_mark *marks;  // by term
    size_t mark_count;
    size_t mark_capacity;
    stack_tail *tails;
    size_t tail_count;
    size_t tail_capacity;
    term *heads;
    size_t head_count;
    size_t head_capacity;
} stack_scratch;

struct terms {
    node *nodes;  // moves whenever a term is made
    size_t count;
    size_t capacity;
    term *slots;
    size_t slot_count;
    interner lists;
    interner merges;  // lists of terms, each with its forks, that took long to merge
    term *merged;     // by number in `merges`
    size_t merged_capacity;

    interner set_keys;
    const byte_set **sets;
    size_t set_capacity;
    term single_bytes[256];
    term any_character[2];  // by spelling; these are TERM_NOTHING until they are needed
    term any_json_spelling;
    byte_bits spelt;

    arena memory;
    size_t arena_bytes;
    uint64_t *stack;  // scratch, shared by nested calls
    size_t stack_size;
    size_t stack_capacity;
    int depth;
    size_t steps;  // pushes since terms_renew
    stack_scratch stacks;

    term_owner *owners;
    size_t owner_count;
    size_t owner_capacity;
    uint32_t acting;  // the owner of new rules and bindings
    bool ambiguous;
    tl_status status;
    const char *cause;
};

// Interns a node by its kind, a, b and c. Only a new one takes the other fields.
term node_add(terms *self, const node *wanted);

// TERM_NOTHING if there is no such node.
term node_find(const terms *self, node_kind kind, uint32_t a, uint32_t b, uint32_t c);

// After a failure, the empty set.
const byte_set *byte_set_of(terms *self, const byte_bits *bits);

// NULL after a failure.
void *terms_allocate(terms *self, size_t bytes);
bool terms_push(terms *self, uint64_t value);

// Each true result must be followed by self->depth--.
bool terms_descend(terms *self);

static inline uint32_t capped_length(uint64_t bytes) {
    return bytes < TERM_UNBOUNDED ? (uint32_t)bytes : TERM_UNBOUNDED;
}

static inline distance byte_distance(const terms *self, uint8_t byte) {
    return byte_bits_has(&self->spelt, byte) ? 1 : UNSPELT_BYTE;
}

// The list moves whenever a union is made.
static inline const term *union_members(const terms *self, term t, size_t *count) {
    *count = self->nodes[t].b;
    return interner_key(&self->lists, self->nodes[t].a, NULL);
}

static inline term union_member(const terms *self, term t, size_t index) {
    return ((const term *)interner_key(&self->lists, self->nodes[t].a, NULL))[index];
}

// The union of the terms on the stack from `start`, which it pops.
term union_of_stack(terms *self, size_t start);

// The same, but members that start alike are merged through at most `forks` forks.
term union_merged(terms *self, size_t start, int forks);

term filter_solved(terms *self, node_kind kind, term a, term b);
term multiple_derive(terms *self, term t, uint8_t byte);
term rule_body(terms *self, term t);
term derive_stacks(terms *self, term t, uint8_t byte);
term derive_uncached(terms *self, term t, uint8_t byte);

// term_derive, for loops.
static inline term derive(terms *self, term t, uint8_t byte) {
    const node *it = &self->nodes[t];
    if (!byte_bits_has(&it->first->bits, byte)) {
        return TERM_NOTHING;
    }
    const term known = it->next ? it->next[it->first->rank[byte]] : 0;
    return known ? known - 1 : derive_uncached(self, t, byte);
}

#endif

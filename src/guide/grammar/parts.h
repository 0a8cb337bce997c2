// A grammar as a graph of parts. A rule is a child of each part that names it; any other part has
// one parent.
#ifndef GUIDE_GRAMMAR_PARTS_H
#define GUIDE_GRAMMAR_PARTS_H

#include "guide/term/term.h"

typedef enum part_kind {
    PART_TEXT,
    PART_CLASS,
    PART_SEQUENCE,
    PART_CHOICE,
    PART_REPEAT,
    PART_RULE,  // has no child until it is defined
} part_kind;

typedef struct part {
    part_kind kind;
    uint32_t at;        // in the source; for a rule, its definition or else its first use
    uint32_t children;  // the place of the first in `links`
    uint32_t count;
    uint32_t least;
    uint32_t most;
    uint32_t text;  // a place in `texts`
    uint32_t text_size;
    term known;  // + 1: the term of a class, and of a choice or repeat once it is built

    // From grammar_measure.
    distance shortest;
    distance shortest_filled;  // of its strings that are not empty
    byte_bits first;
    uint32_t leading;  // how many children, from the first, can stand before any byte
    uint32_t group;    // the same for parts that can start with one another
    bool called;       // a rule that becomes a term_rule; the others are written out where used
    bool regular;      // no called rule is within it
} part;

typedef struct number_list {
    uint32_t *items;
    size_t count;
    size_t capacity;
} number_list;

typedef struct grammar {
    const char *name;
    const char *source;
    terms *pool;
    tl_status status;
    tl_error *error;

    part *parts;  // moves whenever one is added
    size_t count;
    size_t capacity;
    number_list links;
    buffer texts;
    uint32_t root;
    number_list grouped;  // what the root reaches, group by group
} grammar;

enum { MAX_GROUP_RULES = 100 };

static inline uint32_t child_of(const grammar *self, const part *it, size_t index) {
    return self->links.items[it->children + index];
}

// These keep the first failure, and give false. `at` is a place in the source.
bool grammar_fail(grammar *self, tl_status status, size_t at, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
bool grammar_fail_memory(grammar *self);

// Counts from 1.
size_t grammar_line(const grammar *self, size_t at);

bool grammar_push(grammar *self, number_list *list, uint32_t number);

// Gives the new part's number, or 0 after a failure. `children` must not lie in `links`; if it is
// NULL, `wanted` says where they are.
uint32_t grammar_add(grammar *self, const part *wanted, const uint32_t *children);

// The end of the group that starts at `start` in `grouped`.
size_t grammar_group_end(const grammar *self, size_t start);

void grammar_free(grammar *self);

// The steps of compiling, in their order.

bool grammar_parse(grammar *self, size_t size);

bool grammar_measure(grammar *self);

// For grammar_measure, once `group` is the same for parts that hold one another.
void grammar_make_loops(grammar *self, uint32_t rule);

// Sets `shortest` and `shortest_filled` of the `reached` parts.
bool grammar_find_shortest(grammar *self, const number_list *reached);

#endif

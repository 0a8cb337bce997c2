// Splits the values of one type that satisfy a literal into cases without choices, by a depth-first
// search. The facts of the case at hand lie on a trail. A probe is a short search that only tries
// to prove that there is no such value, and is hopeful wherever it cannot tell.
#ifndef GUIDE_SCHEMA_SEARCH_H
#define GUIDE_SCHEMA_SEARCH_H

#include "guide/schema/formula.h"

typedef enum fact_role {
    FACT_EXPANDED,  // its parts follow it
    FACT_ATOM,
    FACT_CHOICE,
    FACT_RIVAL,  // the negation of a branch of oneOf; often needless once all choices are made
} fact_role;

typedef struct fact {
    literal it;
    fact_role role;
    constant_id key;          // of an atom
    uint32_t earlier;         // 1 + the atom before it with the same key
    uint32_t assumed_before;  // what its memo held
    uint32_t start, end;      // the facts of the branch that a choice took
} fact;

typedef struct solver {
    logic logic;
    fact *trail;
    size_t trail_size;
    size_t trail_capacity;
    uint32_t depth;
    uint32_t probe_depth;
} solver;

typedef struct search {
    solver *solver;
    value_type type;
    size_t base;      // its facts start here
    size_t root_end;  // and those before any choice end here
    // Gets each case, and calls search_count for what it makes of it. NULL in a probe.
    void (*visit)(struct search *self);
    void *context;
    uint32_t most_choices;  // in one case; the rest are refused
    uint32_t choices;
    // A rival fails only by the lack of a property that it requires, if the case does not name one.
    bool sparing;
    size_t cases_left;
    size_t widest;
    size_t tries_left;
    bool stopped;  // a probe could not rule out a value, or there are too many cases
    origin blamed;
} search;

enum { MAX_CASES = 1000 };  // beyond twice the longest list of alternatives

// Visits the cases. The caller fills in solver, type, visit, context and most_choices.
void search_run(search *self, literal it);

// Counts one more case. False if that is too many.
bool search_count(search *self);

// False if there is provably no value of these types.
bool search_may_hold(solver *self, literal it, unsigned types);

// Pushes the keys of the facts, those that `properties` lists first, each once.
void search_push_keys(search *self);

// Steps through the atoms with a key, from the latest. Start with `*cursor` from search_latest.
static inline uint32_t search_latest(const search *self, constant_id key) {
    return self->solver->logic.constants[key]->latest;
}

static inline const formula *search_next(const search *self, uint32_t *cursor, literal *it) {
    if (*cursor <= self->base) {
        return NULL;
    }
    const fact *found = &self->solver->trail[*cursor - 1];
    *cursor = found->earlier;
    *it = found->it;
    return formula_of(&self->solver->logic, found->it);
}

// trail.c

// Adds a literal and what follows from it without a choice. False at a plain contradiction.
bool trail_assume(search *self, literal it);
bool trail_add(search *self, literal it, fact_role role);
void trail_undo(solver *self, size_t size);
bool trail_has(const search *self, literal it);

// Restates each UNEVALUATED by the marks on the trail. False at a plain contradiction.
bool trail_settle_unevaluated(search *self);

// conflicts.c

typedef struct size_range {
    uint32_t least;
    uint32_t most;  // or TERM_UNBOUNDED
} size_range;

size_range case_sizes(const search *self);
bool case_requires(const search *self, constant_id name);

// What a property or an item must satisfy if it is there.
literal case_property(search *self, constant_id name, bool hopeful);
literal case_item(search *self, size_t position);

// False if the facts provably clash. Those before `from` have been checked among themselves.
bool case_may_hold(search *self, size_t from);

// tags.c

// Whether constants tell all the branches of a ONE_OF apart.
bool branches_are_tagged(search *self, const formula *one);

// A name that `branch` plainly requires and that no fact speaks of, or NO_KEY.
constant_id branch_own_name(search *self, literal branch);

// scalar_cases.c

// If not `hopeful`, a keyword that cannot be enforced is refused.
bool constant_satisfies(logic *self, constant_id value, literal it, bool hopeful);

bool case_may_have_scalar(search *self);

// As they are to be written; strings without their quotes.
term case_scalars(search *self, bool one_spelling);

#endif

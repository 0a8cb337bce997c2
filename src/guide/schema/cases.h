// Turns the cases of a search into the shapes of the graph.
#ifndef GUIDE_SCHEMA_CASES_H
#define GUIDE_SCHEMA_CASES_H

#include "guide/schema/search.h"

typedef struct wanted_set {
    literal values;
    bool one_spelling;
} wanted_set;

typedef struct normalizer {
    solver solver;
    shape_graph *graph;
    size_t set_capacity;
    wanted_set *wanted;  // for each set of the graph
    size_t wanted_capacity;
    array_shape *arrays;  // of the set being built
    size_t array_count;
    size_t array_capacity;
    object_shape *objects;
    size_t object_count;
    size_t object_capacity;
} normalizer;

// normalize.c

// Numbers a set, to be built later.
set_id normalizer_set(normalizer *self, literal values, bool one_spelling);

// The strings of `names` in SPELLING_JSON.
term normalizer_names(normalizer *self, literal names);

// A copy that lasts as long as the graph; NULL after a failure, or if `count` is 0.
void *normalizer_keep(normalizer *self, const void *items, size_t count, size_t item_size);

// array_cases.c and object_cases.c. The search's context is the normalizer.

void visit_array_case(search *facts);
void visit_object_case(search *facts);

#endif

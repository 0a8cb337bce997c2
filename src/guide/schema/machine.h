// Turns the shapes of a schema into a term. Objects and arrays are rules, one for each position in
// them that generation reaches, so nothing is built ahead.
#ifndef GUIDE_SCHEMA_MACHINE_H
#define GUIDE_SCHEMA_MACHINE_H

#include "guide/schema/shape.h"
#include "tokenloom/guide.h"

// Takes over `graph`, and becomes an owner in the pool. `*needs_history` tells whether a shortest
// string may depend on what was bound before it.
term machine_compile(terms *pool, shape_graph *graph, const tl_guide_options *options,
                     bool *needs_history);

#endif

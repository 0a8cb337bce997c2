// Where speculation meets Medusa.
#ifndef DECODE_DRAFT_MEDUSA_H
#define DECODE_DRAFT_MEDUSA_H

#include "decode/draft/drafter.h"

extern const drafter MEDUSA_DRAFTER;

// Reads medusa_top_k, and settles the shape of the request's tree. For any drafter, or none.
tl_status medusa_start(tl_request *request, const tl_engine *engine, const tl_options *options,
                       tl_error *error);

// How many whole levels of a tree with `branches` at each node, or of a chain for 0, fit in `rows`.
int medusa_levels_within(int rows, int branches);

// Under `accept: typical`, points `node`, which the answer has reached, at the child that leads to
// the deepest path that passes, and among those to the leftmost. `logits` are the request's.
tl_status medusa_pick_path(tl_request *request, int node, const float *logits, tl_error *error);

#endif

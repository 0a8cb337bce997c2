// One request's speculation: its settings, and the tree of tokens that the next pass checks.
#ifndef DECODE_DRAFT_SPECULATION_H
#define DECODE_DRAFT_SPECULATION_H

#include "decode/draft/medusa.h"
#include "model/cache.h"

enum { MAX_DRAFT_TOKENS = 64, MAX_DRAFT_NODES = 128 };

// Node 0 is the last token that the request has, and the others are drafted. A node's descendants
// come right after it.
typedef struct draft_node {
    guess drafted;  // its chance is given its parent
    int parent;
    int end;  // of its descendants
    int depth;
    float worth;  // of its logits, in passes

    // In a pass.
    kv_sequence *sequence;  // its parent's if it is the first child, else `branch`
    kv_sequence branch;
    int logit_row;  // among the request's, or -1 where only one token is allowed
    bool masked;    // only the logits that the guide allows are computed
    bool explored;  // `judged` is settled
    int judged;     // the child that the rule judges stands this far after the first
} draft_node;

// Starts as {0}.
typedef struct speculation {
    const drafter *source;  // or NULL
    void *memory;           // the drafter's
    accept_rule rule;
    size_t most_tokens;
    int branches;  // at each node of a tree of a fixed shape, or 0
    draft_node *nodes;
    int count;
    size_t proposed;
    size_t accepted;
} speculation;

// Call it once the request's guide has started.
tl_status speculation_start(tl_request *request, const tl_engine *engine, const tl_options *options,
                            tl_error *error);

// Frees all but the counts, while the engine still lives. May be called twice.
void speculation_finish(tl_request *request);

// The drafted rows that the request must have in each pass. Only `accept: exact` gives the same
// tokens with fewer.
int speculation_reserved_rows(const tl_request *request);

// Makes the tree, with at most `room` drafted tokens, where a row costs `row_cost` of a pass.
tl_status speculation_plan(tl_request *request, int room, float row_cost, tl_error *error);

// The memory that the planned draft takes, if the request can do without it, and else 0.
size_t speculation_optional_bytes(const tl_request *request);

// Leaves only node 0.
void speculation_clear(speculation *self);

// The child of `parent` that holds `token`, or -1.
int speculation_child(const speculation *self, int parent, tl_token token);

// After a pass, keeps the keys and values up to `last`, and drops the others. `logits` are the
// request's.
void speculation_settle(tl_request *request, int last, const float *logits);

#endif

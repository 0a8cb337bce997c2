// When a sequence evicts entries, and what its queries see. All of it follows from positions, so
// no result depends on how rows are cut into passes.
#ifndef MODEL_RULE_H
#define MODEL_RULE_H

#include <limits.h>

#include "base/error.h"

enum { RULE_NEVER = INT_MAX, OBSERVE_ALL = INT_MAX };

typedef struct kv_rule kv_rule;

struct kv_rule {
    // 0, or a query sees only this many of the last entries, and the first `sinks` just before
    // them.
    int recent;
    int sinks;
    // Entries are evicted when the sequence has this length, and then after each `interval`.
    int first_eviction;
    int interval;  // or 0 for only once
    // The last rows before an eviction whose attention `select` gets; or OBSERVE_ALL, all so far.
    int observed;
    // The entries that a layer keeps.
    int (*budget)(const kv_rule *self, int layer);
    // Writes the ascending indices of the `budget` that one KV head keeps of its `count`.
    tl_status (*select)(const kv_rule *self, int32_t *kept, const float *attention, int count,
                        int budget, tl_error *error);
};

// Each of these takes NULL for a sequence that keeps and sees everything.

// The first length above `length` at which entries are evicted, or RULE_NEVER.
int rule_next_eviction(const kv_rule *self, int length);

// The same for a stop, where they are evicted or attention is counted. No pass may go past one, and
// a sequence that has grown past one cannot be rolled back behind it.
int rule_next_stop(const kv_rule *self, int length);

// How many rows a sequence of `length` tokens can take in one pass.
static inline int rule_room(const kv_rule *self, int length) {
    return rule_next_stop(self, length) - length;
}

// Whether the attention of the row at `position` is counted.
bool rule_observes(const kv_rule *self, int position);

// A sequence that is shorter than this has the entries of one without a rule.
int rule_intact_length(const kv_rule *self);

// How many of the first tokens need not be computed if their entries are at hand.
int rule_reusable_length(const kv_rule *self);

// The most entries that a layer holds on the way to `length` tokens.
int rule_most_held(const kv_rule *self, int layer, int length);

#endif

// The cache policies: each turns options into the rule that a sequence follows.
#ifndef DECODE_POLICY_POLICY_H
#define DECODE_POLICY_POLICY_H

#include "decode/options.h"
#include "model/forward.h"
#include "tokenloom/cache.h"

typedef struct policy_kind policy_kind;

// Starts as {0}, which is the full cache.
typedef struct policy {
    kv_rule rule;  // first, so that its functions find the rest
    const policy_kind *kind;
    int layer_count;
    int budget;
    int least_budget;
    int recent;
    tl_pooling pooling;
    int kernel;
} policy;

// Refuses options that cannot work, before any model is at hand.
tl_status policy_check(const tl_options *options, tl_error *error);

// `extended` says that the engine runs Self-Extend.
tl_status policy_start(policy *self, int layer_count, int context, bool extended,
                       const tl_options *options, tl_error *error);

// Places the evictions that depend on where the prompt ends.
void policy_set_prompt(policy *self, int length);

// NULL for the full cache.
static inline const kv_rule *policy_rule(const policy *self) {
    return self->kind ? &self->rule : NULL;
}

#endif

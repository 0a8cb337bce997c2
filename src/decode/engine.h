// An engine: a runner, the queue of live requests, and the working memory of a step.
#ifndef DECODE_ENGINE_H
#define DECODE_ENGINE_H

#include "decode/adapters.h"
#include "decode/choice.h"
#include "decode/companion.h"
#include "decode/draft/costs.h"
#include "decode/guide_cache.h"
#include "decode/kv_budget.h"
#include "decode/options.h"
#include "decode/policy/policy.h"
#include "decode/prefixes.h"
#include "decode/prompt_cache.h"
#include "decode/queue.h"
#include "model/forward.h"
#include "tokenloom/engine.h"
#include "tokenloom/sample.h"

struct tl_engine {
    const tl_model *model;
    runner *runner;
    choice_memory choosing;
    tl_options *settings;  // the model's and the engine's options as they are in force
    int context;
    extension self_extend;
    int batch_size;
    int chunk_size;      // the most rows that prompts get in a pass that others generate in
    companion drafting;  // the draft model
    companion amateur;
    adapter_set adapters;
    struct medusa *medusa;  // or NULL
    pass_costs costs;

    request_queue queue;
    kv_budget budget;
    prefix_cache prefixes;
    prompt_cache saved;
    guide_cache guides;

    tl_request **served;  // [batch_size]: the requests of this step
    row *rows;            // [batch_size]
    float *logits;        // [rows that want them, vocabulary_size]
    size_t logits_capacity;
    float *early_logits;  // of the layers that DoLa compares, for one request at a time
    size_t early_capacity;
    uint32_t *masks;  // of rows
    size_t masks_capacity;
};

// tl_engine_new. If `beside` is not NULL, the new engine works on its threads, and ends first.
tl_status engine_new(tl_engine **out, const tl_model *model, const tl_options *options,
                     const tl_engine *beside, tl_error *error);

// The name of the type that the model's layers are held in.
const char *weights_of(const tl_model *model);

// Refuses a model or engine option in `options` that differs from the one in force.
tl_status engine_check_agreement(const tl_engine *self, const tl_options *options, tl_error *error);

tl_status engine_start_policy(policy *out, const tl_engine *self, const tl_options *options,
                              tl_error *error);

// The most tokens of a sequence under that policy.
size_t engine_context_under(const tl_engine *self, const policy *keeping);

// Refuses an id outside the model's vocabulary.
tl_status engine_check_tokens(const tl_engine *self, const tl_token *tokens, size_t count,
                              tl_error *error);

#endif

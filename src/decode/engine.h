// An engine: a runner, the queue of live requests, and the working memory of a step.
#ifndef DECODE_ENGINE_H
#define DECODE_ENGINE_H

#include "decode/choice.h"
#include "decode/companion.h"
#include "decode/draft/costs.h"
#include "decode/guide_cache.h"
#include "decode/options.h"
#include "decode/prefixes.h"
#include "model/forward.h"
#include "tokenloom/engine.h"
#include "tokenloom/sample.h"

struct tl_engine {
    const tl_model *model;
    runner *runner;
    choice_memory choosing;
    tl_options *settings;  // the model's and the engine's options as they are in force
    int context;
    int batch_size;
    companion drafting;  // the draft model
    pass_costs costs;

    tl_request *queue;  // a ring of the live requests, from the one whose turn is next
    size_t live_count;
    prefix_cache prefixes;
    guide_cache guides;

    tl_request **served;  // [batch_size]: the requests of this step
    row *rows;            // [batch_size]
    float *logits;        // [rows that want them, vocabulary_size]
    size_t logits_capacity;
    uint32_t *masks;  // of rows
    size_t masks_capacity;
};

// tl_engine_new. If `beside` is not NULL, the new engine works on its threads, and ends first.
tl_status engine_new(tl_engine **out, const tl_model *model, const tl_options *options,
                     const tl_engine *beside, tl_error *error);

// Refuses a model or engine option in `options` that differs from the one in force.
tl_status engine_check_agreement(const tl_engine *self, const tl_options *options, tl_error *error);

// Refuses an id outside the model's vocabulary.
tl_status engine_check_tokens(const tl_engine *self, const tl_token *tokens, size_t count,
                              tl_error *error);

#endif

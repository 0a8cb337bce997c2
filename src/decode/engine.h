// An engine: a runner, the queue of live requests, and the working memory of a step.
#ifndef DECODE_ENGINE_H
#define DECODE_ENGINE_H

#include "decode/choice.h"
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

    tl_request *queue;  // a ring of the live requests, from the one whose turn is next
    size_t live_count;
    prefix_cache prefixes;
    guide_cache guides;

    tl_request **served;  // [batch_size]: the requests of this step
    row *rows;            // [batch_size]
    float *logits;        // [rows that want them, vocabulary_size]
    size_t logits_capacity;
};

// Refuses a model or engine option in `options` that differs from the one in force.
tl_status engine_check_agreement(const tl_engine *self, const tl_options *options, tl_error *error);

// Refuses an id outside the model's vocabulary.
tl_status engine_check_tokens(const tl_engine *self, const tl_token *tokens, size_t count,
                              tl_error *error);

#endif

// One prompt and its answer, as the scheduler sees it: it proposes rows and commits tokens.
#ifndef DECODE_REQUEST_H
#define DECODE_REQUEST_H

#include "decode/chooser.h"
#include "decode/engine.h"
#include "decode/guidance.h"
#include "decode/output.h"
#include "decode/scores.h"
#include "decode/trace.h"

// Only the passes that a request took part in count, not the caller's time between steps.
typedef struct request_timings {
    double load_ms;    // the model's
    double prompt_ms;  // up to its first token
    double generate_ms;
    bool past_prompt;
    size_t forward_passes;
} request_timings;

struct tl_request {
    tl_engine *engine;  // NULL once it has finished
    tl_request *previous;
    tl_request *next;
    int granted_rows;  // in this step

    tl_token *tokens;  // the prompt, then the answer
    size_t count;
    size_t capacity;
    size_t prompt_count;
    size_t reused_count;  // of the prompt's tokens, those that an earlier request computed
    size_t limit;         // the count at which it ends
    kv_sequence cached;   // the first of `tokens`; while it is live, never all of them
    bool ignore_eos;

    chooser chooser;
    guidance guidance;
    scores scores;
    trace trace;
    output output;
    request_timings timings;
    tl_finish_reason finish_reason;
    tl_error failure;
};

// Queues a prompt. `follows_text` says that the answer continues it, and is no text of its own.
tl_status request_submit(tl_request **out, tl_engine *engine, const tl_token *tokens, size_t count,
                         bool follows_text, const tl_options *options, tl_error *error);

// How many rows it could use in the next pass: at least one.
int request_wanted_rows(const tl_request *self);

// Writes its granted rows from rows[first], and returns how many of them want logits.
int request_propose(tl_request *self, row *rows, int first);

// After the pass, takes the logits of those rows and commits what they decide, which may finish
// the request. Returns how many rows of logits were its own.
int request_commit(tl_request *self, const float *logits);

// Both take a live request out of the queue and hand its KV pages to the prefix cache.
void request_finish(tl_request *self, tl_finish_reason reason);
void request_fail(tl_request *self, const tl_error *cause);

#endif

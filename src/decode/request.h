// One prompt and its answer, as the scheduler sees it: it proposes rows and commits tokens.
#ifndef DECODE_REQUEST_H
#define DECODE_REQUEST_H

#include "decode/chooser.h"
#include "decode/draft/speculation.h"
#include "decode/engine.h"
#include "decode/guidance.h"
#include "decode/output.h"
#include "decode/scores.h"
#include "decode/search/strategy.h"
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
    // A request with several sequences has only these. Readers take tl_request_sequence(it, 0).
    tl_request **sequences;
    size_t sequence_count;

    tl_request *owner;  // NULL, or the request that this is a sequence of
    tl_engine *engine;  // NULL once it has finished
    queue_place place;
    tl_request *previous;
    tl_request *next;
    int granted_rows;        // in this step, without its draft
    size_t first_logit_row;  // in this pass
    size_t scored_rows;      // the prompt's rows of logits, which come just before that one

    tl_token *tokens;  // the prompt, then the answer
    size_t count;
    size_t capacity;
    size_t prompt_count;
    size_t reused_count;  // of the prompt's tokens, those that an earlier request computed
    size_t limit;         // the count at which it ends
    kv_sequence cached;   // the first of `tokens`; while it is live, never all of them
    prefix_hold hold;     // the part of `cached` that is in the prefix cache
    bool ignore_eos;
    loaded_adapter *adapter;  // or NULL
    policy policy;

    chooser chooser;
    guidance guidance;
    speculation speculation;
    strategy strategy;
    scores scores;
    scores prompt_scores;  // from its second token
    trace trace;
    output output;
    buffer notes;  // for the user, each with a newline after it
    request_timings timings;
    tl_finish_reason finish_reason;
    tl_error failure;
};

// Makes a request with `n` sequences, and changes nothing in the engine but its guides.
// `follows_text` says that the answer continues it, and is no text of its own.
tl_status request_prepare(tl_request **out, tl_engine *engine, const tl_token *tokens, size_t count,
                          bool follows_text, const tl_options *options, tl_error *error);

// The same for one sequence.
tl_status request_new(tl_request **out, tl_engine *engine, const tl_token *tokens, size_t count,
                      bool follows_text, const tl_options *options, tl_error *error);

// For one that is in no queue.
void request_free(tl_request *self);

// Gives one that holds no pages what the prefix cache has of its tokens.
void request_take_pages(tl_request *self);

// Whether `other` is still computing a part of its prompt that `self` had better wait for.
bool request_gains_from(const tl_request *self, const tl_request *other);

// The memory that it needs to reach its next token, apart from a draft that it can do without.
size_t request_needed_bytes(const tl_request *self);

// Whether its entries are those of a full cache, and will be when its prompt is read.
bool request_is_intact(const tl_request *self);

// Offers other requests the pages that it has filled, and with `all` its last one too.
void request_share_pages(tl_request *self, bool all);

// Leaves its pages to the prefix cache. All else stays, so it goes on as if it had kept them.
void request_drop_pages(tl_request *self);

// Whether log-probabilities of its prompt are still to be computed.
bool request_scores_prompt(const tl_request *self);

// How many rows it could use in the next pass: at least one.
int request_wanted_rows(const tl_request *self);

// Those of them that come before the next stops of its cache policy: at least one.
int request_possible_rows(const tl_request *self);

// Whether its granted rows reach its last token.
bool request_will_choose(const tl_request *self);

// Adds its granted rows and, if it will choose, its planned draft.
tl_status request_propose(tl_request *self, pass_rows *pass, tl_error *error);

// Takes the logits of the whole pass and commits what its own decide, which may finish it.
void request_commit(tl_request *self, const float *logits);

// The position, without logits, after `drafted` more of `tokens`. Takes a number from `random`.
position request_position(const tl_request *self, int drafted, tl_random *random);

// Adds a chosen token to the answer, and sets `*reason` if that is where it ends.
tl_status request_take(tl_finish_reason *reason, tl_request *self, const position *at,
                       const choice *chosen, tl_error *error);

// The same for the token that its sampler chooses when its strategy's logits are set against
// others.
tl_status request_choose_by_contrast(tl_finish_reason *reason, tl_request *self,
                                     const contrast *how, tl_error *error);

// Whether the answer would end with `token`, which its guide has taken.
tl_status request_ends_after(bool *out, tl_request *self, tl_token token, tl_error *error);

// Both take a live request out of the queue and hand its KV pages to the prefix cache.
void request_finish(tl_request *self, tl_finish_reason reason);
void request_fail(tl_request *self, const tl_error *cause);

#endif

// A strategy chooses tokens from more than one row of logits. It names the other sequences that it
// needs, the scheduler computes them beside the request's own, and then it decides.
#ifndef DECODE_SEARCH_STRATEGY_H
#define DECODE_SEARCH_STRATEGY_H

#include "decode/choice.h"
#include "decode/options.h"
#include "decode/rows.h"
#include "tokenloom/sequence.h"

enum { MAX_STRANDS = 64 };

// Another sequence of the same model. Its method owns `cached` and `tokens`.
typedef struct strand {
    kv_sequence *cached;
    const tl_token *tokens;
    size_t count;
    float *state;  // NULL, or gets the final hidden state of its last token
} strand;

typedef struct method {
    const char *option;  // that turns it on
    bool searches;       // it ranks tokens, and draws none
    size_t memory_size;  // of what it keeps for each request, which starts as zeros

    // Refuses options that cannot work, before any model is at hand. May be NULL.
    tl_status (*check)(const tl_options *options, tl_error *error);
    // Fills in the request's strategy. The request has its prompt, but no limit or guide yet.
    tl_status (*start)(tl_request *request, const tl_engine *engine, const tl_options *options,
                       tl_error *error);
    // Called when every sequence has its logits. Gives a token to at least one, or sets `*reason`.
    tl_status (*decide)(tl_finish_reason *reason, tl_request *request, tl_error *error);
    // Also after a failed start, and then with TL_FINISH_NONE.
    void (*finish)(tl_request *request, tl_finish_reason reason);
} method;

extern const method BEAM_METHOD;
extern const method CONTRASTIVE_METHOD;
extern const method GUIDANCE_METHOD;
extern const method AMATEUR_METHOD;
extern const method DOLA_METHOD;

// Starts as {0}, which is plain decoding.
typedef struct strategy {
    const method *method;
    void *memory;  // the method's

    // The method sets these at the start.
    size_t most_strands;
    bool forks;            // the strands start with all the request's own tokens
    bool fills_sequences;  // the first of `n` sequences finds the answers of all
    size_t context;        // the most tokens that the request's own sequence may reach
    size_t spare_tokens;   // the strands hold at most these...
    size_t copies;         // ...and this many more for each token of the answer
    taps last_taps;        // of the request's last token
    float *states;         // NULL, or gets the final hidden state of each of its tokens

    tl_sequence *amateur;  // made at the first commit, so that a prepared request holds no engine's
    strand *strands;
    size_t strand_count;
    float *logits;  // [1 + most_strands, width]: the request's own, then each strand's
    bool has_decided;
    bool has_score;
    double score;  // of a beam

    // In a pass: which rows of `logits` come back.
    size_t *arriving;
    size_t arriving_count;
    int amateur_rows;  // granted, and computed by the amateur after the pass
} strategy;

// Gives the method that the options ask for, or NULL. `engine` may be NULL.
tl_status strategy_choose(const method **out, const tl_engine *engine, const tl_options *options,
                          tl_error *error);

tl_status strategy_start(tl_request *request, const tl_engine *engine, const tl_options *options,
                         tl_error *error);

// Frees all but the score, while the engine still lives. May be called twice.
void strategy_finish(tl_request *request, tl_finish_reason reason);

// The strands' parts of the request's calls of the same names.
int strategy_wanted_rows(const tl_request *request);
int strategy_possible_rows(const tl_request *request);
size_t strategy_needed_bytes(const tl_request *request);
void strategy_drop_pages(tl_request *request);

// The last `own_rows` of the pass are the request's own. Adds those of its strands.
void strategy_propose(tl_request *request, pass_rows *pass, int own_rows);

// Takes the request's logits, and decides once it has them all.
tl_status strategy_commit(tl_finish_reason *reason, tl_request *request, const float *logits,
                          tl_error *error);

// Writes the best `*count` tokens at a position, or fewer: those that its guide allows within the
// budget, by their log-probabilities after penalties, bans and bias. Beams apply these to the
// model's log-probabilities, and do not `renormalize`. `*steered` says that the budget took the
// best.
tl_status strategy_rank(tl_logprob *best, size_t *count, bool *steered, tl_request *request,
                        const position *at, bool renormalize, tl_error *error);

static inline tl_rules strategy_rules(const tl_options *options) {
    return option_is(options, "rules", "transformers") ? TL_RULES_TRANSFORMERS : TL_RULES_PAPER;
}

#endif

// Contrastive search (Su et al. 2022, arXiv 2202.06417). Each of the likeliest tokens is tried as a
// strand; the one that wins is already computed, and its logits give the next candidates.
#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "decode/request.h"
#include "kernels/kernels.h"

// Each candidate of each sequence keeps a row of logits.
enum { DEFAULT_CANDIDATES = 4, MAX_CANDIDATES = 512 };

typedef struct trying {
    double alpha;
    tl_logprob candidates[MAX_STRANDS];
    kv_sequence cached[MAX_STRANDS];
    bool steered;
    float *states;     // [candidates, width]
    tl_token *tokens;  // [candidates, count + 1]
    size_t token_capacity;
    size_t context_capacity;  // of the strategy's states
} trying;

static tl_status check(const tl_options *options, tl_error *error) {
    const int64_t count = option_integer(options, "top_k", DEFAULT_CANDIDATES);
    if (count < 1 || count > MAX_STRANDS) {
        return FAIL(error, TL_ERR_ARGUMENT, "with penalty_alpha, top_k must be from 1 to %d",
                    MAX_STRANDS);
    }
    if (count * option_integer(options, "n", 1) > MAX_CANDIDATES) {
        return FAIL(error, TL_ERR_ARGUMENT, "with penalty_alpha, n times top_k must be at most %d",
                    MAX_CANDIDATES);
    }
    return TL_OK;
}

static tl_status start(tl_request *request, const tl_engine *engine, const tl_options *options,
                       tl_error *error) {
    strategy *plan = &request->strategy;
    trying *self = plan->memory;
    const size_t width = (size_t)engine->model->shape.width;
    // A hidden state stays for every token, so it cannot stream past the context.
    if (request->count + (option_integer(options, "max_tokens", 1) > 0) > (size_t)engine->context) {
        return FAIL(error, TL_ERR_CONTEXT,
                    "the prompt has %zu tokens, but penalty_alpha keeps a state for each, so the "
                    "context of %d holds under kv_policy streaming too",
                    request->count, engine->context);
    }
    plan->context = (size_t)engine->context;
    self->alpha = option_number(options, "penalty_alpha", 0);
    plan->most_strands = (size_t)option_integer(options, "top_k", DEFAULT_CANDIDATES);
    plan->forks = true;
    plan->spare_tokens = plan->most_strands * PAGE_TOKENS;
    self->states = calloc(plan->most_strands * width, sizeof(float));
    const bool ready =
        self->states && RESERVE(plan->states, self->context_capacity, request->count * width);
    return ready ? TL_OK : FAIL_MEMORY(error);
}

static size_t best_candidate(const tl_request *request, size_t width) {
    const strategy *plan = &request->strategy;
    const trying *self = plan->memory;
    size_t best = 0;
    double highest = -2;
    for (size_t i = 0; i < plan->strand_count; i++) {
        const double own =
            tl_contrastive_score(exp_of(self->candidates[i].logprob), self->states + i * width,
                                 plan->states, request->count, width, self->alpha);
        best = own > highest ? i : best;
        highest = own > highest ? own : highest;
    }
    return best;
}

static tl_status take_best(tl_finish_reason *reason, tl_request *request, tl_error *error) {
    strategy *plan = &request->strategy;
    trying *self = plan->memory;
    const size_t width = (size_t)request->engine->model->shape.width;
    const size_t size = request->engine->choosing.width;
    const size_t best = best_candidate(request, width);
    const size_t count = request->count;
    if (!RESERVE(plan->states, self->context_capacity, (count + 1) * width)) {
        return FAIL_MEMORY(error);
    }
    position at = request_position(request, 0, &request->chooser.random);
    at.logits = plan->logits;
    const choice chosen = {.token = self->candidates[best].token, .steered = self->steered};
    TRY(request_take(reason, request, &at, &chosen, error));
    if (request->count > count) {
        const kv_sequence before = request->cached;
        request->cached = self->cached[best];
        self->cached[best] = before;
        memcpy(plan->states + count * width, self->states + best * width, width * sizeof(float));
        memcpy(plan->logits, plan->logits + (1 + best) * size, size * sizeof(float));
    }
    strategy_drop_pages(request);
    return TL_OK;
}

static tl_status list_candidates(tl_request *request, tl_error *error) {
    strategy *plan = &request->strategy;
    trying *self = plan->memory;
    tl_random unused = request->chooser.random;
    position at = request_position(request, 0, &unused);
    at.logits = plan->logits;
    size_t count = plan->most_strands;
    const size_t length = request->count + 1;
    TRY(strategy_rank(self->candidates, &count, &self->steered, request, &at, true, error));
    if (!RESERVE(self->tokens, self->token_capacity, count * length)) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        tl_token *tokens = self->tokens + i * length;
        memcpy(tokens, request->tokens, request->count * sizeof *tokens);
        tokens[request->count] = self->candidates[i].token;
        plan->strands[i] = (strand){&self->cached[i], tokens, length,
                                    self->states + i * request->engine->model->shape.width};
    }
    plan->strand_count = count;
    return TL_OK;
}

static tl_status decide(tl_finish_reason *reason, tl_request *request, tl_error *error) {
    if (request->strategy.strand_count > 0) {
        TRY(take_best(reason, request, error));
    }
    return *reason == TL_FINISH_NONE ? list_candidates(request, error) : TL_OK;
}

static void finish(tl_request *request, tl_finish_reason reason) {
    (void)reason;
    trying *self = request->strategy.memory;
    free(self->states);
    free(self->tokens);
}

const method CONTRASTIVE_METHOD = {"penalty_alpha", true,   sizeof(trying), check,
                                   start,           decide, finish};

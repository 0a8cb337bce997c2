// What a request does with its logits: it commits a token, and one more for each drafted token that
// turns out right.
#include "base/system.h"
#include "decode/request.h"

position request_position(const tl_request *self, int drafted, tl_random *random) {
    const guidance *guide = &self->guidance;
    const size_t count = self->count + (size_t)drafted;
    return (position){
        .history = {self->tokens, count, self->prompt_count},
        .random = tl_random_next(random),
        .guide = guide->state,
        .finishing = guide->state && count - self->prompt_count >= guide->finish_after,
    };
}

// Whether the guide's document is complete, with nothing that could be added.
static tl_status is_closed(bool *out, tl_request *self, tl_error *error) {
    *out = false;
    if (!self->guidance.state) {
        return TL_OK;
    }
    const double start = system_milliseconds();
    TRY(guidance_is_closed(out, self->guidance.state, &self->engine->choosing, error));
    self->guidance.milliseconds += system_milliseconds() - start;
    return TL_OK;
}

tl_status request_ends_after(bool *out, tl_request *self, tl_token token, tl_error *error) {
    tl_guide_state *guide = self->guidance.state;
    *out = guide ? tl_guide_ended(guide)
                 : !self->ignore_eos && model_ends_at(self->engine->model, token);
    return *out ? TL_OK : is_closed(out, self, error);
}

// Moves the guide past the chosen token, and says whether that is an end token.
static tl_status take_choice(bool *end_token, tl_request *self, const position *at,
                             const choice *chosen, tl_error *error) {
    TRY(trace_add(&self->trace, &self->engine->choosing, at, chosen, error));
    self->chooser.mu = chosen->mu;
    if (at->guide) {
        const double start = system_milliseconds();
        TRY(tl_guide_advance(at->guide, chosen->token, error));
        self->guidance.steered |= chosen->steered;
        self->guidance.milliseconds += system_milliseconds() - start;
    }
    *end_token =
        at->guide ? tl_guide_ended(at->guide) : model_ends_at(self->engine->model, chosen->token);
    trace_close(&self->trace, at, *end_token);
    return TL_OK;
}

tl_status request_take(tl_finish_reason *reason, tl_request *self, const position *at,
                       const choice *chosen, tl_error *error) {
    bool end_token = false;
    TRY(take_choice(&end_token, self, at, chosen, error));
    if (end_token && !self->ignore_eos) {
        *reason = TL_FINISH_STOP;
        return TL_OK;
    }
    if (!RESERVE(self->tokens, self->capacity, self->count + 1)) {
        return FAIL_MEMORY(error);
    }
    TRY(scores_add(&self->scores, at->logits, self->engine->choosing.width, chosen->token, error));
    self->tokens[self->count++] = chosen->token;
    if (!end_token) {
        TRY(output_push(&self->output, chosen->token, error));
        TRY(tl_request_status(self, error));
    }
    bool closed = false;
    TRY(is_closed(&closed, self, error));
    if (self->output.stops.stopped || closed) {
        *reason = TL_FINISH_STOP;
    } else if (self->count == self->limit) {
        *reason = TL_FINISH_LENGTH;
    }
    return TL_OK;
}

static tl_status choose(choice *out, tl_request *self, const position *at, tl_error *error) {
    const double start = system_milliseconds();
    TRY(choice_make(out, &self->engine->choosing, &self->chooser.sampling, at, error));
    if (at->guide) {
        self->guidance.milliseconds += system_milliseconds() - start - out->sampler_ms;
    }
    return TL_OK;
}

tl_status request_choose_by_contrast(tl_finish_reason *reason, tl_request *self,
                                     const contrast *how, tl_error *error) {
    position at = request_position(self, 0, &self->chooser.random);
    at.logits = self->strategy.logits;
    at.contrast = how;
    choice chosen;
    TRY(choose(&chosen, self, &at, error));
    return request_take(reason, self, &at, &chosen, error);
}

// Chooses the token after a node of the draft, which the answer has reached.
static tl_status choose_after(tl_token *out, tl_finish_reason *reason, tl_request *self, int index,
                              const float *logits, tl_error *error) {
    const speculation *tree = &self->speculation;
    const draft_node *node = &tree->nodes[index];
    choice_memory *memory = &self->engine->choosing;
    position at = request_position(self, 0, &self->chooser.random);
    at.logits = node->logit_row < 0 ? NULL : logits + node->logit_row * memory->width;
    at.masked = node->masked;
    // Medusa's rounds start with the greedy token (Cai et al. 2024, section 2.3.1).
    const bool greedy = tree->rule == ACCEPT_TYPICAL && tree->source == &MEDUSA_DRAFTER;
    if (index + 1 < node->end) {
        const guess *judged = &node[1 + node->judged].drafted;
        at.drafted = (drafted_token){tree->rule, judged->token, judged->chances, greedy};
    } else if (greedy) {
        at.drafted = (drafted_token){ACCEPT_TYPICAL, -1, .or_likeliest = true};
    }
    choice chosen;
    TRY(choose(&chosen, self, &at, error));
    if (tree->source && tree->source->learn) {
        TRY(tree->source->learn(self, &at, chosen.token, error));
    }
    *out = chosen.token;
    return request_take(reason, self, &at, &chosen, error);
}

// `logits` are the first after the prompt's.
static tl_status score_prompt(tl_request *self, const float *logits, tl_error *error) {
    const size_t width = self->engine->choosing.width;
    for (size_t left = self->scored_rows; left > 0; left--) {
        const tl_token next = self->tokens[self->prompt_scores.count + 1];
        TRY(scores_add(&self->prompt_scores, logits - left * width, width, next, error));
    }
    return TL_OK;
}

// Follows the draft for as long as it is right. `*last` is the node that the answer has reached.
static tl_status follow_draft(tl_finish_reason *reason, int *last, tl_request *self,
                              const float *logits, tl_error *error) {
    for (int next = 0; next >= 0 && *reason == TL_FINISH_NONE;) {
        *last = next;
        tl_token token = -1;
        TRY(medusa_pick_path(self, *last, logits, error));
        TRY(choose_after(&token, reason, self, *last, logits, error));
        next = speculation_child(&self->speculation, *last, token);
        self->speculation.accepted += next >= 0;
    }
    return TL_OK;
}

void request_commit(tl_request *self, const float *logits) {
    logits += self->first_logit_row * self->engine->choosing.width;
    const bool caught_up = (size_t)self->cached.length >= self->count;
    const bool ends_prompt =
        caught_up && self->count == self->prompt_count && !self->strategy.has_decided;
    tl_finish_reason reason = TL_FINISH_NONE;
    tl_error error;
    tl_status status = score_prompt(self, logits, &error);
    if (status == TL_OK && ends_prompt && request_is_intact(self) &&
        self->adapter == self->engine->adapters.fallback) {
        status = prompt_cache_offer(self->engine, &self->cached, self->tokens, self->count, &error);
    }
    if (caught_up && self->count == self->limit) {  // max_tokens is 0
        reason = TL_FINISH_LENGTH;
    } else if (self->strategy.method) {
        status = status == TL_OK ? strategy_commit(&reason, self, logits, &error) : status;
    } else if (caught_up) {
        int last = 0;
        status = status == TL_OK ? follow_draft(&reason, &last, self, logits, &error) : status;
        speculation_settle(self, last, logits);
    }
    if (status != TL_OK) {
        request_fail(self, &error);
    } else if (reason != TL_FINISH_NONE) {
        request_finish(self, reason);
    } else {
        request_share_pages(self, ends_prompt);
    }
}

// A request's part in a step: the rows that it proposes, and the token that it commits.
#include "base/system.h"
#include "decode/request.h"
#include "decode/rows.h"

int request_wanted_rows(const tl_request *self) {
    return (int)self->count - self->cached.length;
}

int request_propose(tl_request *self, row *rows, int first) {
    const int logit_rows = self->granted_rows == request_wanted_rows(self) ? 1 : 0;
    rows_chain(rows, first, &self->cached, self->tokens + self->cached.length, self->granted_rows,
               logit_rows);
    return logit_rows;
}

static bool is_end_token(const generation_settings *settings, tl_token token) {
    for (size_t i = 0; i < settings->end_token_count; i++) {
        if (settings->end_tokens[i] == token) {
            return true;
        }
    }
    return false;
}

// Whether the guide's document is complete, with nothing that could be added.
static tl_status is_closed(bool *out, tl_request *self, tl_error *error) {
    *out = false;
    if (!self->guidance.state) {
        return TL_OK;
    }
    const double start = system_milliseconds();
    TRY(guidance_is_closed(out, &self->guidance, &self->engine->choosing, error));
    self->guidance.milliseconds += system_milliseconds() - start;
    return TL_OK;
}

// Moves the guide past the chosen token, and says whether that is an end token.
static tl_status take_choice(bool *end_token, tl_request *self, const position *at,
                             const choice *chosen, tl_error *error) {
    TRY(trace_add(&self->trace, &self->engine->choosing, at, chosen, error));
    if (at->guide) {
        const double start = system_milliseconds();
        TRY(tl_guide_advance(at->guide, chosen->token, error));
        self->guidance.steered |= chosen->steered;
        self->guidance.milliseconds += system_milliseconds() - start;
    }
    *end_token = at->guide ? tl_guide_ended(at->guide)
                           : is_end_token(&self->engine->model->generation, chosen->token);
    trace_close(&self->trace, at, *end_token);
    return TL_OK;
}

// Adds a token to the answer, and finishes the request if that is where it ends.
static tl_status commit_choice(tl_request *self, const position *at, const choice *chosen,
                               tl_error *error) {
    bool end_token = false;
    TRY(take_choice(&end_token, self, at, chosen, error));
    if (end_token && !self->ignore_eos) {
        request_finish(self, TL_FINISH_STOP);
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
        request_finish(self, TL_FINISH_STOP);
    } else if (self->count == self->limit) {
        request_finish(self, TL_FINISH_LENGTH);
    }
    return TL_OK;
}

static tl_status choose_and_commit(tl_request *self, const float *logits, tl_error *error) {
    guidance *guide = &self->guidance;
    const position at = {
        .logits = logits,
        .history = {self->tokens, self->count, self->prompt_count},
        .random = tl_random_next(&self->chooser.random),
        .guide = guide->state,
        .finishing = guide->state && self->count - self->prompt_count >= guide->finish_after,
    };
    const double start = system_milliseconds();
    choice chosen;
    TRY(choice_make(&chosen, &self->engine->choosing, &self->chooser.sampling, &at, error));
    if (at.guide) {
        guide->milliseconds += system_milliseconds() - start - chosen.sampler_ms;
    }
    return commit_choice(self, &at, &chosen, error);
}

int request_commit(tl_request *self, const float *logits) {
    if (request_wanted_rows(self) > 0) {  // more of the prompt is to come
        return 0;
    }
    tl_error error;
    if (choose_and_commit(self, logits, &error) != TL_OK) {
        request_fail(self, &error);
    }
    return 1;
}

// The life of a request: from a prompt into the queue, and out of it again.
#include "decode/request.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/guide_options.h"

enum { DEFAULT_MAX_TOKENS = 8192 };

void queue_join(tl_request *self) {
    tl_engine *engine = self->engine;
    self->place = PLACE_RUNNING;
    prefixes_fork(&engine->prefixes, runner_cache(engine->runner), &self->cached, self->tokens,
                  self->prompt_scores.wanted ? 0 : self->count - 1, NULL);
    self->reused_count = (size_t)self->cached.length;
    self->next = engine->queue ? engine->queue : self;
    self->previous = engine->queue ? engine->queue->previous : self;
    self->previous->next = self;
    self->next->previous = self;
    engine->queue = self->next;
    engine->live_count++;
}

static void leave_queue(tl_request *self) {
    tl_engine *engine = self->engine;
    self->previous->next = self->next;
    self->next->previous = self->previous;
    if (engine->queue == self) {
        engine->queue = self->next == self ? NULL : self->next;
    }
    engine->live_count--;
    self->place = PLACE_NONE;
}

static tl_status take_prompt(tl_request *self, const tl_engine *engine, const tl_token *tokens,
                             size_t count, bool answered, tl_error *error) {
    if (count == 0) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "the prompt is empty, and has no BOS token to start it");
    }
    if (count + answered > (size_t)engine->context) {
        const bool can_grow = count < (size_t)engine->model->shape.context;
        return FAIL(error, TL_ERR_CONTEXT,
                    "the prompt has %zu tokens, which leaves no room for an answer in a context "
                    "of %d; shorten it%s",
                    count, engine->context, can_grow ? " or raise context" : "");
    }
    TRY(engine_check_tokens(engine, tokens, count, error));
    if (!RESERVE(self->tokens, self->capacity, count)) {
        return FAIL_MEMORY(error);
    }
    memcpy(self->tokens, tokens, count * sizeof *tokens);
    self->count = count;
    self->prompt_count = count;
    return TL_OK;
}

// A failure is kept for the step to find.
static bool guide_permits_stop(void *request, size_t size) {
    tl_request *self = request;
    bool permitted = false;
    size += self->output.parts.gap;
    return guidance_may_stop(&permitted, &self->guidance, self->tokens + self->prompt_count, size,
                             &self->failure) == TL_OK &&
           permitted;
}

static tl_status take_options(tl_request *self, tl_engine *engine, const tl_options *options,
                              bool follows_text, tl_error *error) {
    TRY(engine_check_agreement(engine, options, error));
    const size_t max_tokens = (size_t)option_integer(options, "max_tokens", DEFAULT_MAX_TOKENS);
    self->limit = MIN(self->count + max_tokens, (size_t)engine->context);
    self->ignore_eos = option_is_true(options, "ignore_eos");
    self->scores.wanted = option_given(options, "logprobs") != NULL;
    self->scores.alternatives = (size_t)option_integer(options, "logprobs", 0);
    self->prompt_scores.wanted = option_given(options, "prompt_logprobs") != NULL;
    self->prompt_scores.alternatives = (size_t)option_integer(options, "prompt_logprobs", 0);
    TRY(chooser_start(&self->chooser, engine, options, error));
    self->trace.wanted = option_is_true(options, "trace");
    TRY(guidance_start(&self->guidance, engine, options, self->count, self->limit, error));
    TRY(speculation_start(self, engine, options, error));
    if (self->guidance.probe) {
        self->output.stops.permit = (stop_permit){guide_permits_stop, self};
    }
    // A guide has matched every byte of its tokens, a leading space too.
    const bool whole_tokens = follows_text || guide_option(options);
    output_seed_calls(&self->output, self->chooser.seed, self->tokens, self->count);
    return output_start(&self->output, engine->model, options, whole_tokens, error);
}

tl_status request_new(tl_request **out, tl_engine *engine, const tl_token *tokens, size_t count,
                      bool follows_text, const tl_options *options, tl_error *error) {
    tl_request *request = calloc(1, sizeof *request);
    if (!request) {
        return FAIL_MEMORY(error);
    }
    const bool answered = option_integer(options, "max_tokens", 1) > 0;
    tl_status status = take_prompt(request, engine, tokens, count, answered, error);
    if (status == TL_OK) {
        status = take_options(request, engine, options, follows_text, error);
    }
    if (status != TL_OK) {
        request_free(request);
        return status;
    }
    request->timings.load_ms = engine->model->load_ms;
    request->engine = engine;
    *out = request;
    return TL_OK;
}

// A document that the limit has cut off is already marked as such.
static tl_status check_answer(tl_request *self, tl_finish_reason reason) {
    guidance *guide = &self->guidance;
    if (!guide->state || (reason != TL_FINISH_STOP && reason != TL_FINISH_LENGTH) ||
        !(self->output.stops.stopped || tl_guide_accepting(guide->state))) {
        return TL_OK;
    }
    return guidance_validate(guide, &self->output, &self->failure);
}

void request_finish(tl_request *self, tl_finish_reason reason) {
    if (self->place != PLACE_NONE) {
        tl_engine *engine = self->engine;
        prefixes_keep(&engine->prefixes, runner_cache(engine->runner), &self->cached, self->tokens);
        leave_queue(self);
    }
    speculation_finish(self);
    self->engine = NULL;
    if (reason == TL_FINISH_STOP && self->guidance.steered) {
        reason = TL_FINISH_LENGTH;
    }
    const bool cut = reason != TL_FINISH_STOP;
    const bool good = output_finish(&self->output, cut, &self->failure) == TL_OK &&
                      check_answer(self, reason) == TL_OK && self->failure.status == TL_OK;
    guidance_finish(&self->guidance);
    if (reason == TL_FINISH_STOP && self->output.parts.call_count > 0) {
        reason = TL_FINISH_TOOL_CALLS;
    }
    self->finish_reason = good ? reason : TL_FINISH_ERROR;
}

void request_fail(tl_request *self, const tl_error *cause) {
    request_finish(self, TL_FINISH_ERROR);
    self->failure = *cause;
}

void request_free(tl_request *self) {
    speculation_finish(self);
    chooser_free(&self->chooser);
    guidance_free(&self->guidance);
    free(self->trace.steps);
    scores_free(&self->scores);
    scores_free(&self->prompt_scores);
    output_free(&self->output);
    free(self->tokens);
    free(self);
}

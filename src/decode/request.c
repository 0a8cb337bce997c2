// The life of a request: from a prompt into the queue, and out of it again.
#include "decode/request.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/guide_options.h"

enum { DEFAULT_MAX_TOKENS = 8192 };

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

// Without `max_tokens`, memory ends an answer as a full context does.
static tl_status set_limit(tl_request *self, const tl_engine *engine, const tl_options *options,
                           tl_error *error) {
    const strategy *plan = &self->strategy;
    const size_t most = budget_most_tokens(engine);
    const size_t fixed = self->count + plan->spare_tokens;
    const size_t room = MAX((most - MIN(most, fixed)) / (1 + plan->copies), 1);
    const size_t usual = (size_t)MAX(option_integer(options, "min_tokens", 0), DEFAULT_MAX_TOKENS);
    const size_t max_tokens =
        (size_t)option_integer(options, "max_tokens", (int64_t)MIN(room, usual));
    self->limit = MIN(self->count + max_tokens, plan->context);
    const size_t held = fixed + (self->limit - self->count) * (1 + plan->copies);
    if (held > most) {
        return FAIL(error, TL_ERR_CONTEXT,
                    "%zu tokens of prompt and %zu of answer need %zu MiB of keys and values, but "
                    "kv_memory is %zu MiB, which holds %zu tokens",
                    self->count, self->limit - self->count,
                    DIVIDE_UP(budget_bytes_for(engine, held), MEBIBYTE),
                    engine->budget.limit / MEBIBYTE, most);
    }
    return TL_OK;
}

// A failure is kept for the step to find.
static bool permits_stop(void *request, size_t size) {
    tl_request *self = request;
    bool permitted = self->count - self->prompt_count >= self->chooser.sampling.min_tokens;
    if (!permitted || !self->guidance.probe) {
        return permitted;
    }
    size += self->output.parts.gap;
    return guidance_may_stop(&permitted, &self->guidance, self->tokens + self->prompt_count, size,
                             &self->failure) == TL_OK &&
           permitted;
}

static tl_status take_options(tl_request *self, tl_engine *engine, const tl_options *options,
                              bool follows_text, tl_error *error) {
    TRY(engine_check_agreement(engine, options, error));
    TRY(adapters_pick(&self->adapter, &engine->adapters, options, error));
    self->hold.roots = self->adapter != engine->adapters.fallback ? &self->adapter->roots : NULL;
    TRY(strategy_start(self, engine, options, error));
    TRY(set_limit(self, engine, options, error));
    self->ignore_eos = option_is_true(options, "ignore_eos");
    self->scores.wanted = option_given(options, "logprobs") != NULL;
    self->scores.alternatives = (size_t)option_integer(options, "logprobs", 0);
    self->prompt_scores.wanted = option_given(options, "prompt_logprobs") != NULL;
    self->prompt_scores.alternatives = (size_t)option_integer(options, "prompt_logprobs", 0);
    TRY(chooser_start(&self->chooser, engine, options, error));
    self->trace.wanted = option_is_true(options, "trace");
    TRY(guidance_start(&self->guidance, engine, options, self->count, self->limit, error));
    TRY(speculation_start(self, engine, options, error));
    self->output.stops.permit = (stop_permit){permits_stop, self};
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
        queue_leave(self);
    }
    speculation_finish(self);
    strategy_finish(self, reason);
    self->engine = NULL;
    if (reason == TL_FINISH_STOP &&
        (self->guidance.steered || guidance_cut_thinking(&self->guidance))) {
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
    strategy_finish(self, TL_FINISH_NONE);
    chooser_free(&self->chooser);
    guidance_free(&self->guidance);
    free(self->trace.steps);
    scores_free(&self->scores);
    scores_free(&self->prompt_scores);
    output_free(&self->output);
    free(self->tokens);
    free(self);
}

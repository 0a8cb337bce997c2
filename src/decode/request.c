// The life of a request: from a prompt into the queue, and out of it again.
#include "decode/request.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/guide_options.h"
#include "decode/option_checks.h"
#include "decode/shortcuts.h"

enum { DEFAULT_MAX_TOKENS = 8192 };

static const char *way_past_context(const tl_request *self, const tl_engine *engine, size_t count) {
    const tl_model *model = engine->model;
    const bool streams = self->policy.rule.recent > 0;
    if (engine->self_extend.group > 0) {
        const bool reaches = count < (size_t)extended_context(model, engine->self_extend);
        return reaches ? " or raise context" : " or raise self_extend_group";
    }
    if (count < (size_t)model->shape.context) {
        return streams ? ", raise context or lower kv_budget"
                       : " or raise context, or use kv_policy streaming";
    }
    if (model->position_embedding.data) {
        return ", as this model has learned no further positions";
    }
    if (streams) {
        return " or lower kv_budget";
    }
    return model->rotation_count > 0 ? ", or use kv_policy streaming or self_extend_group"
                                     : " or use kv_policy streaming";
}

static tl_status take_prompt(tl_request *self, const tl_engine *engine, const tl_token *tokens,
                             size_t count, const tl_options *options, tl_error *error) {
    if (count == 0) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "the prompt is empty, and has no BOS token to start it");
    }
    TRY(engine_start_policy(&self->policy, engine, options, error));
    const bool answered = option_integer(options, "max_tokens", 1) > 0;
    const size_t context = engine_context_under(engine, &self->policy);
    if (count + answered > context) {
        return FAIL(error, TL_ERR_CONTEXT,
                    "the prompt has %zu tokens, which leaves no room for an answer in a context "
                    "of %zu; shorten it%s",
                    count, context, way_past_context(self, engine, count));
    }
    policy_set_prompt(&self->policy, (int)count);
    self->cached.rule = policy_rule(&self->policy);
    TRY(engine_check_tokens(engine, tokens, count, error));
    if (!RESERVE(self->tokens, self->capacity, count)) {
        return FAIL_MEMORY(error);
    }
    memcpy(self->tokens, tokens, count * sizeof *tokens);
    self->count = count;
    self->prompt_count = count;
    return TL_OK;
}

// The most memory that it takes if it is alone. Strands that evict come to share nothing.
static size_t peak_bytes(const tl_request *self, const tl_engine *engine, size_t answer) {
    const strategy *plan = &self->strategy;
    const kv_rule *rule = self->cached.rule;
    const size_t length = MAX(self->count, plan->forks ? 0 : plan->spare_tokens) + answer;
    if (!rule || length < (size_t)rule->first_eviction) {
        return budget_bytes_for(engine,
                                self->count + plan->spare_tokens + answer * (1 + plan->copies));
    }
    const struct attention_shape *shape = cache_shape(runner_cache(engine->runner));
    return cache_peak_bytes(shape, rule, (int)MIN(length, INT_MAX)) * (1 + plan->most_strands);
}

static const char *way_to_save(const tl_request *self, const tl_engine *engine) {
    if (engine->self_extend.group > 0) {
        return "kv_type";
    }
    return self->cached.rule ? "kv_type and kv_budget with kv_interval" : "kv_type and kv_policy";
}

// Without `max_tokens`, memory ends an answer as a full context does.
static size_t default_max_tokens(const tl_request *self, const tl_engine *engine,
                                 const tl_options *options) {
    size_t low = 1;
    size_t high = (size_t)MAX(option_integer(options, "min_tokens", 0), DEFAULT_MAX_TOKENS);
    while (low < high) {
        const size_t middle = high - (high - low) / 2;
        const bool fits = peak_bytes(self, engine, middle) <= engine->budget.limit;
        low = fits ? middle : low;
        high = fits ? high : middle - 1;
    }
    return low;
}

static tl_status set_limit(tl_request *self, const tl_engine *engine, const tl_options *options,
                           tl_error *error) {
    const int64_t usual = (int64_t)default_max_tokens(self, engine, options);
    const size_t max_tokens = (size_t)option_integer(options, "max_tokens", usual);
    self->limit = MIN(self->count + max_tokens, self->strategy.context);
    const size_t needed = peak_bytes(self, engine, self->limit - self->count);
    if (needed > engine->budget.limit) {
        return FAIL(error, TL_ERR_CONTEXT,
                    "%zu tokens of prompt and %zu of answer need %zu MiB of keys and values, but "
                    "kv_memory is %zu MiB, which holds %zu tokens; %s can save memory",
                    self->count, self->limit - self->count, DIVIDE_UP(needed, MEBIBYTE),
                    engine->budget.limit / MEBIBYTE, budget_most_tokens(engine),
                    way_to_save(self, engine));
    }
    return TL_OK;
}

// A second model keeps every entry, so the policy would not bound the memory.
static tl_status check_companions(const tl_request *self, tl_error *error) {
    const char *other = self->strategy.method == &AMATEUR_METHOD ? "amateur_model" : NULL;
    other = self->speculation.source == &MODEL_DRAFTER ? "draft_model" : other;
    if (self->cached.rule && other) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "kv_policy does not go with %s, whose cache stays whole", other);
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
    TRY(options_check_needs(options, TL_SCOPE_REQUEST, engine->settings, error));
    TRY(strategy_start(self, engine, options, error));
    TRY(set_limit(self, engine, options, error));
    self->ignore_eos = option_is_true(options, "ignore_eos");
    self->scores.wanted = option_given(options, "logprobs") != NULL;
    self->scores.alternatives = (size_t)option_integer(options, "logprobs", 0);
    self->prompt_scores.wanted = option_given(options, "prompt_logprobs") != NULL;
    self->prompt_scores.alternatives = (size_t)option_integer(options, "prompt_logprobs", 0);
    TRY(chooser_start(&self->chooser, engine, options, error));
    self->trace.wanted = option_is_true(options, "trace");
    TRY(guidance_start(&self->guidance, &self->notes, engine, options, self->limit - self->count,
                       self->limit == self->strategy.context, error));
    TRY(speculation_start(self, engine, options, error));
    TRY(check_companions(self, error));
    TRY(shortcuts_note_unused(self, engine, options, error));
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
    tl_status status = take_prompt(request, engine, tokens, count, options, error);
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
    guidance_finish(&self->guidance);
    buffer_free(&self->notes);
    free(self->trace.steps);
    scores_free(&self->scores);
    scores_free(&self->prompt_scores);
    output_free(&self->output);
    free(self->tokens);
    free(self);
}

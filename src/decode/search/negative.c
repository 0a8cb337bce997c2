// Classifier-free guidance (Sanchez et al. 2023, arXiv 2306.17806): the negative prompt is a strand
// that gets each token of the answer too.
#include <stdlib.h>

#include "base/sizes.h"
#include "decode/request.h"
#include "kernels/kernels.h"
#include "model/text.h"

typedef struct negative {
    double scale;
    kv_sequence cached;
    tl_token *tokens;
    size_t count;
    size_t capacity;
} negative;

// Without a text, the prompt's last token stands for "no prompt".
static tl_status read_prompt(negative *self, const tl_request *request, const tl_engine *engine,
                             const tl_options *options, tl_error *error) {
    const json_t *text = option_given(options, "negative_prompt");
    if (text) {
        TRY(model_encode_prompt(&self->tokens, &self->count, engine->model, json_string_value(text),
                                json_string_length(text), error));
        self->capacity = self->count;
    } else if (RESERVE(self->tokens, self->capacity, 1)) {
        self->tokens[self->count++] = request->tokens[request->count - 1];
    } else {
        return FAIL_MEMORY(error);
    }
    if (self->count == 0 || self->count >= (size_t)engine->context) {
        return FAIL(error, TL_ERR_CONTEXT, "it has %zu tokens, and must have from 1 to %d",
                    self->count, engine->context - 1);
    }
    return engine_check_tokens(engine, self->tokens, self->count, error);
}

static tl_status start(tl_request *request, const tl_engine *engine, const tl_options *options,
                       tl_error *error) {
    strategy *plan = &request->strategy;
    negative *self = plan->memory;
    const tl_status status = read_prompt(self, request, engine, options, error);
    if (status != TL_OK) {
        error_prefix(error, "negative_prompt");
        return status;
    }
    self->scale = option_number(options, "guidance_scale", 1.5);
    self->cached.rule = request->cached.rule;
    plan->most_strands = 1;
    plan->context -= self->count - MIN(self->count, request->count);
    plan->spare_tokens = self->count + PAGE_TOKENS;
    plan->copies = 1;
    plan->strands[plan->strand_count++] = (strand){&self->cached, self->tokens, self->count, NULL};
    return TL_OK;
}

static tl_status decide(tl_finish_reason *reason, tl_request *request, tl_error *error) {
    strategy *plan = &request->strategy;
    negative *self = plan->memory;
    const contrast how =
        contrast_of_guidance(plan->logits + request->engine->choosing.width, self->scale);
    TRY(request_choose_by_contrast(reason, request, &how, error));
    if (!RESERVE(self->tokens, self->capacity, self->count + 1)) {
        return FAIL_MEMORY(error);
    }
    self->tokens[self->count++] = request->tokens[request->count - 1];
    plan->strands[0] = (strand){&self->cached, self->tokens, self->count, NULL};
    return TL_OK;
}

static void finish(tl_request *request, tl_finish_reason reason) {
    (void)reason;
    free(((negative *)request->strategy.memory)->tokens);
}

const method GUIDANCE_METHOD = {"guidance_scale", false, sizeof(negative), NULL, start,
                                decide,           finish};

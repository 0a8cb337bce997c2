// Contrastive decoding (Li et al. 2022, arXiv 2210.15097): prefers what the model finds likelier
// than a weaker one does.
#include <stdlib.h>

#include "base/sizes.h"
#include "decode/request.h"

typedef struct contrasting {
    double weight;
    double plausibility;
    float *logits;  // for the wider of the two models
} contrasting;

static tl_status start(tl_request *request, const tl_engine *engine, const tl_options *options,
                       tl_error *error) {
    strategy *plan = &request->strategy;
    contrasting *self = plan->memory;
    const tl_engine *amateur = engine->amateur.engine;
    const bool answered = option_integer(options, "max_tokens", 1) > 0;
    if (request->count + answered > (size_t)amateur->context) {
        return FAIL(error, TL_ERR_CONTEXT,
                    "the prompt has %zu tokens, but amateur_model has a context of %d",
                    request->count, amateur->context);
    }
    plan->context = MIN(plan->context, (size_t)amateur->context);
    self->weight = option_number(options, "amateur_weight", 0.5);
    self->plausibility = option_number(options, "plausibility", 0.1);
    self->logits = companion_new_row(&engine->amateur, engine->choosing.width);
    return self->logits ? TL_OK : FAIL_MEMORY(error);
}

static tl_status decide(tl_finish_reason *reason, tl_request *request, tl_error *error) {
    const strategy *plan = &request->strategy;
    const contrasting *self = plan->memory;
    const tl_token *last = request->tokens + request->count - 1;
    TRY(tl_sequence_append(plan->amateur, last, 1, self->logits, 1, error));
    const contrast how = contrast_of_amateur(self->logits, self->weight, self->plausibility);
    return request_choose_by_contrast(reason, request, &how, error);
}

static void finish(tl_request *request, tl_finish_reason reason) {
    (void)reason;
    free(((contrasting *)request->strategy.memory)->logits);
}

const method AMATEUR_METHOD = {"amateur_model", false, sizeof(contrasting), NULL, start,
                               decide,          finish};

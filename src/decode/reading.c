// Reading a request: how it ended, its text, its tokens and their scores.
#include "decode/request.h"

tl_finish_reason tl_request_finish_reason(const tl_request *request) {
    tl_finish_reason reason = tl_request_sequence(request, 0)->finish_reason;
    for (size_t i = 0; i < request->sequence_count; i++) {
        const tl_finish_reason own = request->sequences[i]->finish_reason;
        if (own == TL_FINISH_NONE) {
            return own;
        }
        reason = own == TL_FINISH_ERROR ? own : reason;
    }
    return reason;
}

tl_status tl_request_status(const tl_request *request, tl_error *error) {
    for (size_t i = 0; i < request->sequence_count; i++) {
        TRY(tl_request_status(request->sequences[i], error));
    }
    if (request->failure.status != TL_OK && error) {
        *error = request->failure;
    }
    return request->failure.status;
}

static const char *text_from(const output *from, size_t start, size_t *size) {
    if (size) {
        *size = from->text.size - start;
    }
    return from->text.data ? from->text.data + start : "";
}

const char *tl_request_read(tl_request *request, size_t *size) {
    output *from = &tl_request_sequence(request, 0)->output;
    const size_t start = from->read;
    from->read = from->text.size;
    return text_from(from, start, size);
}

const char *tl_request_text(const tl_request *request, size_t *size) {
    return text_from(&tl_request_sequence(request, 0)->output, 0, size);
}

const tl_token *tl_request_tokens(const tl_request *request, size_t *count) {
    const tl_request *first = tl_request_sequence(request, 0);
    *count = first->count - first->prompt_count;
    return first->tokens + first->prompt_count;
}

const tl_token *tl_request_prompt(const tl_request *request, size_t *count) {
    const tl_request *first = tl_request_sequence(request, 0);
    *count = first->prompt_count;
    return first->tokens;
}

// Of several sequences, the first scores the prompt for all.
const tl_logprob *tl_request_logprob(const tl_request *request, size_t offset,
                                     const tl_logprob **top, size_t *top_count) {
    const tl_request *self = tl_request_sequence(request, 0);
    const tl_request *scorer = self->owner ? self->owner->sequences[0] : self;
    const bool in_prompt = offset < self->prompt_count;
    const scores *all = in_prompt ? &scorer->prompt_scores : &self->scores;
    const size_t index = offset - (in_prompt ? 1 : self->prompt_count);
    const token_score *score = index < all->count ? &all->tokens[index] : NULL;
    if (top) {
        *top = score ? all->top + score->first_top : NULL;
        *top_count = score ? score->top_count : 0;
    }
    return score ? &score->chosen : NULL;
}

static size_t completion_tokens(const tl_request *request) {
    size_t total = 0;
    for (size_t i = 0; i < tl_request_sequence_count(request); i++) {
        size_t count = 0;
        tl_request_tokens(tl_request_sequence(request, i), &count);
        total += count;
    }
    return total;
}

static size_t reasoning_tokens(const tl_request *request) {
    size_t count = 0;
    for (size_t i = 0; i < tl_request_sequence_count(request); i++) {
        count += tl_request_sequence(request, i)->output.thinking_tokens;
    }
    return count;
}

int64_t tl_request_get(const tl_request *request, tl_request_figure figure) {
    const tl_request *first = tl_request_sequence(request, 0);
    switch (figure) {
        case TL_REQUEST_SEED:
            return first->chooser.seed;
        case TL_REQUEST_PROMPT_TOKENS:
            return (int64_t)first->prompt_count;
        case TL_REQUEST_COMPLETION_TOKENS:
            return (int64_t)completion_tokens(request);
        case TL_REQUEST_CACHED_TOKENS:
            return (int64_t)first->reused_count;
        case TL_REQUEST_BUDGET_STEERED:
            return first->guidance.steered;
        case TL_REQUEST_REASONING_TOKENS:
            return (int64_t)reasoning_tokens(request);
        case TL_REQUEST_MAX_TOKENS:
            return (int64_t)(first->limit - first->prompt_count);
        case TL_REQUEST_CONTEXT:
            return (int64_t)first->strategy.context;
    }
    return -1;
}

// Requests from text and from messages: each makes the ids of a prompt.
#include <stdlib.h>

#include "decode/request.h"
#include "decode/turn.h"
#include "model/text.h"

static tl_status refuse_chat_options(const tl_options *options, tl_error *error) {
    for (size_t i = 0; tl_option_at(i); i++) {
        const tl_option_info *option = tl_option_at(i);
        if ((option->scope & TL_SCOPE_MESSAGES) && option_given(options, option->name)) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s applies to messages, not to a plain prompt",
                        option->name);
        }
    }
    return TL_OK;
}

static tl_status from_tokens(tl_request **out, tl_engine *engine, const tl_token *tokens,
                             size_t count, const tl_options *options, tl_error *error) {
    TRY(refuse_chat_options(options, error));
    const bool only_bos = count == 1 && tokens[0] == engine->model->generation.start_token;
    return request_prepare(out, engine, tokens, count, !only_bos, options, error);
}

static tl_status from_text(tl_request **out, tl_engine *engine, const char *text, size_t size,
                           const tl_options *options, tl_error *error) {
    tl_token *tokens = NULL;
    size_t count = 0;
    TRY(model_encode_prompt(&tokens, &count, engine->model, text, size, error));
    const tl_token *bos = &engine->model->generation.start_token;
    const bool starts = count == 0 && *bos >= 0;
    const tl_status status =
        from_tokens(out, engine, starts ? bos : tokens, starts ? 1 : count, options, error);
    free(tokens);
    return status;
}

static tl_status from_messages(tl_request **out, tl_engine *engine, const char *conversation,
                               size_t size, const tl_options *options, tl_error *error) {
    turn next = {0};
    tl_status status = turn_start(&next, engine->model, conversation, size, options, error);
    if (status == TL_OK) {
        status = request_prepare(out, engine, next.tokens, next.count, false, next.options, error);
    }
    turn_free(&next);
    return status;
}

tl_status tl_model_encode_messages(tl_token **tokens, size_t *count, const tl_model *model,
                                   const char *conversation, size_t size, const tl_options *options,
                                   tl_error *error) {
    *tokens = NULL;
    *count = 0;
    turn next = {0};
    const tl_status status = turn_start(&next, model, conversation, size, options, error);
    if (status == TL_OK) {
        *tokens = next.tokens;
        *count = next.count;
        next.tokens = NULL;
    }
    turn_free(&next);
    return status;
}

tl_status tl_request_prepare(tl_request **out, tl_engine *engine, tl_prompt_kind kind,
                             const void *prompt, size_t size, const tl_options *options,
                             tl_error *error) {
    *out = NULL;
    switch (kind) {
        case TL_PROMPT_TEXT:
            return from_text(out, engine, prompt, size, options, error);
        case TL_PROMPT_TOKENS:
            return from_tokens(out, engine, prompt, size, options, error);
        case TL_PROMPT_MESSAGES:
            return from_messages(out, engine, prompt, size, options, error);
    }
    return FAIL(error, TL_ERR_ARGUMENT, "%d is no kind of prompt", (int)kind);
}

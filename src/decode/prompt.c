// Requests from text and from messages: each makes the ids of a prompt.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "chat/conversation.h"
#include "chat/prompt.h"
#include "decode/request.h"

static const char *const CHAT_OPTIONS[] = {"system", "chat_template", "chat_template_kwargs"};

static tl_status refuse_chat_options(const tl_options *options, tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(CHAT_OPTIONS); i++) {
        if (option_given(options, CHAT_OPTIONS[i])) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s applies to messages, not to a plain prompt",
                        CHAT_OPTIONS[i]);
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
    const tl_tokenizer *tokenizer = NULL;
    TRY(tl_model_tokenizer(&tokenizer, engine->model, error));
    tl_token *tokens = NULL;
    size_t count = 0;
    TRY(tl_tokenizer_encode(&tokens, &count, tokenizer, text, size,
                            TL_ENCODE_ADD_SPECIAL | TL_ENCODE_PARSE_SPECIAL, error));
    const tl_token bos = engine->model->generation.start_token;
    const tl_token *prompt = tokens;
    if (count == 0 && bos >= 0) {
        prompt = &bos;
        count = 1;
    } else if (count >= 2 && tokens[0] == bos && tokens[1] == bos) {  // added, and also spelt out
        prompt++;
        count--;
    }
    const tl_status status = from_tokens(out, engine, prompt, count, options, error);
    free(tokens);
    return status;
}

static tl_status add_system_message(json_t *messages, const char *text, tl_error *error) {
    const char *role = json_string_value(json_object_get(json_array_get(messages, 0), "role"));
    if (!text || !role || strcmp(role, "system") == 0 || strcmp(role, "developer") == 0) {
        return TL_OK;
    }
    json_t *message = json_pack("{ss ss}", "role", "system", "content", text);
    return json_array_insert_new(messages, 0, message) ? FAIL_MEMORY(error) : TL_OK;
}

static tl_status apply_options(json_t *variables, const tl_options *options, tl_error *error) {
    const json_t *given = option_given(options, "chat_template_kwargs");
    if (json_object_get(given, "messages")) {
        return FAIL(error, TL_ERR_ARGUMENT, "chat_template_kwargs cannot hold \"messages\"");
    }
    json_t *defaults = given ? json_deep_copy(given) : json_object();
    const bool failed = json_object_update_missing(variables, defaults) != 0 ||
                        (!json_object_get(variables, "add_generation_prompt") &&
                         json_object_set_new(variables, "add_generation_prompt", json_true()) != 0);
    json_decref(defaults);
    if (failed) {
        return FAIL_MEMORY(error);
    }
    return add_system_message(json_object_get(variables, "messages"),
                              option_text(options, "system", NULL), error);
}

static tl_status encode_messages(tl_token **tokens, size_t *count, const tl_model *model,
                                 json_t *variables, const tl_options *options, tl_error *error) {
    const tl_tokenizer *tokenizer = NULL;
    TRY(tl_model_tokenizer(&tokenizer, model, error));
    if (json_array_size(json_object_get(variables, "messages")) == 0) {
        return FAIL(error, TL_ERR_FORMAT, "the conversation: expected at least one message");
    }
    TRY(apply_options(variables, options, error));
    const char *text = option_text(options, "chat_template", NULL);
    if (!text) {
        return chat_encode(tokens, count, &model->chat, tokenizer, variables, NULL, error);
    }
    tl_chat_template given = {.special_tokens = json_incref(model->chat.special_tokens)};
    chat_compile(&given, VARIANT_DEFAULT, text, strlen(text), "chat_template");
    const tl_status status = chat_encode(tokens, count, &given, tokenizer, variables, NULL, error);
    chat_clear(&given);
    return status;
}

static tl_status from_messages(tl_request **out, tl_engine *engine, const char *conversation,
                               size_t size, const tl_options *options, tl_error *error) {
    json_t *variables = NULL;
    TRY(conversation_parse(&variables, conversation, size, error));
    tl_token *tokens = NULL;
    size_t count = 0;
    tl_status status = encode_messages(&tokens, &count, engine->model, variables, options, error);
    json_decref(variables);
    if (status == TL_OK) {
        status = request_prepare(out, engine, tokens, count, false, options, error);
    }
    free(tokens);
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

// Renders a conversation and tokenizes it once, so that what came from messages stays text.
#include "chat/prompt.h"

#include <stdlib.h>

#include "base/calendar.h"
#include "chat/conversation.h"
#include "tokenizer/encode.h"

// The special tokens are the only variables whose text may become one. The caller's replace the
// model's, so they move from `variables` to the result. NULL when out of memory.
static json_t *take_trusted(const tl_chat_template *self, json_t *variables) {
    json_t *trusted = self->special_tokens ? json_deep_copy(self->special_tokens) : json_object();
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(variables, next, name, value) {
        if (!chat_is_token_variable(name)) {
            continue;
        }
        if (json_object_set(trusted, name, value) != 0) {
            json_decref(trusted);
            return NULL;
        }
        json_object_del(variables, name);
    }
    return trusted;
}

static tl_status render_variables(jinja_output *out, const tl_chat_template *self,
                                  json_t *variables, const struct tm *now, tl_error *error) {
    const json_t *tools = json_object_get(variables, "tools");
    const jinja_template *compiled = NULL;
    TRY(chat_choose(&compiled, self, tools && !json_is_null(tools), error));
    json_t *trusted = take_trusted(self, variables);
    if (!trusted) {
        return FAIL_MEMORY(error);
    }
    const jinja_input input = {trusted, variables, now ? *now : calendar_now()};
    const tl_status status = jinja_render(out, compiled, &input, error);
    json_decref(trusted);
    return status;
}

static tl_status render_form(jinja_output *out, const tl_chat_template *self,
                             const json_t *conversation, call_form form,
                             const tl_chat_options *options, tl_error *error) {
    json_t *variables = json_deep_copy(conversation);
    if (!variables) {
        return FAIL_MEMORY(error);
    }
    tl_status status = options->verbatim ? TL_OK : conversation_prepare(variables, form, error);
    if (status == TL_OK) {
        status = render_variables(out, self, variables, options->now, error);
    }
    json_decref(variables);
    return status;
}

// If the template refuses every form of the tool calls, its word on the usual one stands.
tl_status chat_render(jinja_output *out, const tl_chat_template *self, const json_t *conversation,
                      const tl_chat_options *given, tl_error *error) {
    TRY(given ? CHECK_SIZE(given, tl_chat_options, error) : TL_OK);
    const tl_chat_options options = given ? *given : (tl_chat_options){0};
    tl_error cause;
    const tl_status status = render_form(out, self, conversation, CALLS_USUAL, &options, &cause);
    const bool has_other_forms =
        status == TL_ERR_ARGUMENT && !options.verbatim && conversation_has_calls(conversation);
    for (call_form form = CALLS_USUAL + 1; has_other_forms && form < CALL_FORM_COUNT; form++) {
        const tl_status tried = render_form(out, self, conversation, form, &options, NULL);
        if (tried == TL_OK || tried == TL_ERR_MEMORY) {
            return tried == TL_OK ? TL_OK : FAIL_MEMORY(error);
        }
    }
    return status == TL_OK ? TL_OK : FAIL(error, status, "%s", cause.message);
}

// Some templates build their markers around the role, as in '<|' + role + '|>'. A role's name that
// is no special token by itself can only be part of one with the template's help.
static bool is_harmless_role(const tl_tokenizer *tokenizer, const char *text, size_t size) {
    tl_token token = 0;
    return conversation_is_role(text, size) && !(tokenizer_find(&token, tokenizer, text, size) &&
                                                 tokenizer_is_special(tokenizer, token));
}

tl_status chat_encode_output(tl_token **tokens, size_t *count, const tl_tokenizer *tokenizer,
                             const jinja_output *output, tl_error *error) {
    byte_range *ranges = calloc(output->untrusted_count + 1, sizeof *ranges);
    if (!ranges) {
        return FAIL_MEMORY(error);
    }
    encode_request request = {.text = output->text,
                              .size = output->size,
                              .flags = TL_ENCODE_PARSE_SPECIAL,
                              .protected_ranges = ranges};
    for (size_t i = 0; i < output->untrusted_count; i++) {
        const jinja_range range = output->untrusted[i];
        if (!is_harmless_role(tokenizer, output->text + range.start, range.end - range.start)) {
            ranges[request.protected_count++] = (byte_range){range.start, range.end};
        }
    }
    const tl_status status = tokenizer_encode(tokens, count, tokenizer, &request, error);
    free(ranges);
    return status;
}

tl_status tl_chat_template_render(char **text, size_t *text_size, const tl_chat_template *chat,
                                  const char *conversation, size_t size,
                                  const tl_chat_options *options, tl_error *error) {
    *text = NULL;
    *text_size = 0;
    json_t *parsed = NULL;
    TRY(conversation_parse(&parsed, conversation, size, error));
    jinja_output output = {0};
    const tl_status status = chat_render(&output, chat, parsed, options, error);
    json_decref(parsed);
    *text = output.text;
    *text_size = output.size;
    output.text = NULL;
    jinja_output_free(&output);
    return status;
}

tl_status tl_chat_template_encode(tl_token **tokens, size_t *count, const tl_chat_template *chat,
                                  const tl_tokenizer *tokenizer, const char *conversation,
                                  size_t size, const tl_chat_options *options, tl_error *error) {
    *tokens = NULL;
    *count = 0;
    json_t *parsed = NULL;
    TRY(conversation_parse(&parsed, conversation, size, error));
    jinja_output output = {0};
    tl_status status = chat_render(&output, chat, parsed, options, error);
    if (status == TL_OK) {
        status = chat_encode_output(tokens, count, tokenizer, &output, error);
    }
    jinja_output_free(&output);
    json_decref(parsed);
    return status;
}

// Fits the options and the tools to the template, renders it, and sees where the thinking stands.
#include "decode/turn.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_checked.h"
#include "chat/conversation.h"
#include "chat/history.h"
#include "chat/prompt.h"
#include "decode/guide_options.h"
#include "decode/json_fields.h"
#include "decode/tools.h"
#include "tokenizer/characters.h"

static const char UNKNOWN_FORMAT_NOTE[] =
    "the chat template writes tool calls in a format that is not supported, so the model is asked "
    "for plain JSON instead\n";

typedef struct maker {
    turn *out;
    const tl_chat_template *chat;
    const tl_tokenizer *tokenizer;
    json_t *variables;
    json_t *answer;  // NULL, or the last message, if it stands for what the model writes
} maker;

static tl_status add_system_message(json_t *messages, const char *text, tl_error *error) {
    const char *role = json_string_value(json_object_get(json_array_get(messages, 0), "role"));
    if (!text || !role || strcmp(role, "system") == 0) {
        return TL_OK;
    }
    json_t *message = json_pack("{ss ss}", "role", "system", "content", text);
    return json_array_insert_new(messages, 0, message) ? FAIL_MEMORY(error) : TL_OK;
}

static tl_status apply_options(json_t *variables, const tl_options *options, tl_error *error) {
    const json_t *given = option_given(options, "chat_template_kwargs");
    if (json_object_get(given, "messages") || json_object_get(given, "tools")) {
        return FAIL(error, TL_ERR_ARGUMENT, "chat_template_kwargs cannot hold \"%s\"",
                    json_object_get(given, "tools") ? "tools" : "messages");
    }
    json_t *defaults = given ? json_deep_copy(given) : json_object();
    const bool failed = !json_add_missing(variables, defaults) ||
                        (!json_object_get(variables, "add_generation_prompt") &&
                         json_object_set_new(variables, "add_generation_prompt", json_true()) != 0);
    json_decref(defaults);
    if (failed) {
        return FAIL_MEMORY(error);
    }
    return add_system_message(json_object_get(variables, "messages"),
                              option_text(options, "system", NULL), error);
}

// Tools in the conversation count as the option.
static tl_status move_tools(const maker *self, json_span conversation, tl_error *error) {
    const json_t *tools = json_object_get(self->variables, "tools");
    if (!tools || json_is_null(tools)) {
        return TL_OK;
    }
    if (option_given(self->out->options, "tools")) {
        return FAIL(error, TL_ERR_ARGUMENT, "tools are given as an option and in the conversation");
    }
    json_span span;
    TRY(json_span_field(&span, conversation, "tools", error));
    char *text = strndup(span.text, span.size);
    const tl_status status =
        text ? tl_options_set(self->out->options, "tools", text, error) : FAIL_MEMORY(error);
    free(text);
    return status;
}

// Earlier calls may be put in words, but the model itself always writes the plain format.
static tl_status answer_as_text(json_t *answer, tl_error *error) {
    json_t *alone = json_pack("{s[O]}", "messages", answer);
    const tl_status status =
        alone ? history_as_text(alone, false, true, error) : FAIL_MEMORY(error);
    json_decref(alone);
    return status;
}

static tl_status choose_format(const call_format **out, const maker *self, tl_error *error) {
    answer_form *form = self->out->form;
    const bool has_tools = form->rule != CALLS_UNKNOWN;
    tool_support support;
    TRY(formats_probe(&support, self->chat, self->variables, has_tools, error));
    if (has_tools ? support.shows_tools && support.format : support.shows_calls) {
        *out = support.format;
        return *out && (*out)->short_ids ? history_shorten_ids(self->variables, error) : TL_OK;
    }
    *out = &PLAIN_CALLS;
    const bool callable = form->rule >= CALLS_ALLOWED;
    form->note = callable && support.shows_tools ? UNKNOWN_FORMAT_NOTE : NULL;
    TRY(self->answer ? answer_as_text(self->answer, error) : TL_OK);
    return history_as_text(self->variables, callable, support.shows_tools, error);
}

// Puts the tools, calls and results as the template can take them.
static tl_status fit_tools(const call_format **format, const maker *self, tl_error *error) {
    answer_form *form = self->out->form;
    json_t *shown = NULL;
    TRY(tools_read(&shown, form, self->out->options, error));
    if (json_object_set_new(self->variables, "tools", shown ? shown : json_null()) != 0) {
        return FAIL_MEMORY(error);
    }
    const bool needed = form->rule != CALLS_UNKNOWN || conversation_has_calls(self->variables);
    return needed ? choose_format(format, self, error) : TL_OK;
}

static tl_status settle_tools(const maker *self, tl_error *error) {
    answer_form *form = self->out->form;
    const tl_options *options = self->out->options;
    const call_format *format = NULL;
    TRY(fit_tools(&format, self, error));
    form->has_document = guide_option(options) && form->rule != CALLS_REQUIRED;
    if (form->rule == CALLS_FORBIDDEN && form->has_document) {
        form->rule = CALLS_UNKNOWN;
    }
    const bool parallel =
        !json_is_false(option_given(options, "parallel_tool_calls")) && !tool_is_named(options);
    const bool done = form->rule == CALLS_UNKNOWN ||
                      answer_form_set_calls(form, self->tokenizer, format, parallel);
    return done ? TL_OK : FAIL_MEMORY(error);
}

static bool ends_with(const jinja_output *prompt, const char *marker) {
    const size_t end = size_without_end_spaces(prompt->text, prompt->size);
    const size_t size = strlen(marker);
    return end >= size && memcmp(prompt->text + end - size, marker, size) == 0;
}

static bool append_to(jinja_output *prompt, const char *text) {
    buffer grown = {prompt->text, prompt->size, prompt->size + 1};
    const bool done = buffer_append_text(&grown, text);
    prompt->text = grown.data;
    prompt->size = grown.size;
    return done;
}

// Nothing can be put in front of some guides, so for those the prompt closes the thinking.
static bool settle_thinking(const maker *self, jinja_output *prompt) {
    const bool has_tools = json_is_array(json_object_get(self->variables, "tools"));
    const thinking_format *format = chat_variant_for(self->chat, has_tools)->thinking;
    format = format ? format : thinking_in_vocabulary(self->tokenizer);
    if (!format || ends_with(prompt, format->end)) {
        return true;
    }
    const bool opened = ends_with(prompt, format->start);
    if (guide_is_sealed(self->out->options)) {
        return !opened || append_to(prompt, format->end);
    }
    if (!opened && json_is_false(json_object_get(self->variables, "enable_thinking"))) {
        return true;
    }
    return answer_form_set_thinking(self->out->form, self->tokenizer, format, opened);
}

static tl_status make_prompt(const maker *self, tl_error *error) {
    jinja_output prompt = {0};
    TRY(chat_render(&prompt, self->chat, self->variables, NULL, error));
    const tl_status status = settle_thinking(self, &prompt)
                                 ? chat_encode_output(&self->out->tokens, &self->out->count,
                                                      self->tokenizer, &prompt, error)
                                 : FAIL_MEMORY(error);
    jinja_output_free(&prompt);
    return status;
}

static tl_status make(const maker *self, json_span conversation, tl_error *error) {
    answer_form *form = self->out->form;
    tl_options *options = self->out->options;
    if (json_array_size(json_object_get(self->variables, "messages")) == 0) {
        return FAIL(error, TL_ERR_FORMAT, "the conversation: expected at least one message");
    }
    TRY(conversation_tidy(json_object_get(self->variables, "messages"), error));
    TRY(apply_options(self->variables, options, error));
    TRY(move_tools(self, conversation, error));
    TRY(guide_options_check(options, error));
    TRY(settle_tools(self, error));
    TRY(make_prompt(self, error));
    const bool limits_thinking = form->has_document || option_given(options, "thinking_budget");
    form->guided = form->rule != CALLS_UNKNOWN || (form->thinking_end && limits_thinking);
    options_set_form(options, form->guided || form->thinking_end ? form : NULL);
    return TL_OK;
}

tl_status turn_start(turn *self, const tl_model *model, const char *conversation, size_t size,
                     const tl_options *options, tl_error *error) {
    maker job = {self, .chat = &model->chat};
    TRY(options_copy(&self->options, options, error));
    self->form = answer_form_new();
    if (!self->form) {
        return FAIL_MEMORY(error);
    }
    TRY(tl_model_tokenizer(&job.tokenizer, model, error));
    TRY(conversation_parse(&job.variables, conversation, size, error));
    // Borrows the special tokens.
    tl_chat_template given = {.special_tokens = model->chat.special_tokens};
    const char *text = option_text(options, "chat_template", NULL);
    if (text) {
        chat_compile(&given, VARIANT_DEFAULT, text, strlen(text), "chat_template");
        job.chat = &given;
    }
    const tl_status status = make(&job, (json_span){conversation, size}, error);
    given.special_tokens = NULL;
    chat_clear(&given);
    json_decref(job.variables);
    return status;
}

static tl_status fit_recorded(const maker *self, tl_error *error) {
    TRY(tl_options_new(&self->out->options, error));
    const json_t *tools = json_object_get(self->variables, "tools");
    if (tools && !json_is_null(tools)) {
        char *text = json_text(tools, JSON_ENCODE_ANY);
        const tl_status status =
            text ? tl_options_set(self->out->options, "tools", text, error) : FAIL_MEMORY(error);
        free(text);
        TRY(status);
    }
    const call_format *unused = NULL;
    return fit_tools(&unused, self, error);
}

tl_status turn_fit_recorded(json_t *variables, const tl_model *model, bool ends_in_answer,
                            tl_error *error) {
    const json_t *messages = json_object_get(variables, "messages");
    const size_t count = json_array_size(messages);
    if (count == 0) {
        return TL_OK;
    }
    turn trial = {.form = answer_form_new()};
    const maker job = {&trial, &model->chat, .variables = variables,
                       .answer = ends_in_answer ? json_array_get(messages, count - 1) : NULL};
    const tl_status status = trial.form ? fit_recorded(&job, error) : FAIL_MEMORY(error);
    turn_free(&trial);
    return status;
}

void turn_free(turn *self) {
    free(self->tokens);
    answer_form_free(self->form);
    tl_options_free(self->options);
}

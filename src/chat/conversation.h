// A conversation, as the JSON object of variables that a template reads.
#ifndef CHAT_CONVERSATION_H
#define CHAT_CONVERSATION_H

#include "base/json.h"

// Templates disagree on how a message with tool calls looks. These are tried in order.
typedef enum call_form {
    CALLS_USUAL,           // arguments are an object, and content may be null
    CALLS_WITH_CONTENT,    // content is at least an empty string
    CALLS_TEXT_ARGUMENTS,  // arguments that were given as a string stay one
    CALL_FORM_COUNT,
} call_form;

// Parses an object of variables, or an array, which becomes its "messages". The caller calls
// json_decref.
tl_status conversation_parse(json_t **out, const char *text, size_t size, tl_error *error);

// For messages that a model is to see, in place: drops the fields that say nothing, makes a
// developer the system, and gives an assistant without content or calls an empty text.
tl_status conversation_tidy(json_t *messages, tl_error *error);

// Checks the messages and changes them, in place, from OpenAI's form to the one that templates are
// written for. Adds the variables that transformers always passes.
tl_status conversation_prepare(json_t *variables, call_form form, tl_error *error);

bool conversation_has_calls(const json_t *variables);
bool conversation_has_role(const json_t *message, const char *role);

// Whether these bytes are a standard role's name, in any letter case.
bool conversation_is_role(const char *text, size_t size);

#endif

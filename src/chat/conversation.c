// Checks messages, and puts them in the form that templates expect.
#include "chat/conversation.h"

#include <string.h>

#include "base/ascii.h"
#include "base/buffer.h"
#include "base/json_checked.h"
#include "base/sizes.h"

static const char *const ROLES[] = {"system", "developer", "user",    "assistant",  "model",
                                    "tool",   "function",  "ipython", "observation"};
static const char *const MEDIA_FIELDS[] = {"images", "audio"};

static bool same_letters(const char *text, size_t size, const char *lower) {
    size_t i = 0;
    while (i < size && lower[i] && ascii_lower(text[i]) == lower[i]) {
        i++;
    }
    return i == size && !lower[i];
}

bool conversation_is_role(const char *text, size_t size) {
    for (size_t i = 0; i < COUNT_OF(ROLES); i++) {
        if (same_letters(text, size, ROLES[i])) {
            return true;
        }
    }
    return false;
}

tl_status conversation_parse(json_t **out, const char *text, size_t size, tl_error *error) {
    TRY(json_parse(out, text, size, "the conversation", error));
    if (json_is_array(*out)) {
        *out = json_pack("{so}", "messages", *out);
        return *out ? TL_OK : FAIL_MEMORY(error);
    }
    if (!json_is_object(*out)) {
        json_decref(*out);
        *out = NULL;
        return FAIL(error, TL_ERR_FORMAT,
                    "the conversation: expected a JSON object, or an array of messages");
    }
    return TL_OK;
}

bool conversation_has_role(const json_t *message, const char *role) {
    const json_t *own = json_object_get(message, "role");
    return json_string_length(own) == strlen(role) && strcmp(json_string_value(own), role) == 0;
}

static bool is_empty(const json_t *field) {
    return !field || json_is_null(field) || (json_is_array(field) && json_array_size(field) == 0);
}

// Clients send back the messages that they got, nulls and all, and templates test for a field by
// its presence. Few templates know the role "developer", and some would drop such a message.
static bool tidy_message(json_t *message) {
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(message, next, name, value) {
        if (strcmp(name, "content") != 0 && is_empty(value)) {
            json_object_del(message, name);
        }
    }
    const json_t *content = json_object_get(message, "content");
    if (conversation_has_role(message, "assistant") && (!content || json_is_null(content)) &&
        !json_object_get(message, "tool_calls")) {
        return json_object_set_new(message, "content", json_string("")) == 0;
    }
    return !conversation_has_role(message, "developer") ||
           json_object_set_new(message, "role", json_string("system")) == 0;
}

tl_status conversation_tidy(json_t *messages, tl_error *error) {
    for (size_t i = 0; i < json_array_size(messages); i++) {
        if (!tidy_message(json_array_get(messages, i))) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

static tl_status append_parts(buffer *out, const json_t *parts, tl_error *error) {
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        const char *type = json_string_value(json_object_get(part, "type"));
        const json_t *text = json_object_get(part, "text");
        if (type && strcmp(type, "text") != 0) {
            return FAIL(error, TL_ERR_UNSUPPORTED,
                        "content[%zu]: parts of type \"%.40s\" are not supported, only text", i,
                        type);
        }
        if (!json_is_string(text)) {
            return FAIL(error, TL_ERR_FORMAT,
                        "content[%zu]: expected {\"type\": \"text\", \"text\": a string}", i);
        }
        if (!buffer_append(out, json_string_value(text), json_string_length(text))) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

static bool has_calls(const json_t *message) {
    return json_array_size(json_object_get(message, "tool_calls")) > 0;
}

bool conversation_has_calls(const json_t *variables) {
    const json_t *messages = json_object_get(variables, "messages");
    for (size_t i = 0; i < json_array_size(messages); i++) {
        if (has_calls(json_array_get(messages, i))) {
            return true;
        }
    }
    return false;
}

static tl_status prepare_content(json_t *message, call_form form, tl_error *error) {
    const json_t *content = json_object_get(message, "content");
    const bool only_calls = has_calls(message) && (!content || json_is_null(content));
    if (json_is_string(content) || (only_calls && form != CALLS_WITH_CONTENT)) {
        return TL_OK;
    }
    if (!only_calls && !json_is_array(content)) {
        return FAIL(error, TL_ERR_FORMAT, "content: expected a string or a list of text parts");
    }
    buffer text = {0};
    tl_status status = append_parts(&text, content, error);
    if (status == TL_OK &&
        json_object_set_new(message, "content",
                            json_stringn_nocheck(text.data ? text.data : "", text.size)) != 0) {
        status = FAIL_MEMORY(error);
    }
    buffer_free(&text);
    return status;
}

// OpenAI's protocol holds the arguments in a string, which a template would quote a second time.
static tl_status prepare_call(json_t *call, call_form form, tl_error *error) {
    json_t *function = json_object_get(call, "function");
    function = function ? function : call;
    const json_t *given = json_object_get(function, "arguments");
    if (!json_is_string(given) || form == CALLS_TEXT_ARGUMENTS) {
        return json_is_object(function) ? TL_OK : FAIL(error, TL_ERR_FORMAT, "expected an object");
    }
    json_t *arguments = NULL;
    const size_t size = json_string_length(given);
    TRY(json_parse(&arguments, size ? json_string_value(given) : "{}", size ? size : 2, "arguments",
                   error));
    if (!json_is_object(arguments)) {
        json_decref(arguments);
        return FAIL(error, TL_ERR_FORMAT, "arguments: expected a JSON object");
    }
    return json_object_set_new(function, "arguments", arguments) ? FAIL_MEMORY(error) : TL_OK;
}

static tl_status prepare_each(json_t *holder, const char *name,
                              tl_status (*prepare)(json_t *item, call_form form, tl_error *error),
                              call_form form, tl_error *error) {
    const json_t *list = json_object_get(holder, name);
    if (list && !json_is_null(list) && !json_is_array(list)) {
        return FAIL(error, TL_ERR_FORMAT, "%s: expected a list", name);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        const tl_status status = prepare(json_array_get(list, i), form, error);
        if (status != TL_OK) {
            error_prefix(error, "%s[%zu]", name, i);
            return status;
        }
    }
    return TL_OK;
}

static tl_status prepare_message(json_t *message, call_form form, tl_error *error) {
    if (json_string_length(json_object_get(message, "role")) == 0) {
        return FAIL(error, TL_ERR_FORMAT, "expected an object with a \"role\", such as \"user\"");
    }
    for (size_t i = 0; i < COUNT_OF(MEDIA_FIELDS); i++) {
        if (!is_empty(json_object_get(message, MEDIA_FIELDS[i]))) {
            return FAIL(error, TL_ERR_UNSUPPORTED, "%s: only text is supported", MEDIA_FIELDS[i]);
        }
    }
    TRY(prepare_each(message, "tool_calls", prepare_call, form, error));
    return prepare_content(message, form, error);
}

static tl_status check_tool(json_t *tool, call_form form, tl_error *error) {
    (void)form;
    return json_is_object(tool) ? TL_OK : FAIL(error, TL_ERR_FORMAT, "expected an object");
}

tl_status conversation_prepare(json_t *variables, call_form form, tl_error *error) {
    if (!json_is_array(json_object_get(variables, "messages"))) {
        return FAIL(error, TL_ERR_FORMAT, "the conversation: expected a list named \"messages\"");
    }
    TRY(prepare_each(variables, "messages", prepare_message, form, error));
    TRY(prepare_each(variables, "tools", check_tool, form, error));
    json_t *defaults = json_pack("{sn sn sb}", "tools", "documents", "add_generation_prompt", 0);
    const bool failed = !json_add_missing(variables, defaults);
    json_decref(defaults);
    return failed ? FAIL_MEMORY(error) : TL_OK;
}

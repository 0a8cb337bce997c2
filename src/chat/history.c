// Ids for templates that are strict about them, and text for templates without tools.
#include "chat/history.h"

#include <string.h>

#include "base/buffer.h"
#include "base/json_checked.h"
#include "base/map.h"
#include "base/random.h"
#include "chat/conversation.h"
#include "chat/formats.h"

static const char ID_LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

static const char BEFORE_TOOLS[] = "You can use these tools:\n";
static const char AFTER_TOOLS[] =
    "\nTo use a tool, reply with one line of JSON for each call, in this form:\n"
    "{\"tool\": \"NAME\", \"arguments\": {\"PARAMETER\": VALUE}}\n"
    "You will then be given the results. If you need no tool, reply in words.";

// A small model that was not trained on tools repeats an earlier call that looks like one.
static const call_format IN_WORDS = {
    .before_name = "I called ", .after_name = " with ", .after_arguments = "."};

void call_id_from(char out[CALL_ID_SIZE + 1], uint64_t bits) {
    bits = random_start(bits);
    for (size_t i = 0; i < CALL_ID_SIZE; i++, bits /= sizeof ID_LETTERS - 1) {
        out[i] = ID_LETTERS[bits % (sizeof ID_LETTERS - 1)];
    }
    out[CALL_ID_SIZE] = '\0';
}

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool shorten_id(json_t *holder, const char *key) {
    const char *id = text_of(holder, key);
    if (!json_is_object(holder) || (strspn(id, ID_LETTERS) == CALL_ID_SIZE && !id[CALL_ID_SIZE])) {
        return true;
    }
    uint64_t hash = 0;
    for (; *id; id++) {
        hash = hash_mix(hash, (uint8_t)*id);
    }
    char made[CALL_ID_SIZE + 1];
    call_id_from(made, hash);
    return json_object_set_new(holder, key, json_string(made)) == 0;
}

tl_status history_shorten_ids(json_t *variables, tl_error *error) {
    const json_t *messages = json_object_get(variables, "messages");
    bool done = true;
    for (size_t i = 0; i < json_array_size(messages) && done; i++) {
        json_t *message = json_array_get(messages, i);
        const json_t *calls = json_object_get(message, "tool_calls");
        done = !conversation_has_role(message, "tool") || shorten_id(message, "tool_call_id");
        for (size_t call = 0; call < json_array_size(calls) && done; call++) {
            done = shorten_id(json_array_get(calls, call), "id");
        }
    }
    return done ? TL_OK : FAIL_MEMORY(error);
}

static bool append_json(buffer *out, const json_t *value) {
    const size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15);
    return value ? json_append_text(out, value, flags) : buffer_append_text(out, "{}");
}

static bool append_content(buffer *out, const json_t *message) {
    const json_t *content = json_object_get(message, "content");
    return buffer_append(out, json_string_value(content), json_string_length(content));
}

static const json_t *function_of(const json_t *call) {
    const json_t *function = json_object_get(call, "function");
    return function ? function : call;
}

typedef struct rewriter {
    json_t *messages;  // the new ones
    json_t *names;     // of tools, by the id of a call
    const call_format *format;
    buffer text;  // of the message in the making
} rewriter;

static bool append_calls(rewriter *self, const json_t *calls) {
    buffer *out = &self->text;
    bool done = true;
    for (size_t i = 0; i < json_array_size(calls) && done; i++) {
        const json_t *call = json_array_get(calls, i);
        const char *name = text_of(function_of(call), "name");
        done = json_object_set_new(self->names, text_of(call, "id"), json_string(name)) == 0 &&
               buffer_printf(out, "%s%s%s%s", out->size > 0 ? "\n" : "", self->format->before_name,
                             name, self->format->after_name) &&
               append_json(out, json_object_get(function_of(call), "arguments")) &&
               buffer_append_text(out, self->format->after_arguments);
    }
    return done;
}

static bool append_message(rewriter *self, const json_t *message) {
    if (conversation_has_role(message, "tool")) {
        const char *name = text_of(self->names, text_of(message, "tool_call_id"));
        name = *name ? name : text_of(message, "name");
        if (!buffer_printf(&self->text, "The tool%s%s returned: ", *name ? " " : "", name)) {
            return false;
        }
    }
    return append_content(&self->text, message) &&
           append_calls(self, json_object_get(message, "tool_calls"));
}

static bool set_content(json_t *message, buffer *text) {
    json_t *content = json_stringn_nocheck(text->data, text->size);
    buffer_truncate(text, 0);
    return json_object_set_new(message, "content", content) == 0;
}

// Results join each other and the user's next message, as many templates need the roles to
// alternate.
static bool rewrite(rewriter *self, const json_t *messages) {
    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        const json_t *next = json_array_get(messages, i + 1);
        const bool is_result = conversation_has_role(message, "tool");
        if (!append_message(self, message)) {
            return false;
        }
        if (is_result &&
            (conversation_has_role(next, "tool") || conversation_has_role(next, "user"))) {
            if (!buffer_append_text(&self->text, "\n")) {
                return false;
            }
            continue;
        }
        json_t *made = is_result ? json_pack("{ss}", "role", "user") : json_incref(message);
        if (json_array_append_new(self->messages, made) != 0 || !set_content(made, &self->text)) {
            return false;
        }
        json_object_del(made, "tool_calls");
    }
    return true;
}

// Not every template takes a system message, so none is added.
static bool describe_tools(rewriter *self, const json_t *tools) {
    json_t *first = json_array_get(self->messages, 0);
    const bool is_system = conversation_has_role(first, "system");
    buffer *out = &self->text;
    bool done = (!is_system || (append_content(out, first) && buffer_append_text(out, "\n\n"))) &&
                buffer_append_text(out, BEFORE_TOOLS);
    for (size_t i = 0; i < json_array_size(tools) && done; i++) {
        done = append_json(out, function_of(json_array_get(tools, i))) &&
               buffer_append_text(out, "\n");
    }
    return done && buffer_append_text(out, AFTER_TOOLS) &&
           (is_system || (buffer_append_text(out, "\n\n") && append_content(out, first))) &&
           set_content(first, out);
}

tl_status history_as_text(json_t *variables, bool describe, bool knows_tools, tl_error *error) {
    TRY(conversation_prepare(variables, CALLS_WITH_CONTENT, error));
    rewriter self = {json_array(), json_object(), knows_tools ? &PLAIN_CALLS : &IN_WORDS, {0}};
    const bool done = self.messages && self.names &&
                      rewrite(&self, json_object_get(variables, "messages")) &&
                      (!describe || describe_tools(&self, json_object_get(variables, "tools"))) &&
                      json_object_set(variables, "messages", self.messages) == 0;
    json_object_del(variables, "tools");
    json_decref(self.messages);
    json_decref(self.names);
    buffer_free(&self.text);
    return done ? TL_OK : FAIL_MEMORY(error);
}

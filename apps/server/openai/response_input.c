// Turns the items of a response's input into the messages of a chat.
#include <stdlib.h>

#include "dialect.h"

typedef struct conversion {
    json_t *messages;
    json_t *turn;  // the assistant's message that reasoning, text and calls are joining, or NULL
    size_t index;  // of the item
    refusal *why;
} conversion;

static bool add_message(conversion *self, json_t *message) {
    self->turn = NULL;
    return json_array_append_new(self->messages, message) == 0 || REFUSE_MEMORY(self->why);
}

static bool open_turn(conversion *self) {
    if (self->turn) {
        return true;
    }
    json_t *message = json_pack("{ss}", "role", "assistant");
    self->turn = add_message(self, message) ? message : NULL;
    return self->turn != NULL;
}

// A string, or a list of parts whose texts are joined.
static bool read_text(json_t **out, conversion *self, const json_t *item, const char *name) {
    json_t *content = json_object_get(item, name);
    if (json_is_string(content)) {
        *out = json_incref(content);
        return true;
    }
    text_buffer all = {0};
    bool good = json_is_array(content);
    for (size_t i = 0; i < json_array_size(content) && good; i++) {
        const json_t *text = json_object_get(json_array_get(content, i), "text");
        text_add_bytes(&all, json_string_value(text), json_string_length(text));
        good = json_is_string(text);
    }
    *out = good ? text_json(&all) : NULL;
    free(all.data);
    if (!good) {
        return REFUSE(self->why, "input",
                      "input[%zu].%s: expected a string or a list of text parts; images and files "
                      "are not supported",
                      self->index, name);
    }
    return *out || REFUSE_MEMORY(self->why);
}

// Takes over `text`.
static bool set_in_turn(conversion *self, const char *name, json_t *text) {
    if (json_object_get(self->turn, "content") || json_object_get(self->turn, name)) {
        self->turn = NULL;
    }
    const bool opened = open_turn(self);
    return json_object_set_new(self->turn, name, text) == 0 || (opened && REFUSE_MEMORY(self->why));
}

static bool take_message(conversion *self, const json_t *item) {
    json_t *role = json_object_get(item, "role");
    json_t *text = NULL;
    if (!json_is_string(role)) {
        return REFUSE(self->why, "input", "input[%zu]: expected an object with a role or a type",
                      self->index);
    }
    if (!read_text(&text, self, item, "content")) {
        return false;
    }
    return is_word(role, "assistant")
               ? set_in_turn(self, "content", text)
               : add_message(self, json_pack("{sO so}", "role", role, "content", text));
}

static bool take_reasoning(conversion *self, const json_t *item) {
    json_t *text = NULL;
    return json_array_size(json_object_get(item, "content")) == 0 ||
           (read_text(&text, self, item, "content") &&
            set_in_turn(self, "reasoning_content", text));
}

static bool check_strings(conversion *self, const json_t *item, const char *const *names) {
    for (; *names; names++) {
        if (!json_is_string(json_object_get(item, *names))) {
            return REFUSE(self->why, "input", "input[%zu].%s: expected a string", self->index,
                          *names);
        }
    }
    return true;
}

static bool take_call(conversion *self, const json_t *item) {
    if (!check_strings(self, item, (const char *[]){"call_id", "name", "arguments", NULL}) ||
        !open_turn(self)) {
        return false;
    }
    if (!json_object_get(self->turn, "tool_calls")) {
        json_object_set_new(self->turn, "tool_calls", json_array());
    }
    json_t *call = json_pack("{sO ss s{sO sO}}", "id", json_object_get(item, "call_id"), "type",
                             "function", "function", "name", json_object_get(item, "name"),
                             "arguments", json_object_get(item, "arguments"));
    return json_array_append_new(json_object_get(self->turn, "tool_calls"), call) == 0 ||
           REFUSE_MEMORY(self->why);
}

static bool take_result(conversion *self, const json_t *item) {
    json_t *text = NULL;
    return check_strings(self, item, (const char *[]){"call_id", NULL}) &&
           read_text(&text, self, item, "output") &&
           add_message(self, json_pack("{ss sO so}", "role", "tool", "tool_call_id",
                                       json_object_get(item, "call_id"), "content", text));
}

static const struct {
    const char *type;
    bool (*take)(conversion *self, const json_t *item);
} ITEMS[] = {
    {"message", take_message},
    {"reasoning", take_reasoning},
    {"function_call", take_call},
    {"function_call_output", take_result},
};

static bool take_item(conversion *self, const json_t *item) {
    const json_t *type = json_object_get(item, "type");
    if (!json_is_string(type)) {
        return take_message(self, item);
    }
    for (size_t i = 0; i < sizeof ITEMS / sizeof *ITEMS; i++) {
        if (is_word(type, ITEMS[i].type)) {
            return ITEMS[i].take(self, item);
        }
    }
    return REFUSE(self->why, "input", "input[%zu]: items of type \"%.40s\" are not supported",
                  self->index, json_string_value(type));
}

static bool convert(conversion *self, json_t *instructions, json_t *input) {
    if (instructions && !json_is_string(instructions)) {
        return REFUSE(self->why, "instructions", "instructions: expected a string");
    }
    if (instructions &&
        !add_message(self, json_pack("{ss sO}", "role", "system", "content", instructions))) {
        return false;
    }
    if (json_is_string(input)) {
        return add_message(self, json_pack("{ss sO}", "role", "user", "content", input));
    }
    bool good = json_array_size(input) > 0 ||
                REFUSE(self->why, "input", "input: expected a string or a list of items");
    for (; self->index < json_array_size(input) && good; self->index++) {
        good = take_item(self, json_array_get(input, self->index));
    }
    return good;
}

bool response_messages(json_t **out, const body *given, refusal *why) {
    *out = json_array();
    json_t *instructions = NULL;
    json_t *input = NULL;
    const bool read = body_value(&instructions, given, "instructions", why) &&
                      body_value(&input, given, "input", why) &&
                      convert(&(conversion){.messages = *out, .why = why}, instructions, input);
    json_decref(instructions);
    json_decref(input);
    return read;
}

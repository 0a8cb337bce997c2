// A batch line of our own form: a prompt or messages, and options over the command line's.
#include <stdlib.h>
#include <string.h>

#include "batch_task.h"
#include "openai/field_names.h"

static const char *const OWN_FIELDS[] = {"prompt", "messages", "id", "raw", NULL};

static bool is_own_field(const char *name) {
    const char *const *names = OWN_FIELDS;
    while (*names && strcmp(*names, name) != 0) {
        names++;
    }
    return *names != NULL;
}

static bool check_names(const body *fields, refusal *why) {
    for (const tl_json_field *field = fields->fields; field < fields->fields + fields->count;
         field++) {
        const tl_option_info *option = option_named(field->name);
        if (!option && !is_own_field(field->name)) {
            return refuse_field(field->name, OWN_FIELDS, "; data of your own can go in \"id\"",
                                why);
        }
        if (option && !option_is_for_bodies(option)) {
            return REFUSE(why, NULL, "%s cannot be set by a line; give it on the command line",
                          field->name);
        }
    }
    return true;
}

static const tl_json_field *chosen_value(const task_setup *setup, const body *fields,
                                         const char *name) {
    const tl_json_field *own = body_field(fields, name);
    const tl_json_field *fallback = own ? NULL : body_field(&setup->defaults, name);
    for (size_t i = 0; fallback && i < fields->count; i++) {
        if (tl_option_displaces(fields->fields[i].name, fields->fields[i].value, name)) {
            return NULL;
        }
    }
    return own ? own : fallback;
}

static bool set_options(tl_options *options, const task_setup *setup, const body *fields,
                        refusal *why) {
    text_buffer object = {0};
    text_add(&object, "{");
    for (size_t i = 0; tl_option_at(i); i++) {
        const tl_option_info *option = tl_option_at(i);
        const tl_json_field *field = chosen_value(setup, fields, option->name);
        if (field && (option->scope & TL_SCOPE_REQUEST)) {
            text_add(&object, object.size > 1 ? ",\"" : "\"");
            text_add(&object, option->name);
            text_add(&object, "\":");
            text_add_bytes(&object, field->value, field->size);
        }
    }
    text_add(&object, "}");
    tl_error error = {TL_ERR_MEMORY, "out of memory"};
    const bool good =
        !object.failed && tl_options_set_json(options, object.data, object.size, &error) == TL_OK;
    free(object.data);
    return good || REFUSE_ERROR(why, NULL, &error);
}

// A request on its way to the engine.
typedef struct submission {
    tl_request **out;
    const task_setup *setup;
    tl_options *options;
    refusal *why;
} submission;

static bool submit(const submission *self, tl_prompt_kind kind, const void *prompt, size_t size) {
    tl_error error;
    if (tl_request_prepare(self->out, self->setup->with.engine, kind, prompt, size, self->options,
                           &error) != TL_OK) {
        return REFUSE_ERROR(self->why, NULL, &error);
    }
    tl_request_submit(*self->out);
    return true;
}

static bool submit_ids(const submission *self, const json_t *list) {
    tl_token *ids = NULL;
    const bool good = ids_read(&ids, list, "prompt", self->why) &&
                      submit(self, TL_PROMPT_TOKENS, ids, json_array_size(list));
    free(ids);
    return good;
}

static bool submit_as_message(const submission *self, const tl_json_field *prompt) {
    text_buffer messages = {0};
    text_add(&messages, "[{\"role\":\"user\",\"content\":");
    text_add_bytes(&messages, prompt->value, prompt->size);
    text_add(&messages, "}]");
    const bool good = messages.failed
                          ? REFUSE_MEMORY(self->why)
                          : submit(self, TL_PROMPT_MESSAGES, messages.data, messages.size);
    free(messages.data);
    return good;
}

static bool submit_text(const submission *self, const body *fields, const json_t *text) {
    bool raw = self->setup->raw;
    if (!body_boolean(&raw, fields, "raw", self->why)) {
        return false;
    }
    if (!raw) {
        const bool given = chosen_value(self->setup, fields, "chat_template") != NULL;
        const tl_chat_template *chat = NULL;
        tl_error error;
        if (!given && tl_model_chat_template(&chat, self->setup->with.model, &error) != TL_OK) {
            return REFUSE(self->why, NULL, "%s; pass --raw or --chat-template", error.message);
        }
        if (given || chat) {
            return submit_as_message(self, body_field(fields, "prompt"));
        }
    }
    return submit(self, TL_PROMPT_TEXT, json_string_value(text), json_string_length(text));
}

static bool submit_fields(const submission *self, const body *fields) {
    const tl_json_field *prompt = body_field(fields, "prompt");
    const tl_json_field *messages = body_field(fields, "messages");
    if (!prompt == !messages) {
        return REFUSE(self->why, NULL, "give \"prompt\" or \"messages\"%s",
                      prompt ? ", not both" : "");
    }
    if (messages && field_is(body_field(fields, "raw"), "true")) {
        return REFUSE(self->why, NULL, "raw applies to a prompt, not to messages");
    }
    if (messages) {
        return messages->value[0] == '['
                   ? submit(self, TL_PROMPT_MESSAGES, messages->value, messages->size)
                   : REFUSE(self->why, NULL, "messages: expected a list of messages");
    }
    json_t *value = json_loadb(prompt->value, prompt->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    bool good = false;
    if (json_is_string(value)) {
        good = submit_text(self, fields, value);
    } else if (json_is_array(value)) {
        good = submit_ids(self, value);
    } else {
        good = REFUSE(self->why, NULL, "prompt: expected text or a list of token ids");
    }
    json_decref(value);
    return good;
}

bool line_submit(tl_request **out, const task_setup *setup, const body *fields, refusal *why) {
    submission self = {out, setup, NULL, why};
    const bool good = check_names(fields, why) &&
                      (tl_options_new(&self.options, NULL) == TL_OK || REFUSE_MEMORY(why)) &&
                      set_options(self.options, setup, fields, why) && submit_fields(&self, fields);
    tl_options_free(self.options);
    return good;
}

// /v1/responses, with nothing stored. Each part of the one choice is an item of the output.
#include <string.h>

#include "dialect.h"

#define STATELESS "nothing is stored, so send the whole conversation as input"

static const field_rule RULES[] = {
    {.name = "input"},
    {.name = "instructions"},
    {.name = "max_output_tokens"},
    {.name = "text"},
    {.name = "include"},
    {.name = "top_logprobs"},
    {.name = "reasoning"},
    {.name = "max_tool_calls"},  // counts only built-in tools
    {"previous_response_id", STATELESS, NULL},
    {"conversation", STATELESS, NULL},
    {"prompt", STATELESS, NULL},
    {"background", "nothing is stored", "false"},
    {"truncation", "no message is ever dropped", "\"disabled\""},
    {"context_management", "no message is ever dropped", "[]"},
    {"n", "a response has one answer", "1"},
    {"logprobs", "use top_logprobs", NULL},
    {0},
};

// The fields that a response repeats, with what it says in their absence.
static const char REPEATED[] =
    "{\"instructions\": null, \"max_output_tokens\": null, \"metadata\": {}, \"tools\": [], "
    "\"tool_choice\": \"auto\", \"parallel_tool_calls\": true, \"temperature\": null, "
    "\"top_p\": null, \"text\": {\"format\": {\"type\": \"text\"}}, \"user\": null}";

static bool keep_repeated(exchange *self, const settings *options) {
    self->kept = json_loads(REPEATED, 0, NULL);
    for (void *at = json_object_iter(self->kept); at; at = json_object_iter_next(self->kept, at)) {
        const tl_json_field *field = body_field(options->given, json_object_iter_key(at));
        const size_t flags = JSON_DECODE_ANY | JSON_ALLOW_NUL;
        json_t *value = field ? json_loadb(field->value, field->size, flags, NULL) : NULL;
        if (field && !value) {  // a schema may hold an integer beyond 63 bits
            value = json_loadb(field->value, field->size, flags | JSON_DECODE_INT_AS_REAL, NULL);
        }
        json_object_iter_set_new(self->kept, at, value);
    }
    return self->kept || REFUSE_MEMORY(options->why);
}

static bool open_field(body *out, const settings *options, const char *name) {
    const tl_json_field *field = body_field(options->given, name);
    return !field || body_open(out, field->value, field->size, name, options->why);
}

static bool take_nested(settings *options) {
    body text = {0};
    body reasoning = {0};
    const bool taken =
        open_field(&text, options, "text") && open_field(&reasoning, options, "reasoning") &&
        (!body_field(&reasoning, "effort") ||
         REFUSE(options->why, "reasoning.effort",
                "reasoning.effort is not supported: use thinking_budget")) &&
        (!body_field(&text, "verbosity") ||
         field_is(body_field(&text, "verbosity"), "\"medium\"") ||
         REFUSE(options->why, "text.verbosity",
                "text.verbosity is not supported: ask for it in the instructions")) &&
        settings_take_format(options, body_field(&text, "format"), "text.format");
    body_close(&text);
    body_close(&reasoning);
    return taken;
}

static bool take_logprobs(settings *options) {
    const tl_json_field *count = body_field(options->given, "top_logprobs");
    if (count && !field_is(count, "0")) {
        return settings_take(options, "logprobs", count);
    }
    json_t *include = NULL;
    bool wanted = false;
    const bool read = body_value(&include, options->given, "include", options->why);
    for (size_t i = 0; i < json_array_size(include); i++) {
        wanted |= is_word(json_array_get(include, i), "message.output_text.logprobs");
    }
    json_decref(include);
    options->declines_logprobs = count != NULL;
    return read && (!wanted || settings_set(options, "logprobs", "0", "include"));
}

static bool open_response(exchange *self, settings *options) {
    json_t *messages = NULL;
    const bool opened =
        take_nested(options) && take_logprobs(options) &&
        settings_take(options, "max_tokens", body_field(options->given, "max_output_tokens")) &&
        settings_set(options, "n", "1", "n") && settings_complete(options, self, NULL) &&
        keep_repeated(self, options) &&
        response_messages(&messages, options->given, options->why) &&
        exchange_add_messages(self, options, messages);
    json_decref(messages);
    return opened;
}

// How each kind of part is spelt. A call has no content parts.
typedef struct item_form {
    const char *id_prefix;
    const char *delta_event;
    const char *done_event;
    const char *done_field;
} item_form;

static const item_form FORMS[] = {
    [PIECE_TEXT] = {"msg", "output_text.delta", "output_text.done", "text"},
    [PIECE_REASONING] = {"rs", "reasoning_text.delta", "reasoning_text.done", "text"},
    [PIECE_CALL] = {"fc", "function_call_arguments.delta", "function_call_arguments.done",
                    "arguments"},
};

static json_t *scores_from(exchange *self, size_t first) {
    const json_t *all = self->choices->scores;
    json_t *scores = json_array();
    for (size_t i = first; i < json_array_size(all); i++) {
        exchange_append(self, scores, json_incref(json_array_get(all, i)));
    }
    return scores;
}

static json_t *content_json(exchange *self, const part *own) {
    if (own->kind == PIECE_REASONING) {
        return json_pack("{ss so}", "type", "reasoning_text", "text", text_json(&own->text));
    }
    return json_pack("{ss so s[] so}", "type", "output_text", "text", text_json(&own->text),
                     "annotations", "logprobs", scores_from(self, own->text.size ? 0 : SIZE_MAX));
}

static json_t *item_json(exchange *self, const part *own, size_t index, const char *status) {
    json_t *id = exchange_part_id(self, FORMS[own->kind].id_prefix, self->choices, index);
    if (own->kind == PIECE_CALL) {
        return json_pack("{so ss ss so so so}", "id", id, "type", "function_call", "status", status,
                         "call_id", exchange_part_id(self, "call", self->choices, index), "name",
                         text_json(&own->name), "arguments", text_json(&own->text));
    }
    json_t *content = strcmp(status, "in_progress") == 0
                          ? json_array()
                          : json_pack("[o]", content_json(self, own));
    if (own->kind == PIECE_REASONING) {
        return json_pack("{so ss ss s[] so}", "id", id, "type", "reasoning", "status", status,
                         "summary", "content", content);
    }
    return json_pack("{so ss ss ss so}", "id", id, "type", "message", "status", status, "role",
                     "assistant", "content", content);
}

static const char *final_status(const exchange *self) {
    return strcmp(choice_finish_reason(self->choices), "length") == 0 ? "incomplete" : "completed";
}

static json_t *response_json(exchange *self, const char *status, json_t *output) {
    json_t *response = json_pack("{ss+ ss sI ss ss so sn sn sn sb}", "id", self->kind->id_prefix,
                                 self->id, "object", "response", "created_at", self->created,
                                 "model", self->model_name, "status", status, "output", output,
                                 "error", "incomplete_details", "usage", "store", false);
    self->out_of_memory |= json_object_update(response, self->kept) != 0;
    return response;
}

// Takes over `fields`.
static json_t *extended(exchange *self, json_t *object, json_t *fields) {
    self->out_of_memory |= json_object_update_new(object, fields) != 0;
    return object;
}

// An answer with nothing in it is still a message.
static const piece NO_TEXT = {.kind = PIECE_TEXT};

static json_t *answer(exchange *self) {
    const choice *own = self->choices;
    if (own->part_count == 0) {
        choice_add(self, &NO_TEXT);
    }
    const char *status = final_status(self);
    json_t *output = json_array();
    for (size_t i = 0; i < own->part_count; i++) {
        const char *own_status = i + 1 < own->part_count ? "completed" : status;
        exchange_append(self, output, item_json(self, &own->parts[i], i, own_status));
    }
    const usage used = exchange_usage(self);
    json_t *reason =
        strcmp(status, "incomplete") == 0 ? json_pack("{ss}", "reason", "max_output_tokens") : NULL;
    return extended(
        self, response_json(self, status, output),
        json_pack("{s{sI s{sI si} sI s{sI} sI} so? sO}", "usage", "input_tokens", used.prompt,
                  "input_tokens_details", "cached_tokens", used.cached, "cache_write_tokens", 0,
                  "output_tokens", used.completion, "output_tokens_details", "reasoning_tokens",
                  used.reasoning, "total_tokens", used.prompt + used.completion,
                  "incomplete_details", reason, "tokenloom", own->details));
}

// Takes over `fields`.
static void send_event(exchange *self, const char *type, json_t *fields, text_buffer *out) {
    text_add(out, "event: response.");
    text_add(out, type);
    text_add(out, "\ndata: ");
    json_t *event =
        json_pack("{ss+ sI}", "type", "response.", type, "sequence_number", self->event_count++);
    text_add_json(out, extended(self, event, fields));
    text_add(out, "\n\n");
}

static void send_for_item(exchange *self, const char *type, piece_kind kind, size_t index,
                          json_t *fields, text_buffer *out) {
    json_t *place = json_pack("{so sI so*}", "item_id",
                              exchange_part_id(self, FORMS[kind].id_prefix, self->choices, index),
                              "output_index", (json_int_t)index, "content_index",
                              kind == PIECE_CALL ? NULL : json_integer(0));
    send_event(self, type, extended(self, place, fields), out);
}

static void send_item(exchange *self, const char *type, json_t *item, size_t index,
                      text_buffer *out) {
    send_event(self, type, json_pack("{sI so}", "output_index", (json_int_t)index, "item", item),
               out);
}

static void close_item(exchange *self, const char *status, text_buffer *out) {
    if (self->choices->part_count == 0) {
        return;
    }
    const size_t index = self->choices->part_count - 1;
    const part *own = &self->choices->parts[index];
    const item_form *form = &FORMS[own->kind];
    json_t *fields = json_pack("{so so* so*}", form->done_field, text_json(&own->text), "logprobs",
                               own->kind == PIECE_TEXT ? scores_from(self, 0) : NULL, "name",
                               own->kind == PIECE_CALL ? text_json(&own->name) : NULL);
    send_for_item(self, form->done_event, own->kind, index, fields, out);
    if (own->kind != PIECE_CALL) {
        send_for_item(self, "content_part.done", own->kind, index,
                      json_pack("{so}", "part", content_json(self, own)), out);
    }
    send_item(self, "output_item.done", item_json(self, own, index, status), index, out);
}

static void open_item(exchange *self, const piece *first, text_buffer *out) {
    const size_t index = self->choices->part_count;
    const part empty = {.kind = first->kind,
                        .name = {.data = (char *)first->bytes, .size = first->size}};
    send_item(self, "output_item.added", item_json(self, &empty, index, "in_progress"), index, out);
    if (first->kind != PIECE_CALL) {
        send_for_item(self, "content_part.added", first->kind, index,
                      json_pack("{so}", "part", content_json(self, &empty)), out);
    }
}

static void send_response(exchange *self, const char *type, json_t *response, text_buffer *out) {
    send_event(self, type, json_pack("{so}", "response", response), out);
}

static void stream_start(exchange *self, text_buffer *out) {
    send_response(self, "created", response_json(self, "in_progress", json_array()), out);
    send_response(self, "in_progress", response_json(self, "in_progress", json_array()), out);
}

static void stream_piece(exchange *self, const piece *next, text_buffer *out) {
    choice *own = self->choices;
    const bool starts = choice_starts_part(own, next);
    if (starts) {
        close_item(self, "completed", out);
        open_item(self, next, out);
    }
    if (next->kind == PIECE_CALL || next->kind == PIECE_SCORE) {
        return;
    }
    const piece_kind kind = next->kind == PIECE_ARGUMENTS ? PIECE_CALL : next->kind;
    json_t *scores = NULL;
    if (kind == PIECE_TEXT) {
        scores = scores_from(self, own->scored);
        own->scored = json_array_size(own->scores);
    }
    json_t *delta = json_pack("{ss% so*}", "delta", next->bytes, next->size, "logprobs", scores);
    send_for_item(self, FORMS[kind].delta_event, kind, own->part_count - !starts, delta, out);
}

// The error is repeated beside the response, which is where clients look for one in a stream.
static void stream_end(exchange *self, const refusal *failure, text_buffer *out) {
    if (failure) {
        json_t *error = refusal_json(failure);
        json_t *message = json_object_get(json_object_get(error, "error"), "message");
        const char *code = failure->status >= 500 ? "server_error" : "invalid_prompt";
        json_t *response =
            extended(self, response_json(self, "failed", json_array()),
                     json_pack("{s{ss sO}}", "error", "code", code, "message", message));
        send_event(self, "failed", extended(self, error, json_pack("{so}", "response", response)),
                   out);
        return;
    }
    if (self->choices->part_count == 0) {
        open_item(self, &NO_TEXT, out);
    }
    json_t *response = answer(self);
    close_item(self, final_status(self), out);
    send_response(self, final_status(self), response, out);
}

const dialect RESPONSES_DIALECT = {
    .path = "/v1/responses",
    .id_prefix = "resp_",
    .prompt_field = "input",
    .rules = RULES,
    .open = open_response,
    .score = token_entry,
    .answer = answer,
    .stream_start = stream_start,
    .stream_piece = stream_piece,
    .stream_end = stream_end,
};

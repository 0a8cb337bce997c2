// /v1/chat/completions.
#include "dialect.h"

static const char CHUNK[] = "chat.completion.chunk";

static const field_rule RULES[] = {
    {.name = "messages"},
    {.name = "max_tokens"},
    {.name = "max_completion_tokens"},
    {.name = "logprobs"},
    {.name = "top_logprobs"},
    {.name = "response_format"},
    {.name = "prediction"},
    {"prompt", "use messages, or /v1/completions", NULL},
    {"audio", "the model writes text only", NULL},
    {"modalities", "the model writes text only", "[\"text\"]"},
    {"functions", "use tools", "[]"},
    {"function_call", "use tool_choice", "\"none\""},
    {"reasoning_effort", "use thinking_budget", NULL},
    {"verbosity", "ask for it in a message", "\"medium\""},
    {"web_search_options", "the server searches nothing", NULL},
    {0},
};

static bool take_logprobs(settings *options) {
    bool wanted = false;
    if (!body_boolean(&wanted, options->given, "logprobs", options->why)) {
        return false;
    }
    const tl_json_field *count = body_field(options->given, "top_logprobs");
    if (!wanted) {
        options->declines_logprobs = count || body_field(options->given, "logprobs");
        return !count || field_is(count, "0") ||
               REFUSE(options->why, count->name, "top_logprobs needs \"logprobs\": true");
    }
    return count ? settings_take(options, "logprobs", count)
                 : settings_set(options, "logprobs", "0", "logprobs");
}

static bool open_chat(exchange *self, settings *options) {
    const body *given = options->given;
    const tl_json_field *limit = body_field(given, "max_completion_tokens");
    json_t *messages = NULL;
    const bool opened =
        chunks_read_options(self, options) && take_logprobs(options) &&
        settings_take(options, "max_tokens", limit ? limit : body_field(given, "max_tokens")) &&
        settings_take_format(options, body_field(given, "response_format"), "response_format") &&
        settings_complete(options, self, NULL) &&
        body_value(&messages, given, "messages", options->why) &&
        (json_array_size(messages) > 0 ||
         REFUSE(options->why, "messages", "messages: expected a list of at least one message")) &&
        exchange_add_messages(self, options, messages);
    json_decref(messages);
    return opened;
}

// Takes over `message`, which `name` calls a message or a delta.
static json_t *choice_json(exchange *self, size_t index, const char *name, json_t *message,
                           bool ends) {
    choice *own = &self->choices[index];
    const bool scored = json_array_size(own->scores) > 0 || (own->scores && *name == 'm');
    json_t *logprobs =
        scored ? json_pack("{so sn}", "content", choice_take_scores(self, own), "refusal")
               : json_null();
    return json_pack("{sI so so ss? sO*}", "index", (json_int_t)index, name, message, "logprobs",
                     logprobs, "finish_reason", ends ? choice_finish_reason(own) : NULL,
                     "tokenloom", ends ? own->details : NULL);
}

static json_t *calls_json(exchange *self, const choice *own) {
    json_t *calls = json_array();
    for (size_t i = 0; i < own->part_count; i++) {
        const part *call = &own->parts[i];
        if (call->kind == PIECE_CALL) {
            exchange_append(
                self, calls,
                json_pack("{so ss s{so so}}", "id", exchange_part_id(self, "call", own, i), "type",
                          "function", "function", "name", text_json(&call->name), "arguments",
                          text_json(&call->text)));
        }
    }
    return calls;
}

// Takes over `text`.
static json_t *unless_empty(json_t *text, json_t *otherwise) {
    if (text && json_string_length(text) == 0) {
        json_decref(text);
        return otherwise;
    }
    return text;
}

static json_t *message_json(exchange *self, const choice *own) {
    json_t *content = choice_text(own, PIECE_TEXT);
    const bool calls = own->call_count > 0;
    return json_pack("{ss so sn so* so*}", "role", "assistant", "content",
                     calls ? unless_empty(content, json_null()) : content, "refusal",
                     "reasoning_content", unless_empty(choice_text(own, PIECE_REASONING), NULL),
                     "tool_calls", calls ? calls_json(self, own) : NULL);
}

static json_t *answer(exchange *self) {
    json_t *choices = json_array();
    for (size_t i = 0; i < self->choice_count; i++) {
        json_t *message = message_json(self, &self->choices[i]);
        exchange_append(self, choices, choice_json(self, i, "message", message, true));
    }
    return chunks_answer(self, "chat.completion", choices);
}

static void stream_start(exchange *self, text_buffer *out) {
    for (size_t i = 0; i < self->choice_count; i++) {
        json_t *delta = json_pack("{ss ss}", "role", "assistant", "content", "");
        chunks_send(self, CHUNK, choice_json(self, i, "delta", delta, false), out);
    }
}

// Clients join the strings of deltas, so a call's id and name are sent once.
static json_t *delta_json(const exchange *self, const piece *next) {
    const choice *own = &self->choices[next->choice];
    const json_int_t calls = (json_int_t)own->call_count;
    json_t *text = json_stringn(next->bytes, next->size);
    if (next->kind == PIECE_CALL) {
        return json_pack("{s[{sI so ss s{so ss}}]}", "tool_calls", "index", calls, "id",
                         exchange_part_id(self, "call", own, own->part_count), "type", "function",
                         "function", "name", text, "arguments", "");
    }
    if (next->kind == PIECE_ARGUMENTS) {
        return json_pack("{s[{sI s{so}}]}", "tool_calls", "index", calls - 1, "function",
                         "arguments", text);
    }
    return json_pack("{so}", next->kind == PIECE_TEXT ? "content" : "reasoning_content", text);
}

static void stream_piece(exchange *self, const piece *next, text_buffer *out) {
    if (next->kind != PIECE_SCORE) {
        json_t *delta = delta_json(self, next);
        chunks_send(self, CHUNK, choice_json(self, next->choice, "delta", delta, false), out);
    }
}

static void stream_end(exchange *self, const refusal *failure, text_buffer *out) {
    for (size_t i = 0; i < self->choice_count && !failure; i++) {
        chunks_send(self, CHUNK, choice_json(self, i, "delta", json_object(), true), out);
    }
    chunks_end(self, CHUNK, failure, out);
}

const dialect CHAT_DIALECT = {
    .path = "/v1/chat/completions",
    .id_prefix = "chatcmpl-",
    .prompt_field = "messages",
    .rules = RULES,
    .open = open_chat,
    .score = token_entry,
    .answer = answer,
    .stream_start = stream_start,
    .stream_piece = stream_piece,
    .stream_end = stream_end,
};

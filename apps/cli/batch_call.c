// A line of an OpenAI batch file: the server's own translation, in the envelope of that format.
#include <stdio.h>
#include <string.h>

#include "batch_task.h"

static const char *const ENVELOPE[] = {"custom_id", "method", "url", "body"};

enum { ENVELOPE_COUNT = sizeof ENVELOPE / sizeof ENVELOPE[0] };

bool call_is_meant(const body *fields) {
    return (body_field(fields, "custom_id") || body_field(fields, "body")) &&
           !body_field(fields, "prompt") && !body_field(fields, "messages");
}

// NULL unless it is a string without NULs.
static json_t *string_field(const body *fields, const char *name) {
    const tl_json_field *field = body_field(fields, name);
    const bool quoted = field && field->value[0] == '"';
    return quoted ? json_loadb(field->value, field->size, JSON_DECODE_ANY, NULL) : NULL;
}

static bool check_names(const body *fields, refusal *why) {
    for (size_t i = 0; i < fields->count; i++) {
        const char *name = fields->fields[i].name;
        const char *nearest = tl_nearest_name(name, ENVELOPE, ENVELOPE_COUNT);
        if (!nearest || strcmp(name, nearest) != 0) {
            return REFUSE_AS(why, 400, "invalid_request",
                             "unknown field \"%.80s\"; an OpenAI line has custom_id, method, url "
                             "and body, and options go in the body",
                             name);
        }
    }
    return true;
}

static bool read_envelope(const dialect **kind, const body *fields, refusal *why) {
    json_t *url = string_field(fields, "url");
    json_t *method = string_field(fields, "method");
    *kind = url ? dialect_find(json_string_value(url)) : NULL;
    const bool posts =
        method ? strcasecmp(json_string_value(method), "POST") == 0 : !body_field(fields, "method");
    json_decref(url);
    json_decref(method);
    if (!check_names(fields, why)) {
        return false;
    }
    if (!*kind) {
        return REFUSE_AS(why, 400, "invalid_url",
                         "url: expected /v1/chat/completions, /v1/completions or /v1/responses");
    }
    if (!posts) {
        return REFUSE_AS(why, 400, "invalid_method", "method: expected POST");
    }
    const tl_json_field *given = body_field(fields, "body");
    return (given && given->value[0] == '{') ||
           REFUSE_AS(why, 400, "invalid_request", "body: expected a JSON object");
}

// Takes over `answer`. Resuming reads the status from where it stands here.
static void add_response(task *self, unsigned status, json_t *answer) {
    char start[128];
    snprintf(start, sizeof start,
             ", \"response\": {\"status_code\": %u, \"request_id\": \"req_%zu\", \"body\": ",
             status, self->number);
    text_add(&self->result, start);
    text_add_json(&self->result, answer);
    text_add(&self->result, "}, \"error\": null");
}

static void add_refusal(task *self, const refusal *why) {
    json_decref(task_fail(self, why));
    add_response(self, why->status, refusal_json(why));
}

void call_start(task *self, const task_setup *setup, const body *fields) {
    char id[64];
    snprintf(id, sizeof id, ", \"id\": \"batch_req_%zu\"", self->number);
    text_add(&self->result, id);
    task_echo(self, "custom_id", body_field(fields, "custom_id"));
    const dialect *kind = NULL;
    refusal why = {0};
    if (!read_envelope(&kind, fields, &why)) {
        text_add(&self->result, ", \"response\": null, \"error\": ");
        text_add_json(&self->result,
                      json_pack("{ss so}", "code", why.code, "message", task_fail(self, &why)));
        return;
    }
    const tl_json_field *given = body_field(fields, "body");
    exchange *call = NULL;
    if (!exchange_open(&call, &setup->with, kind, given->value, given->size, &why)) {
        add_refusal(self, &why);
    } else if (exchange_streams(call)) {
        exchange_free(call);
        refusal_set(&why, 400, NULL, "stream", "stream: a batch has whole answers only");
        add_refusal(self, &why);
    } else {
        self->call = call;
        for (size_t i = 0; i < exchange_request_count(call); i++) {
            tl_request_submit(exchange_request(call, i));
        }
    }
}

bool call_collect(task *self) {
    const size_t count = exchange_request_count(self->call);
    for (size_t i = 0; i < count; i++) {
        if (tl_request_finish_reason(exchange_request(self->call, i)) == TL_FINISH_NONE) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        task_count(self, exchange_request(self->call, i));
    }
    refusal why = {0};
    json_t *answer = exchange_answer(self->call, &why);
    if (answer) {
        add_response(self, 200, answer);
    } else {
        add_refusal(self, &why);
    }
    exchange_free(self->call);
    self->call = NULL;
    return true;
}

// Starts a record's work, and writes its result line.
#include "batch_task.h"

#include <stdlib.h>
#include <string.h>

#define SOURCE "within the request"

// A line break in JSON is outside its strings.
void task_echo(task *self, const char *name, const tl_json_field *field) {
    text_add(&self->result, ", \"");
    text_add(&self->result, name);
    text_add(&self->result, field ? "\": " : "\": null");
    for (size_t i = 0; field && i < field->size; i++) {
        text_add_bytes(&self->result, field->value[i] == '\n' ? " " : field->value + i, 1);
    }
}

json_t *task_fail(task *self, const refusal *why) {
    self->failure = strdup(why->message);
    self->result.failed |= !self->failure;
    json_t *whole = refusal_json(why);
    json_t *message = json_incref(json_object_get(json_object_get(whole, "error"), "message"));
    json_decref(whole);
    return message;
}

void task_count(task *self, const tl_request *request) {
    self->cut_short |= tl_request_finish_reason(request) == TL_FINISH_LENGTH;
    self->prompt_tokens += tl_request_get(request, TL_REQUEST_PROMPT_TOKENS);
    self->completion_tokens += tl_request_get(request, TL_REQUEST_COMPLETION_TOKENS);
}

static void add_error(task *self, const refusal *why) {
    text_add(&self->result, ", \"error\": ");
    text_add_json(&self->result, task_fail(self, why));
}

static bool check_text(const record *given, refusal *why) {
    if (given->fault) {
        return REFUSE(why, NULL, "%s", given->fault);
    }
    if (strlen(given->text) < given->size) {
        return REFUSE(why, NULL, "it holds NUL bytes, as binary data or UTF-16 does; give UTF-8");
    }
    json_t *string = json_string(given->text);
    const bool valid = string != NULL;
    json_decref(string);
    return valid || REFUSE(why, NULL, "it is not valid UTF-8; convert the input to UTF-8");
}

// The parser counts lines from the record's start, which would mislead beside the file's number.
static bool read_fields(body *out, const record *given, refusal *why) {
    static const char FIRST_LINE[] = SOURCE ": line 1, ";
    if (given->text[strspn(given->text, " \t")] != '{') {
        return REFUSE(why, NULL,
                      "expected a JSON object such as {\"prompt\": \"Hello\"}; for a file of "
                      "plain text, pass --lines");
    }
    refusal cause;
    if (body_open(out, given->text, given->size, SOURCE, &cause)) {
        return true;
    }
    if (strncmp(cause.message, FIRST_LINE, strlen(FIRST_LINE)) == 0) {
        return REFUSE(why, NULL, "not JSON: %s", cause.message + strlen(FIRST_LINE));
    }
    return REFUSE(why, NULL, "%s", cause.message);
}

static bool start_plain(task *self, const task_setup *setup, const record *given, refusal *why) {
    text_buffer prompt = {0};
    text_add_json(&prompt, json_string(given->text));
    tl_json_field field = {"prompt", prompt.data, prompt.size};
    const bool good = prompt.failed ? REFUSE_MEMORY(why)
                                    : line_submit(&self->request, setup, &(body){&field, 1}, why);
    free(prompt.data);
    return good;
}

static bool start_json(task *self, const task_setup *setup, const record *given, refusal *why) {
    body fields = {0};
    bool good = read_fields(&fields, given, why);
    if (good && call_is_meant(&fields)) {
        call_start(self, setup, &fields);
    } else if (good) {
        if (body_field(&fields, "id")) {
            task_echo(self, "id", body_field(&fields, "id"));
        }
        good = line_submit(&self->request, setup, &fields, why);
    }
    body_close(&fields);
    return good;
}

void task_start(task *out, const task_setup *setup, const record *given, size_t number) {
    *out = (task){.number = number, .line = given->line, .input_end = given->end};
    text_add(&out->result, given->stamp);
    refusal why = {0};
    if (!check_text(given, &why) ||
        !(setup->plain ? start_plain : start_json)(out, setup, given, &why)) {
        add_error(out, &why);
    }
    if (!task_is_live(out)) {
        text_add(&out->result, "}\n");
    }
}

bool task_is_live(const task *self) {
    return self->request || self->call;
}

// An answer that only fails a keyword which was not enforced is whole, and has its own "error".
static void add_result(task *self) {
    tl_error error;
    const tl_status status = tl_request_status(self->request, &error);
    refusal why = {0};
    if (status != TL_OK) {
        refusal_from_error(&why, NULL, &error);
    }
    char *json = NULL;
    if (status != TL_OK && status != TL_ERR_INVALID) {
        add_error(self, &why);
    } else if (tl_request_result(&json, self->request, NULL) == TL_OK) {
        json_decref(status == TL_OK ? NULL : task_fail(self, &why));
        text_add(&self->result, ", ");
        text_add_bytes(&self->result, json + 1, strlen(json) - 2);
    } else {
        self->result.failed = true;
    }
    tl_free(json);
}

static bool collect_request(task *self) {
    if (tl_request_finish_reason(self->request) == TL_FINISH_NONE) {
        return false;
    }
    add_result(self);
    task_count(self, self->request);
    tl_request_free(self->request);
    self->request = NULL;
    return true;
}

void task_collect(task *self) {
    if (self->call ? call_collect(self) : collect_request(self)) {
        text_add(&self->result, "}\n");
    }
}

void task_free(task *self) {
    tl_request_free(self->request);
    if (self->call) {
        exchange_free(self->call);
    }
    free(self->result.data);
    free(self->failure);
    *self = (task){0};
}

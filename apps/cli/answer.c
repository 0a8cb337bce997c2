// Steps a request to its end, and streams its text or prints its result.
#include "answer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"

int answer_check_flags(const arguments *given) {
    if (flag_text(given, "logprobs") && !flag_text(given, "report")) {
        return USAGE_ERROR("--logprobs needs --report, which is where they are printed");
    }
    if (flag_text(given, "prompt-logprobs") && !flag_text(given, "report")) {
        return USAGE_ERROR("--prompt-logprobs needs --report, which is where they are printed");
    }
    return EXIT_DONE;
}

answer_style answer_style_of(const arguments *given, bool on_terminal) {
    if (flag_text(given, "report")) {
        return ANSWER_REPORT;
    }
    return on_terminal ? ANSWER_INERT : ANSWER_EXACT;
}

tl_status answer_prepare(tl_request **out, tl_engine *engine, const json_t *messages,
                         const arguments *given, tl_error *error) {
    char *json = json_dumps(messages, JSON_COMPACT);
    if (!json) {
        *error = (tl_error){TL_ERR_MEMORY, "out of memory"};
        return error->status;
    }
    const tl_status status = tl_request_prepare(out, engine, TL_PROMPT_MESSAGES, json, strlen(json),
                                                given->options, error);
    free(json);
    return status;
}

typedef struct printer {
    void (*write)(const char *text, size_t size);
    bool started;
    tl_piece_kind last;
} printer;

static void print_text(const printer *self, const char *text) {
    self->write(text, strlen(text));
}

// Ends what the last piece was part of.
static void end_part(const printer *self) {
    if (self->started && self->last == TL_PIECE_REASONING) {
        aside_write("\n\n", 2);
    } else if (self->started && self->last != TL_PIECE_CONTENT) {
        print_text(self, "}");
    }
}

// Reasoning goes to stderr, so that stdout is the answer. A call is a JSON object on a new line.
static void print_piece(printer *self, const tl_piece *piece) {
    if (piece->kind != self->last && piece->kind != TL_PIECE_ARGUMENTS) {
        end_part(self);
    }
    if (piece->kind == TL_PIECE_CALL) {
        print_text(self, self->started && self->last != TL_PIECE_REASONING ? "\n" : "");
        print_text(self, "{\"name\": \"");
        print_text(self, piece->text);
        print_text(self, "\", \"arguments\": ");
    } else {
        (piece->kind == TL_PIECE_REASONING ? aside_write : self->write)(piece->text, piece->size);
    }
    self->started = true;
    self->last = piece->kind;
}

// One of several answers may have ended before its turn to be shown.
static void step_to_end(tl_engine *engine, tl_request *request, answer_style style) {
    printer out = {.write = style == ANSWER_INERT ? output_write_inert : output_write};
    for (bool live = true; live; live = tl_request_finish_reason(request) == TL_FINISH_NONE) {
        if (interrupted() || output_is_closed()) {
            tl_request_cancel(request);
        } else {
            tl_engine_step(engine);
        }
        const tl_piece *piece = NULL;
        while (style != ANSWER_REPORT && (piece = tl_request_read_piece(request))) {
            print_piece(&out, piece);
        }
    }
    end_part(&out);
}

// The request's result as an object, and as text unless `text` is NULL. NULL without memory.
static json_t *read_result(char **text, const tl_request *request) {
    char *json = NULL;
    json_t *result = NULL;
    if (tl_request_result(&json, request, NULL) == TL_OK) {
        result = json_loads(json, JSON_ALLOW_NUL, NULL);
    }
    if (text) {
        *text = json;
    } else {
        tl_free(json);
    }
    return result;
}

json_t *answer_message(const tl_request *request) {
    json_t *result = read_result(NULL, request);
    const bool cancelled = tl_request_finish_reason(request) == TL_FINISH_CANCELLED;
    json_t *message = json_pack("{ss sO sO* sO*}", "role", "assistant", "content",
                                json_object_get(result, "text"), "reasoning_content",
                                json_object_get(result, "reasoning_content"), "tool_calls",
                                cancelled ? NULL : json_object_get(result, "tool_calls"));
    json_decref(result);
    return message;
}

static bool show_notes(const tl_request *request) {
    json_t *result = read_result(NULL, request);
    const json_t *notes = json_object_get(result, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++) {
        note("%s", json_string_value(json_array_get(notes, i)));
    }
    const bool read = result != NULL;
    json_decref(result);
    return read;
}

// Nine digits are enough for a 32-bit float to read back.
static void show_trace(const json_t *steps) {
    for (size_t i = 0; i < json_array_size(steps); i++) {
        char line[512] = "";
        json_dumpb(json_array_get(steps, i), line, sizeof line - 1, JSON_REAL_PRECISION(9));
        fprintf(stderr, "%s\n", line);
    }
}

static bool read_facts(answer_facts *out, json_t *result, size_t context) {
    json_int_t prompt_count = 0;
    const bool read = json_unpack(result, "{sI s{sI sI} s{sF}}", "seed", &out->seed, "usage",
                                  "prompt_tokens", &prompt_count, "completion_tokens", &out->count,
                                  "timings", "generate_ms", &out->generate_ms) == 0;
    out->steered = json_is_true(json_object_get(result, "budget_steered"));
    out->context_full = (size_t)(prompt_count + out->count) == context;
    return read;
}

int answer_generate(answer_facts *out, tl_engine *engine, tl_request *request, answer_style style) {
    *out = (answer_facts){0};
    if (!show_notes(request)) {
        return FAILURE("out of memory");
    }
    tl_request_submit(request);
    step_to_end(engine, request, style);
    out->cut_short = tl_request_finish_reason(request) == TL_FINISH_LENGTH;
    tl_error error;
    const tl_status status = tl_request_status(request, &error);
    char *json = NULL;
    json_t *result = read_result(&json, request);
    if (style != ANSWER_REPORT) {
        output_write("\n", 1);
        show_trace(json_object_get(result, "trace"));
    } else if (json && (status == TL_OK || status == TL_ERR_INVALID)) {
        output_write(json, strlen(json));
        output_write("\n", 1);
    }
    const bool read = read_facts(out, result, (size_t)tl_request_get(request, TL_REQUEST_CONTEXT));
    json_decref(result);
    tl_free(json);
    if (status != TL_OK) {
        return FAILURE("%s", error.message);
    }
    return read ? EXIT_DONE : FAILURE("out of memory");
}

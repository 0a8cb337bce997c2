// Steps a request to its end, and streams its text or prints its result.
#include "answer.h"

#include <stdlib.h>
#include <string.h>

#include "console.h"

int answer_check_flags(const arguments *given) {
    if (flag_text(given, "logprobs") && !flag_text(given, "report")) {
        return USAGE_ERROR("--logprobs needs --report, which is where they are printed");
    }
    return EXIT_DONE;
}

answer_style answer_style_of(const arguments *given, bool on_terminal) {
    if (flag_text(given, "report")) {
        return ANSWER_REPORT;
    }
    return on_terminal ? ANSWER_INERT : ANSWER_EXACT;
}

tl_status answer_submit(tl_request **out, tl_engine *engine, const json_t *messages,
                        const arguments *given, tl_error *error) {
    char *json = json_dumps(messages, JSON_COMPACT);
    if (!json) {
        *error = (tl_error){TL_ERR_MEMORY, "out of memory"};
        return error->status;
    }
    const tl_status status =
        tl_request_from_messages(out, engine, json, strlen(json), given->options, error);
    free(json);
    return status;
}

static void step_to_end(tl_engine *engine, tl_request *request, answer_style style) {
    while (tl_request_finish_reason(request) == TL_FINISH_NONE) {
        if (interrupted() || output_is_closed()) {
            tl_request_cancel(request);
        } else {
            tl_engine_step(engine);
        }
        size_t size = 0;
        const char *text = tl_request_read(request, &size);
        if (style != ANSWER_REPORT && size > 0) {
            (style == ANSWER_INERT ? output_write_inert : output_write)(text, size);
        }
    }
}

static bool read_facts(answer_facts *out, const char *json, size_t context) {
    json_t *result = json_loads(json, JSON_ALLOW_NUL, NULL);
    json_int_t prompt_count = 0;
    const bool read = json_unpack(result, "{sI s{sI sI} s{sF}}", "seed", &out->seed, "usage",
                                  "prompt_tokens", &prompt_count, "completion_tokens", &out->count,
                                  "timings", "generate_ms", &out->generate_ms) == 0;
    json_decref(result);
    out->context_full = (size_t)(prompt_count + out->count) == context;
    return read;
}

int answer_generate(answer_facts *out, tl_engine *engine, tl_request *request, answer_style style) {
    step_to_end(engine, request, style);
    if (style != ANSWER_REPORT) {
        output_write("\n", 1);
    }
    *out = (answer_facts){.cut_short = tl_request_finish_reason(request) == TL_FINISH_LENGTH};
    char *json = NULL;
    tl_error error;
    if (tl_request_status(request, &error) != TL_OK ||
        tl_request_result(&json, request, &error) != TL_OK) {
        return FAILURE("%s", error.message);
    }
    if (style == ANSWER_REPORT) {
        output_write(json, strlen(json));
        output_write("\n", 1);
    }
    const bool read = read_facts(out, json, tl_engine_context(engine));
    tl_free(json);
    return read ? EXIT_DONE : FAILURE("out of memory");
}

// tokenloom run: streams one answer.
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "loading.h"
#include "prompt.h"

static void generate(tl_engine *engine, tl_request *request, bool stream) {
    interrupt_catch();
    while (tl_request_finish_reason(request) == TL_FINISH_NONE) {
        if (interrupted() || output_is_closed()) {
            tl_request_cancel(request);
        } else {
            tl_engine_step(engine);
        }
        size_t size = 0;
        const char *text = tl_request_read(request, &size);
        if (stream && size > 0) {
            output_write(text, size);
        }
    }
    if (stream) {
        output_write("\n", 1);
    }
}

// Loading is the command's doing, not the request's, so its time joins `timings`, the last field,
// here. Reading and writing the JSON again would lose the shortest form of its floats.
static void print_report(const char *json, double load_ms) {
    fwrite(json, 1, strlen(json) - strlen("}}"), stdout);
    printf(", \"load_ms\": %.3f}}\n", load_ms);
}

// Without it, a streamed answer would show neither its seed nor that it was cut short.
static void print_summary(const char *json, size_t context) {
    json_t *result = json_loads(json, JSON_ALLOW_NUL, NULL);
    const char *reason = "";
    json_int_t seed = 0;
    json_int_t prompt = 0;
    json_int_t count = 0;
    double milliseconds = 0;
    if (json_unpack(result, "{ss sI s{sI sI} s{sF}}", "finish_reason", &reason, "seed", &seed,
                    "usage", "prompt_tokens", &prompt, "completion_tokens", &count, "timings",
                    "generate_ms", &milliseconds) == 0) {
        const bool cut = strcmp(reason, "length") == 0;
        const char *limit = (size_t)(prompt + count) == context ? ", the context is full"
                                                                : ", max_tokens is reached";
        char rate[48] = "";
        if (count > 1 && milliseconds > 0) {  // the first token comes with the prompt
            snprintf(rate, sizeof rate, " at %.1f a second",
                     (double)(count - 1) * 1e3 / milliseconds);
        }
        note("%lld token%s%s%s, seed %lld", count, count == 1 ? "" : "s", rate, cut ? limit : "",
             seed);
    }
    json_decref(result);
}

static int answer(const loaded *session, const char *prompt, const arguments *given) {
    const bool report = flag_text(given, "report") != NULL;
    tl_error error;
    tl_request *request = NULL;
    if (tl_request_from_text(&request, session->engine, prompt, strlen(prompt), given->options,
                             &error) != TL_OK) {
        return FAILURE("%s", error.message);
    }
    generate(session->engine, request, !report);
    char *json = NULL;
    const bool done = tl_request_status(request, &error) == TL_OK &&
                      tl_request_result(&json, request, &error) == TL_OK;
    if (done && report) {
        print_report(json, session->milliseconds);
    } else if (done && !output_is_closed()) {
        print_summary(json, tl_engine_context(session->engine));
    }
    tl_free(json);
    tl_request_free(request);
    return done ? EXIT_DONE : FAILURE("%s", error.message);
}

static int run(const arguments *given) {
    if (flag_text(given, "logprobs") && !flag_text(given, "report")) {
        return USAGE_ERROR("--logprobs needs --report, which is where they are printed");
    }
    char *prompt = NULL;
    int status = prompt_read(&prompt, given);
    if (status != EXIT_DONE) {
        return status;
    }
    loaded session;
    status = load(&session, given);
    if (status == EXIT_DONE) {
        status = answer(&session, prompt, given);
    }
    unload(&session);
    free(prompt);
    return status;
}

static const flag FLAGS[] = {
    {"prompt-file", "FILE", "Read the prompt from a UTF-8 file; - is stdin."},
    {"raw", NULL, "Continue the prompt as plain text, which run always does."},
    {"report", NULL, "Print the result as one JSON object instead of streaming the text."},
    {0},
};

const command RUN_COMMAND = {
    .name = "run",
    .operands = "MODEL [PROMPT]",
    .most_operands = 2,
    .summary = "Stream a continuation of a prompt",
    .description =
        "Continues a prompt as plain text, with no chat template, and streams the answer. The "
        "prompt is the argument, --prompt-file or stdin; piped text follows an argument after a "
        "blank line.",
    .example =
        "tokenloom run HuggingFaceTB/SmolLM2-135M-Instruct --raw \"The capital of France is\"",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL | TL_SCOPE_ENGINE | TL_SCOPE_REQUEST,
    .run = run,
};

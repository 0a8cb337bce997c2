// tokenloom run: streams one answer.
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "answer.h"
#include "console.h"
#include "loading.h"
#include "prompt.h"

static const char *const CHAT_FLAGS[] = {
    "system",      "chat-template",       "chat-template-kwargs", "tools",
    "tool-choice", "parallel-tool-calls", "thinking-budget",      NULL};

// Without it, a streamed answer would show neither its seed nor that it was cut short.
static void print_summary(const answer_facts *facts) {
    const char *limit = facts->context_full ? ", the context is full" : ", max_tokens is reached";
    limit = facts->steered ? ", " STEERED_NOTE : limit;
    char rate[48] = "";
    if (facts->count > 1 && facts->generate_ms > 0) {  // the first token comes with the prompt
        snprintf(rate, sizeof rate, " at %.1f a second",
                 (double)(facts->count - 1) * 1e3 / facts->generate_ms);
    }
    note("%lld token%s%s%s, seed %lld", facts->count, facts->count == 1 ? "" : "s", rate,
         facts->cut_short ? limit : "", facts->seed);
}

static const char *first_chat_flag(const arguments *given) {
    const char *const *name = CHAT_FLAGS;
    while (*name && !flag_text(given, *name)) {
        name++;
    }
    return *name;
}

static int decide_on_template(bool *applies, const tl_model *model, const arguments *given) {
    *applies = flag_text(given, "chat-template") != NULL;
    if (*applies || flag_text(given, "raw")) {
        return EXIT_DONE;
    }
    const tl_tokenizer *tokenizer = NULL;
    const tl_chat_template *chat = NULL;
    tl_error error;
    if (tl_model_tokenizer(&tokenizer, model, &error) != TL_OK) {  // no flag would help
        return FAILURE("%s", error.message);
    }
    if (tl_model_chat_template(&chat, model, &error) != TL_OK) {
        return FAILURE("%s; pass --raw or --chat-template", error.message);
    }
    *applies = chat != NULL;
    if (!chat && first_chat_flag(given)) {
        return FAILURE("--%s needs a chat template, and the model has none; pass --chat-template",
                       first_chat_flag(given));
    }
    return EXIT_DONE;
}

static int submit(tl_request **out, const loaded *session, const char *prompt,
                  const arguments *given) {
    bool as_message = false;
    if (decide_on_template(&as_message, session->model, given) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    tl_error error;
    tl_status status = TL_OK;
    if (as_message) {
        json_t *messages = json_pack("[{ss ss}]", "role", "user", "content", prompt);
        status = answer_prepare(out, session->engine, messages, given, &error);
        json_decref(messages);
    } else {
        status = tl_request_from_text(out, session->engine, prompt, strlen(prompt), given->options,
                                      &error);
    }
    return status == TL_OK ? EXIT_DONE : FAILURE("%s", error.message);
}

// All are generated together, and shown one after another.
static int stream_answers(tl_engine *engine, const tl_request *request, answer_style style) {
    int status = EXIT_DONE;
    for (size_t i = 0; i < tl_request_sequence_count(request); i++) {
        answer_facts facts;
        if (answer_generate(&facts, engine, tl_request_sequence(request, i), style) != EXIT_DONE) {
            status = EXIT_FAILED;
        } else if (!output_is_closed()) {
            print_summary(&facts);
        }
        if (interrupted() || output_is_closed()) {
            break;
        }
    }
    return status;
}

static int answer(const loaded *session, const char *prompt, const arguments *given) {
    tl_request *request = NULL;
    if (submit(&request, session, prompt, given) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    interrupt_catch();
    const answer_style style = answer_style_of(given, isatty(STDOUT_FILENO));
    const int status = style == ANSWER_REPORT
                           ? answer_generate(&(answer_facts){0}, session->engine, request, style)
                           : stream_answers(session->engine, request, style);
    tl_request_free(request);
    return status;
}

static int run(const arguments *given) {
    if (answer_check_flags(given) != EXIT_DONE) {
        return EXIT_USAGE;
    }
    if (flag_text(given, "raw") && first_chat_flag(given)) {
        return USAGE_ERROR("--%s does not apply with --raw, which uses no chat template",
                           first_chat_flag(given));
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
    {"raw", NULL, "Continue the prompt as plain text, with no chat template."},
    {"report", NULL, "Print the result as one JSON object instead of streaming the text."},
    {0},
};

const command RUN_COMMAND = {
    .name = "run",
    .operands = "MODEL [PROMPT]",
    .most_operands = 2,
    .summary = "Stream the answer to a prompt",
    .description =
        "Streams the answer to a prompt, which is the user's message if the model has a chat "
        "template, and otherwise text to continue. The prompt is the argument, --prompt-file or "
        "stdin; piped text follows an argument after a blank line.",
    .example =
        "tokenloom run HuggingFaceTB/SmolLM2-135M-Instruct \"What is the capital of France?\"",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL | TL_SCOPE_ENGINE | TL_SCOPE_REQUEST,
    .run = run,
};

// tokenloom template: renders a chat template.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "console.h"
#include "ids.h"
#include "input.h"
#include "loading.h"
#include "vocabulary.h"

typedef struct rendering {
    char *model_path;  // NULL without a MODEL
    char *source;      // of --file
    char *context;
    tl_chat_template *chat;
    struct tm now;
    tl_chat_options options;
} rendering;

static int read_now(rendering *self, const char *text) {
    if (!text) {
        return EXIT_DONE;
    }
    const char *end = strptime(text, strchr(text, 'T') ? "%Y-%m-%dT%T" : "%Y-%m-%d", &self->now);
    struct tm normalized = self->now;
    timegm(&normalized);  // moves a day that its month lacks
    if (!end || *end || normalized.tm_mday != self->now.tm_mday) {
        return USAGE_ERROR("--now: expected a time such as 2026-01-15T12:00:00; got %.80s", text);
    }
    self->options.now = &self->now;
    return EXIT_DONE;
}

static int check_usage(const arguments *given) {
    const char *file = flag_text(given, "file");
    if (!given->operands[0] && !file) {
        return USAGE_ERROR("template takes a MODEL, --file or both; see tokenloom template --help");
    }
    if (!given->operands[0] && (flag_text(given, "ids") || flag_text(given, "revision"))) {
        return USAGE_ERROR("--%s needs a MODEL", flag_text(given, "ids") ? "ids" : "revision");
    }
    if (file && strcmp(file, "-") == 0) {
        return USAGE_ERROR("--file cannot be stdin, which holds the context");
    }
    if (!input_is_piped()) {
        return USAGE_ERROR("pipe in the context as JSON; see tokenloom template --help");
    }
    return EXIT_DONE;
}

static int load_template(rendering *self, const arguments *given) {
    const char *file = flag_text(given, "file");
    if ((file && input_read(&self->source, file) != EXIT_DONE) ||
        (given->operands[0] && resolve_vocabulary(&self->model_path, given) != EXIT_DONE)) {
        return EXIT_FAILED;
    }
    tl_error error;
    const tl_status status =
        file ? tl_chat_template_from_text(&self->chat, self->source, strlen(self->source), file,
                                          self->model_path, &error)
             : tl_chat_template_load(&self->chat, self->model_path, &error);
    return status == TL_OK ? EXIT_DONE : FAILURE("%s", error.message);
}

static int print_text(const rendering *self) {
    char *text = NULL;
    size_t size = 0;
    tl_error error;
    if (tl_chat_template_render(&text, &size, self->chat, self->context, strlen(self->context),
                                &self->options, &error) != TL_OK) {
        return FAILURE("%s", error.message);
    }
    output_write(text, size);
    tl_free(text);
    return EXIT_DONE;
}

static int print_ids(const rendering *self, const arguments *given) {
    tl_tokenizer *tokenizer = NULL;
    if (load_vocabulary(&tokenizer, given) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    id_list ids;
    tl_error error;
    const tl_status status =
        tl_chat_template_encode(&ids.items, &ids.count, self->chat, tokenizer, self->context,
                                strlen(self->context), &self->options, &error);
    tl_tokenizer_free(tokenizer);
    if (status != TL_OK) {
        return FAILURE("%s", error.message);
    }
    ids_print(ids, ' ');
    putchar('\n');
    tl_free(ids.items);
    return EXIT_DONE;
}

static int render(rendering *self, const arguments *given) {
    if (read_now(self, flag_text(given, "now")) != EXIT_DONE || check_usage(given) != EXIT_DONE) {
        return EXIT_USAGE;
    }
    if (load_template(self, given) != EXIT_DONE || input_read(&self->context, "-") != EXIT_DONE) {
        return EXIT_FAILED;
    }
    return flag_text(given, "ids") ? print_ids(self, given) : print_text(self);
}

static int run(const arguments *given) {
    rendering self = {.options = {.size = sizeof self.options, .verbatim = !given->operands[0]}};
    const int status = render(&self, given);
    tl_chat_template_free(self.chat);
    tl_free(self.model_path);
    free(self.source);
    free(self.context);
    return status;
}

static const flag FLAGS[] = {
    {"file", "FILE", "Render this Jinja file in place of the model's template."},
    {"now", "TIME", "The time that the template sees, such as 2026-01-15T12:00:00."},
    {"ids", NULL, "Print the token ids that the model would get, instead of the text."},
    {0},
};

const command TEMPLATE_COMMAND = {
    .name = "template",
    .operands = "[MODEL]",
    .most_operands = 1,
    .summary = "Render a chat template",
    .description =
        "Renders a chat template with the JSON context on stdin: an object of variables, such as "
        "messages, tools and add_generation_prompt, or just an array of messages. MODEL gives the "
        "template and the special tokens; its weights are not loaded.",
    .example = "tokenloom template HuggingFaceTB/SmolLM2-135M-Instruct < conversation.json",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB,
    .run = run,
};

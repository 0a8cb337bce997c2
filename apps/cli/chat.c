// tokenloom chat: a conversation in the terminal.
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "answer.h"
#include "console.h"
#include "editor.h"
#include "loading.h"
#include "recall.h"
#include "transcript.h"

static const char BLANKS[] = " \t\n";
static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

typedef struct chat {
    const arguments *given;
    loaded session;
    json_t *messages;
    size_t dropped_turns;  // the oldest, which the model is no longer shown
    bool on_terminal;
    bool ended;
} chat;

// Takes over `messages`. That of --system joins them here, so that it is saved with them.
static int start_from(chat *self, json_t *messages) {
    const char *system = flag_text(self->given, "system");
    if (!messages ||
        (system && !has_system_message(messages) &&
         json_array_insert_new(messages, 0,
                               json_pack("{ss ss}", "role", "system", "content", system)))) {
        json_decref(messages);
        return FAILURE("out of memory");
    }
    json_decref(self->messages);
    self->messages = messages;
    self->dropped_turns = 0;
    return EXIT_DONE;
}

static int reset(chat *self, const char *path) {
    (void)path;
    const int status = start_from(self, json_array());
    if (status == EXIT_DONE) {
        note("a new conversation begins");
    }
    return status;
}

static void note_messages(const char *verb, size_t count, const char *place, const char *path) {
    note("%s %zu message%s %s %s", verb, count, count == 1 ? "" : "s", place, path);
}

static int save(chat *self, const char *path) {
    const int status = transcript_save(self->messages, path);
    if (status == EXIT_DONE) {
        note_messages("saved", json_array_size(self->messages), "to", path);
    }
    return status;
}

static int restore(chat *self, const char *path) {
    json_t *messages = NULL;
    if (transcript_load(&messages, path, self->session.model) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    note_messages("loaded", json_array_size(messages), "from", path);
    if (flag_text(self->given, "system") && has_system_message(messages)) {
        note("its system message stands in place of --system");
    }
    return start_from(self, messages);
}

static int leave(chat *self, const char *path) {
    (void)path;
    self->ended = true;
    return EXIT_DONE;
}

static int show_help(chat *self, const char *path);

typedef struct action {
    const char *name;
    bool takes_file;
    const char *help;
    int (*run)(chat *self, const char *path);
} action;

static const action ACTIONS[] = {
    {"/reset", false, "Start a new conversation.", reset},
    {"/save", true, "Write the conversation as JSON.", save},
    {"/load", true, "Go on from a saved conversation.", restore},
    {"/help", false, "Show this text.", show_help},
    {"/exit", false, "Leave, as Ctrl-D does.", leave},
};

enum { ACTION_COUNT = sizeof ACTIONS / sizeof ACTIONS[0] };

static int show_help(chat *self, const char *path) {
    (void)self;
    (void)path;
    for (const action *row = ACTIONS; row < ACTIONS + ACTION_COUNT; row++) {
        fprintf(stderr, "  %s%-*s%s\n", row->name, 13 - (int)strlen(row->name),
                row->takes_file ? " FILE" : "", row->help);
    }
    fputs("End a line with \\ to add another. Ctrl-C stops an answer or clears the line.\n",
          stderr);
    return EXIT_DONE;
}

// Windows has only the second. NULL if neither is set.
static const char *home_folder(void) {
    const char *home = getenv("HOME");
    return home && *home ? home : getenv("USERPROFILE");
}

// Reads a file's name as people type it, or drop it on a terminal: perhaps quoted, or under ~/.
static int run_action(chat *self, const action *chosen, const char *rest) {
    rest += strspn(rest, BLANKS);
    size_t size = strlen(rest);
    while (size > 0 && strchr(BLANKS, rest[size - 1])) {
        size--;
    }
    if (size >= 2 && strchr("'\"", rest[0]) && rest[size - 1] == rest[0]) {
        rest++;
        size -= 2;
    }
    if ((size > 0) != chosen->takes_file || (size == 1 && rest[0] == '-')) {
        return FAILURE("%s takes %s", chosen->name,
                       chosen->takes_file ? "the name of a file" : "nothing after it");
    }
    const char *home = strncmp(rest, "~/", 2) == 0 ? home_folder() : NULL;
    const int skipped = home ? 1 : 0;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s%.*s", home ? home : "", (int)size - skipped,
                 rest + skipped) >= (int)sizeof path) {
        return FAILURE("%s: the name of the file is too long", chosen->name);
    }
    return chosen->run(self, path);
}

// A line is a command if its first word is a slash and letters, so "/usr/bin is..." is a message.
static size_t command_size(const char *text) {
    const size_t size = text[0] == '/' ? 1 + strspn(text + 1, LETTERS) : 0;
    return size > 1 && size == strcspn(text, BLANKS) ? size : 0;
}

static int obey(chat *self, const char *text, size_t size) {
    const char *names[ACTION_COUNT];
    char typed[MAX_FLAG_NAME];
    snprintf(typed, sizeof typed, "%.*s", (int)size, text);
    for (size_t i = 0; i < ACTION_COUNT; i++) {
        if (strcasecmp(typed, ACTIONS[i].name) == 0) {
            return run_action(self, &ACTIONS[i], text + size);
        }
        names[i] = ACTIONS[i].name;
    }
    const char *nearest = tl_nearest_name(typed, names, ACTION_COUNT);
    if (nearest) {
        return FAILURE("unknown command %s; did you mean %s?", typed, nearest);
    }
    return FAILURE("unknown command %s; see /help, or put a space first to send it", typed);
}

// An answer that was stopped before its first word leaves no trace.
static int keep_answer(chat *self, const tl_request *request) {
    size_t size = 0;
    tl_request_text(request, &size);
    if (size == 0 && tl_request_finish_reason(request) == TL_FINISH_CANCELLED) {
        return EXIT_DONE;
    }
    json_t *message = answer_message(request);
    return json_array_append_new(self->messages, message) ? FAILURE("out of memory") : EXIT_DONE;
}

static void note_dropped(const tl_engine *engine, size_t turns) {
    const size_t context = tl_engine_context(engine);
    const bool tight = (size_t)tl_engine_get(engine, TL_ENGINE_KV_TOKENS_LIMIT) < context;
    note("dropped the oldest %zu turn%s to fit %sthe context of %zu tokens; /save still keeps all",
         turns, turns == 1 ? "" : "s", tight ? "kv_memory and " : "", context);
}

static int answer(chat *self) {
    tl_request *request = NULL;
    tl_error error;
    const size_t dropped = self->dropped_turns;
    tl_engine *engine = self->session.engine;
    if (recall_prepare(&request, &self->dropped_turns, engine, self->messages, self->given,
                       &error)) {
        return FAILURE("the message was not sent: %s", error.message);
    }
    if (self->dropped_turns > dropped) {
        note_dropped(engine, self->dropped_turns - dropped);
    }
    const answer_style style =
        answer_style_of(self->given, self->on_terminal || isatty(STDOUT_FILENO));
    answer_facts facts;
    int status = answer_generate(&facts, engine, request, style);
    if (status == EXIT_DONE) {
        status = keep_answer(self, request);
    }
    if (facts.cut_short && facts.context_full) {
        note("the context of %lld tokens is full",
             (long long)tl_request_get(request, TL_REQUEST_CONTEXT));
    } else if (facts.cut_short) {
        note(facts.steered ? STEERED_NOTE : "max_tokens is reached");
    }
    tl_request_free(request);
    return status;
}

// The first call of the last answer that has no result yet, or NULL.
static const json_t *open_call(const json_t *messages) {
    for (size_t end = json_array_size(messages), results = 0; results < end; results++) {
        const json_t *message = json_array_get(messages, end - 1 - results);
        if (!json_object_get(message, "tool_call_id")) {
            return json_array_get(json_object_get(message, "tool_calls"), results);
        }
    }
    return NULL;
}

static json_t *message_of(const json_t *messages, const char *text) {
    json_t *id = json_object_get(open_call(messages), "id");
    return id ? json_pack("{ss sO ss}", "role", "tool", "tool_call_id", id, "content", text)
              : json_pack("{ss ss}", "role", "user", "content", text);
}

// A message stays in the conversation only with its answer.
static int take_turn(chat *self, const char *text) {
    const size_t before = json_array_size(self->messages);
    if (json_array_append_new(self->messages, message_of(self->messages, text))) {
        return FAILURE("out of memory");
    }
    if (open_call(self->messages)) {
        return EXIT_DONE;
    }
    const int status = answer(self);
    if (json_array_size(self->messages) == before + 1) {
        json_array_remove(self->messages, before);
    }
    if (self->on_terminal && status == EXIT_DONE) {
        fputc('\n', stderr);
    }
    return status;
}

static int take_input(chat *self, editor *input) {
    const json_t *function = json_object_get(open_call(self->messages), "function");
    const char *called = json_string_value(json_object_get(function, "name"));
    if (called && self->on_terminal) {
        note("type what %s returned", called);
    }
    const char *text = NULL;
    const editor_event event = editor_read(input, &text);
    interrupt_forget();
    self->ended = event == EDITOR_ENDED;
    if (event != EDITOR_TEXT || text[strspn(text, BLANKS)] == '\0') {
        return event == EDITOR_REFUSED ? EXIT_FAILED : EXIT_DONE;
    }
    const size_t size = command_size(text);
    return size > 0 ? obey(self, text, size) : take_turn(self, text);
}

// A person has seen each failure and gone on; a script learns of them from the exit status.
static int converse(chat *self) {
    editor *input = editor_new(self->on_terminal);
    if (!input) {
        return FAILURE("out of memory");
    }
    if (self->on_terminal) {
        interrupt_catch_always();
        note("/help lists the commands; Ctrl-D leaves");
    }
    bool failed = false;
    while (!self->ended && !output_is_closed()) {
        failed |= take_input(self, input) != EXIT_DONE;
    }
    interrupt_forget();
    editor_free(input);
    return failed && !self->on_terminal ? EXIT_FAILED : EXIT_DONE;
}

static int check_model(const tl_model *model, const arguments *given) {
    const tl_tokenizer *tokenizer = NULL;
    tl_error error;
    if (tl_model_tokenizer(&tokenizer, model, &error) != TL_OK) {
        return FAILURE("%s", error.message);
    }
    if (flag_text(given, "chat-template")) {
        return EXIT_DONE;
    }
    const tl_chat_template *found = NULL;
    if (tl_model_chat_template(&found, model, &error) != TL_OK) {
        return FAILURE("%s; pass --chat-template", error.message);
    }
    return found ? EXIT_DONE
                 : FAILURE(
                       "%s has no chat template; choose an instruct model, or pass --chat-template",
                       given->operands[0]);
}

static int run(const arguments *given) {
    if (answer_check_flags(given) != EXIT_DONE) {
        return EXIT_USAGE;
    }
    if (flag_text(given, "n") && strcmp(flag_text(given, "n"), "1") != 0) {
        return USAGE_ERROR("--n does not apply to chat, which goes on from one answer; use run");
    }
    chat self = {.given = given, .on_terminal = isatty(STDIN_FILENO)};
    int status = load(&self.session, given);
    status = status == EXIT_DONE ? check_model(self.session.model, given) : status;
    status = status == EXIT_DONE ? start_from(&self, json_array()) : status;
    status = status == EXIT_DONE ? converse(&self) : status;
    json_decref(self.messages);
    unload(&self.session);
    return status;
}

static const flag FLAGS[] = {
    {"report", NULL, "Print each result as a line of JSON instead of streaming the text."},
    {0},
};

const command CHAT_COMMAND = {
    .name = "chat",
    .operands = "MODEL",
    .most_operands = 1,
    .summary = "Hold a conversation",
    .description =
        "Holds a conversation in the terminal, where /help lists the commands. Ctrl-C stops an "
        "answer, and Ctrl-D leaves. From a pipe, each line is one message or command.",
    .example = "tokenloom chat HuggingFaceTB/SmolLM2-135M-Instruct --system \"Be brief.\"",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB | TL_SCOPE_MODEL | TL_SCOPE_ENGINE | TL_SCOPE_REQUEST,
    .run = run,
};

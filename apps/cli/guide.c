// tokenloom guide: answers each JSON line of stdin with one on stdout.
#include "guide.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "input.h"
#include "vocabulary.h"

enum { MOST_FIELDS = 12 };

typedef struct operation {
    const char *name;
    guide_operation *run;
    size_t required;  // how many of the first fields must be there
    const char *fields[MOST_FIELDS];
} operation;

static const operation OPERATIONS[] = {
    {"init",
     guide_init,
     0,
     {"schema", "json_object", "regex", "grammar", "choice", "allowed_tokens", "whitespace",
      "property_order", "unenforced", "max_tokens", "tokenizer"}},
    {"reset", guide_reset, 0, {0}},
    {"allowed", guide_allowed, 0, {0}},
    {"greedy", guide_greedy, 1, {"logits", "finish", "raw_token"}},
    {"advance", guide_advance, 1, {"token"}},
    {"result", guide_result, 0, {0}},
    {"check", guide_check, 1, {"text"}},
    {"random", guide_random, 1, {"seed", "max_tokens"}},
};

enum { OPERATION_COUNT = sizeof OPERATIONS / sizeof OPERATIONS[0] };

json_t *guide_refuse(tl_error *error, const char *format, ...) {
    va_list values;
    va_start(values, format);
    error->status = TL_ERR_ARGUMENT;
    vsnprintf(error->message, sizeof error->message, format, values);
    va_end(values);
    return NULL;
}

bool guide_integer(int64_t *value, const json_t *request, const char *name, int64_t maximum,
                   tl_error *error) {
    const json_t *given = json_object_get(request, name);
    const int64_t number = json_is_integer(given) ? json_integer_value(given) : -1;
    if (given && (number < 0 || number > maximum)) {
        guide_refuse(error, "%s: expected an integer from 0 to %" PRId64, name, maximum);
        return false;
    }
    *value = given ? number : *value;
    return true;
}

json_t *guide_text(const tl_tokenizer *tokenizer, const tl_token *tokens, size_t count,
                   tl_error *error) {
    char *text = NULL;
    size_t size = 0;
    if (tl_tokenizer_decode(&text, &size, tokenizer, tokens, count, TL_DECODE_CONTINUATION,
                            error)) {
        return NULL;
    }
    json_t *string = json_stringn(text, size);
    tl_free(text);
    return string;
}

int64_t nanoseconds_now(void) {
    return (int64_t)(seconds_now() * 1e9);
}

// The place of `typed` among `names`, or -1 after saying that it is an unknown `kind`.
static int find_name(const char *typed, const char *const *names, int count, const char *kind,
                     tl_error *error) {
    for (int i = 0; i < count; i++) {
        if (strcmp(typed, names[i]) == 0) {
            return i;
        }
    }
    const char *nearest = tl_nearest_name(typed, names, (size_t)count);
    guide_refuse(error, "unknown %s \"%s\"%s%s%s", kind, strlen(typed) <= 80 ? typed : "...",
                 nearest ? "; did you mean " : "", nearest ? nearest : "", nearest ? "?" : "");
    return -1;
}

static const operation *find_operation(const json_t *request, tl_error *error) {
    const char *name = json_string_value(json_object_get(request, "op"));
    if (!name) {
        guide_refuse(error, "expected a JSON object with a string \"op\"");
        return NULL;
    }
    const char *names[OPERATION_COUNT];
    for (int i = 0; i < OPERATION_COUNT; i++) {
        names[i] = OPERATIONS[i].name;
    }
    const int found = find_name(name, names, OPERATION_COUNT, "op", error);
    return found < 0 ? NULL : &OPERATIONS[found];
}

// Leaves only the operation's own fields in `request`. A null one counts as absent.
static bool check_fields(const operation *chosen, json_t *request, tl_error *error) {
    int count = 0;
    while (chosen->fields[count]) {
        count++;
    }
    json_object_del(request, "op");
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe(request, next, name, value) {
        if (find_name(name, chosen->fields, count, "field", error) < 0) {
            return false;
        }
        if (json_is_null(value)) {
            json_object_del(request, name);
        }
    }
    for (size_t i = 0; i < chosen->required; i++) {
        if (!json_object_get(request, chosen->fields[i])) {
            guide_refuse(error, "%s needs \"%s\"", chosen->name, chosen->fields[i]);
            return false;
        }
    }
    return true;
}

static json_t *parse_field(const tl_json_field *field, tl_error *error) {
    const bool stays_text =
        strcmp(field->name, "schema") == 0 || strcmp(field->name, "tokenizer") == 0;
    if (stays_text && strchr("{tf", field->value[0])) {
        return json_stringn(field->value, field->size);
    }
    json_error_t cause;
    json_t *value = json_loadb(field->value, field->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &cause);
    return value ? value : guide_refuse(error, "%s: %s", field->name, cause.text);
}

// Slower than a plain parse, but a schema keeps every digit of its numbers.
static json_t *parse_exactly(const char *line, size_t size, tl_error *error) {
    tl_json_field *fields = NULL;
    size_t count = 0;
    if (tl_json_fields(&fields, &count, line, size, "the request", error)) {
        return NULL;
    }
    json_t *request = json_object();
    for (size_t i = 0; i < count && request; i++) {
        if (json_object_set_new(request, fields[i].name, parse_field(&fields[i], error))) {
            json_decref(request);
            request = NULL;
        }
    }
    tl_free(fields);
    return request;
}

static json_t *parse_request(const char *line, size_t size, tl_error *error) {
    json_t *request = json_loadb(line, size, JSON_ALLOW_NUL, NULL);
    if (json_is_object(request) && !json_object_get(request, "schema") &&
        !json_object_get(request, "tokenizer")) {
        return request;
    }
    json_decref(request);
    return parse_exactly(line, size, error);
}

static json_t *reply_to(guide_session *self, json_t *request, tl_error *error) {
    const operation *chosen = find_operation(request, error);
    if (!chosen || !check_fields(chosen, request, error)) {
        return NULL;
    }
    if (!self->setup.guide && chosen->run != guide_init) {
        return guide_refuse(error, "%s needs a guide; send init first", chosen->name);
    }
    return chosen->run(self, request, error);
}

static int answer_line(guide_session *self, const char *line, size_t size) {
    const size_t start = (size_t)(input_after_bom(line) - line);
    if (start + strspn(line + start, " \t\r\n") == size) {
        return EXIT_DONE;
    }
    tl_error error = {TL_ERR_MEMORY, "out of memory"};
    json_t *request = parse_request(line + start, size - start, &error);
    json_t *reply = request ? reply_to(self, request, &error) : NULL;
    json_decref(request);
    reply = reply ? reply : json_pack("{ss}", "error", error.message);
    reply = reply ? reply : json_pack("{ss}", "error", "the request cannot be read");
    char *text = json_dumps(reply, JSON_COMPACT);
    json_decref(reply);
    if (!text) {
        return FAILURE("out of memory");
    }
    fputs(text, stdout);
    output_write("\n", 1);
    free(text);
    return EXIT_DONE;
}

static int answer_lines(guide_session *self) {
    char *line = NULL;
    size_t capacity = 0;
    int status = EXIT_DONE;
    while (status == EXIT_DONE && !output_is_closed()) {
        errno = 0;  // an end that is typed on Windows sets neither this nor the stream's flag
        const ssize_t size = getline(&line, &capacity, stdin);
        if (size < 0) {
            status = feof(stdin) || errno == 0 ? EXIT_DONE : FAILURE("stdin: %s", strerror(errno));
            break;
        }
        status = answer_line(self, line, (size_t)size);
    }
    free(line);
    return status;
}

static int run(const arguments *given) {
    for (const char *const *name = (const char *[]){"pattern", "revision", NULL}; *name; name++) {
        if (flag_text(given, *name) && !given->operands[0]) {
            return USAGE_ERROR("--%s needs a VOCAB", *name);
        }
    }
    guide_session self = {0};
    int status = given->operands[0] ? load_vocabulary(&self.vocabulary, given) : EXIT_DONE;
    if (status == EXIT_DONE) {
        status = answer_lines(&self);
    }
    guide_session_free(&self);
    return status;
}

static const flag FLAGS[] = {PATTERN_FLAG, {0}};

const command GUIDE_COMMAND = {
    .name = "guide",
    .operands = "[VOCAB]",
    .most_operands = 1,
    .summary = "Guide another engine, over JSON lines",
    .description =
        "Answers each JSON line of stdin with one line. Its \"op\" is init, reset, allowed, "
        "greedy, advance, result, check or random; a failure answers {\"error\": ...} and changes "
        "nothing, but a guide that exceeded a limit needs another init. VOCAB is a model, whose "
        "weights are not loaded, a tokenizer.json, a GGUF vocabulary or a .tiktoken file; without "
        "it, init brings a tokenizer.",
    .example = "tokenloom guide openai-community/gpt2 < requests.jsonl",
    .flags = FLAGS,
    .scopes = TL_SCOPE_HUB,
    .run = run,
};

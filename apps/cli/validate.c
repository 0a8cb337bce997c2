// tokenloom validate: checks a JSON document against a JSON Schema.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arguments.h"
#include "console.h"
#include "input.h"

enum { JSON_LIMIT = 256 << 20 };

typedef struct json_input {
    const char *name;  // NULL for the text of an argument
    const char *text;
    size_t size;
    char *owned;
} json_input;

static bool looks_like_json(const char *text) {
    text += strspn(text, " \t\r\n");
    return strspn(text, "{[\"") > 0 || strcmp(text, "true") == 0 || strcmp(text, "false") == 0 ||
           strcmp(text, "null") == 0 ||
           (strspn(text, "-0123456789") > 0 && text[strspn(text, "-+.eE0123456789")] == '\0');
}

static bool is_stdin(const char *operand) {
    return !operand || strcmp(operand, "-") == 0;
}

static int read_input(json_input *self, const char *operand) {
    if (!is_stdin(operand) && access(operand, F_OK) != 0 && looks_like_json(operand)) {
        *self = (json_input){.text = operand, .size = strlen(operand)};
        return EXIT_DONE;
    }
    const char *path = operand ? operand : "-";
    const int status = input_read_bytes(&self->owned, &self->size, path, JSON_LIMIT);
    self->name = input_name(path);
    self->text = self->owned;
    return status;
}

static int load_schema(tl_validator **out, const char *operand) {
    json_input schema = {0};
    tl_error error;
    int status = read_input(&schema, operand);
    if (status == EXIT_DONE &&
        tl_validator_new(out, schema.text, schema.size, schema.name, &error) != TL_OK) {
        status = FAILURE("%s", error.message);
    }
    free(schema.owned);
    return status;
}

static int check_document(const tl_validator *validator, const char *operand) {
    json_input input = {0};
    tl_error error;
    int status = read_input(&input, operand);
    if (status == EXIT_DONE &&
        tl_validator_check(validator, input.text, input.size, input.name, &error) != TL_OK) {
        status = FAILURE("%s", error.message);
    }
    free(input.owned);
    return status;
}

static int run(const arguments *given) {
    const char *document = given->operands[1];
    if (!document && isatty(STDIN_FILENO)) {
        return USAGE_ERROR("give a document: as a file, as text, or through a pipe");
    }
    if (is_stdin(given->operands[0]) && is_stdin(document)) {
        return USAGE_ERROR("stdin can give the schema or the document, not both");
    }
    tl_validator *validator = NULL;
    int status = load_schema(&validator, given->operands[0]);
    if (status == EXIT_DONE) {
        status = check_document(validator, document);
    }
    if (status == EXIT_DONE) {
        puts("valid");
    }
    tl_validator_free(validator);
    return status;
}

static const flag FLAGS[] = {{0}};

const command VALIDATE_COMMAND = {
    .name = "validate",
    .operands = "SCHEMA [DOCUMENT]",
    .most_operands = 2,
    .summary = "Check a JSON document against a JSON Schema",
    .description =
        "Prints \"valid\", or names the path that fails and exits with 1. Each operand is a file "
        "or the JSON text itself; without DOCUMENT, stdin is read.",
    .example = "tokenloom validate '{\"items\": {\"type\": \"integer\"}}' '[1, 2, 3]'",
    .flags = FLAGS,
    .run = run,
};

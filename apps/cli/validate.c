// tokenloom validate: checks a JSON document against a JSON Schema.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "arguments.h"
#include "console.h"

enum { LIMIT_MIB = 256, LIMIT = LIMIT_MIB << 20, FIRST_READ = 1 << 16 };

typedef struct json_input {
    const char *name;  // NULL for the text of an argument
    const char *text;
    size_t size;
    char *owned;
} json_input;

static int read_stream(json_input *self, FILE *stream) {
    for (size_t room = FIRST_READ; !feof(stream); room *= 2) {
        const size_t wanted = room < LIMIT ? room : LIMIT + 1;
        char *grown = realloc(self->owned, wanted);
        if (!grown) {
            return FAILURE("out of memory");
        }
        self->text = self->owned = grown;
        self->size += fread(grown + self->size, 1, wanted - self->size, stream);
        if (ferror(stream)) {
            return FAILURE("%s: %s", self->name, strerror(errno));
        }
        if (self->size > LIMIT) {
            return FAILURE("%s: JSON is limited to %d MiB", self->name, LIMIT_MIB);
        }
    }
    return EXIT_DONE;
}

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
    if (is_stdin(operand)) {
        self->name = "stdin";
        return read_stream(self, stdin);
    }
    if (access(operand, F_OK) != 0 && looks_like_json(operand)) {
        *self = (json_input){.text = operand, .size = strlen(operand)};
        return EXIT_DONE;
    }
    self->name = operand;
    FILE *file = fopen(operand, "rb");
    if (!file) {
        return FAILURE("%s: %s", operand, strerror(errno));
    }
    const int status = read_stream(self, file);
    fclose(file);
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

// Gathers a prompt. An argument is taken as it is; a file or a pipe loses what editors add.
#include "prompt.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console.h"

enum { LIMIT_MIB = 16, LIMIT = LIMIT_MIB << 20 };

static bool is_utf8(const char *text, size_t size) {
    json_t *string = json_stringn(text, size);
    const bool valid = string != NULL;
    json_decref(string);
    return valid;
}

// `text` has a NUL after its `size` bytes.
static int check_text(const char *text, size_t size, const char *source) {
    if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0) {
        return FAILURE("%s: it is UTF-16 text; save it as UTF-8", source);
    }
    if (strlen(text) < size) {
        return FAILURE("%s: it holds NUL bytes, as binary data or UTF-16 does; give UTF-8 text",
                       source);
    }
    for (size_t start = 0, line = 1; start < size; line++) {
        const size_t length = strcspn(text + start, "\n");
        if (!is_utf8(text + start, length)) {
            return FAILURE("%s: line %zu is not valid UTF-8; convert the text to UTF-8", source,
                           line);
        }
        start += length + 1;
    }
    return EXIT_DONE;
}

// Drops a BOM, the CR of each CRLF, and the newline that ends the last line.
static void tidy(char *text) {
    char *end = text;
    for (const char *next = text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0); *next; next++) {
        if (next[0] != '\r' || next[1] != '\n') {
            *end++ = *next;
        }
    }
    end -= end > text && end[-1] == '\n';
    *end = '\0';
}

// `text` has room for LIMIT + 1 bytes.
static int read_stream(char *text, FILE *stream, const char *source) {
    const size_t size = fread(text, 1, LIMIT + 1, stream);
    if (ferror(stream)) {
        return FAILURE("%s: %s", source, strerror(errno));
    }
    if (size > LIMIT) {
        return FAILURE("%s: a prompt is limited to %d MiB", source, LIMIT_MIB);
    }
    text[size] = '\0';
    const int status = check_text(text, size, source);
    tidy(text);
    return status;
}

static int read_source(char *text, const char *path) {
    if (strcmp(path, "-") == 0) {
        return read_stream(text, stdin, "stdin");
    }
    FILE *file = fopen(path, "rb");
    if (!file) {
        return FAILURE("%s: %s", path, strerror(errno));
    }
    const int status = read_stream(text, file, path);
    fclose(file);
    return status;
}

// Under nohup, stdin is open for writing only.
static bool stdin_is_piped(void) {
    const int mode = fcntl(STDIN_FILENO, F_GETFL);
    return mode >= 0 && (mode & O_ACCMODE) != O_WRONLY && !isatty(STDIN_FILENO);
}

static int join(char **text, const char *argument, const char *path) {
    char *rest = calloc(LIMIT + 1, 1);  // takes no memory until it is written
    if (!rest) {
        return FAILURE("out of memory");
    }
    int status = path ? read_source(rest, path) : EXIT_DONE;
    const char *gap = *argument && *rest ? "\n\n" : "";
    if (status == EXIT_DONE && asprintf(text, "%s%s%s", argument, gap, rest) < 0) {
        status = FAILURE("out of memory");
    }
    free(rest);
    return status;
}

int prompt_read(char **text, const arguments *given) {
    const char *argument = given->operands[1];
    const char *path = flag_text(given, "prompt-file");
    if (argument && path) {
        return USAGE_ERROR("give the prompt as an argument or with --prompt-file, not both");
    }
    if (!path && stdin_is_piped()) {
        path = "-";
    }
    if (!argument && !path) {
        return USAGE_ERROR("give a prompt: as an argument, with --prompt-file, or through a pipe");
    }
    if (argument && check_text(argument, strlen(argument), "the prompt") != EXIT_DONE) {
        return EXIT_FAILED;
    }
    return join(text, argument ? argument : "", path);
}

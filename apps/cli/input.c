// Reads text from files and pipes, and says why some bytes are not text.
#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console.h"

static bool is_utf8(const char *text, size_t size) {
    json_t *string = json_stringn(text, size);
    const bool valid = string != NULL;
    json_decref(string);
    return valid;
}

int input_check(const char *text, size_t size, const char *source) {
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

const char *input_after_bom(const char *text) {
    return text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
}

// `text` has room for INPUT_LIMIT + 1 bytes.
static int read_stream(char *text, FILE *stream, const char *source) {
    const size_t size = fread(text, 1, INPUT_LIMIT + 1, stream);
    if (ferror(stream)) {
        return FAILURE("%s: %s", source, strerror(errno));
    }
    if (size > INPUT_LIMIT) {
        return FAILURE("%s: input is limited to %d MiB", source, INPUT_LIMIT_MIB);
    }
    text[size] = '\0';
    return input_check(text, size, source);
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

int input_read(char **text, const char *path) {
    *text = calloc(INPUT_LIMIT + 1, 1);  // takes no memory until it is written
    const int status = *text ? read_source(*text, path) : FAILURE("out of memory");
    if (status != EXIT_DONE) {
        free(*text);
        *text = NULL;
    }
    return status;
}

// Under nohup, stdin is open for writing only.
bool input_is_piped(void) {
    const int mode = fcntl(STDIN_FILENO, F_GETFL);
    return mode >= 0 && (mode & O_ACCMODE) != O_WRONLY && !isatty(STDIN_FILENO);
}

// Reads text from files and pipes, and says why some bytes are not text.
#include "input.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "console.h"

enum { FIRST_READ = 1 << 16 };

static bool is_utf8(const char *text, size_t size) {
    json_t *string = json_stringn(text, size);
    const bool valid = string != NULL;
    json_decref(string);
    return valid;
}

static bool starts_with(const char *text, const char *start) {
    return strncasecmp(text, start, strlen(start)) == 0;
}

int input_check_start(const char *start, bool is_prose, const char *source) {
    static const char POINTER[] = "version https://git-lfs.github.com/spec/v1";
    if (starts_with(start, "\xFF\xFE") || starts_with(start, "\xFE\xFF")) {
        return FAILURE("%s: it is UTF-16 text; save it as UTF-8", source);
    }
    if (starts_with(start, POINTER) && strcspn(start, "\r\n") == strlen(POINTER)) {
        return FAILURE("%s: it is a Git LFS pointer; run `git lfs pull` to get the real file",
                       source);
    }
    start = input_after_bom(start);
    start += strspn(start, " \t\r\n");
    if (!is_prose && (starts_with(start, "<!doctype html") || starts_with(start, "<html"))) {
        return FAILURE("%s: it is a web page; download the raw file instead", source);
    }
    return EXIT_DONE;
}

static int check_text(const char *text, size_t size, bool is_prose, const char *source) {
    if (input_check_start(text, is_prose, source) != EXIT_DONE) {
        return EXIT_FAILED;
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

int input_check(const char *text, size_t size, const char *source) {
    return check_text(text, size, true, source);
}

const char *input_after_bom(const char *text) {
    return text + (strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
}

// Ends with a NUL. It takes one byte more than `limit`, if there is one.
static int read_stream(char **data, size_t *size, FILE *stream, size_t limit, const char *source) {
    for (size_t room = FIRST_READ; !*data || (!feof(stream) && *size <= limit); room *= 2) {
        const size_t wanted = room < limit ? room : limit + 1;
        char *grown = realloc(*data, wanted + 1);
        if (!grown) {
            return FAILURE("out of memory");
        }
        *data = grown;
        *size += fread(grown + *size, 1, wanted - *size, stream);
        grown[*size] = '\0';
        if (ferror(stream)) {
            return FAILURE("%s: %s", source, strerror(errno));
        }
    }
    return *size > limit ? FAILURE("%s: input is limited to %zu MiB", source, limit >> 20)
                         : EXIT_DONE;
}

const char *input_name(const char *path) {
    return strcmp(path, "-") == 0 ? "stdin" : path;
}

int input_read_bytes(char **data, size_t *size, const char *path, size_t limit) {
    *data = NULL;
    *size = 0;
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file) {
        return FAILURE("%s: %s", path, strerror(errno));
    }
    const int status = read_stream(data, size, file, limit, input_name(path));
    if (file != stdin) {
        fclose(file);
    }
    if (status != EXIT_DONE) {
        free(*data);
        *data = NULL;
    }
    return status;
}

static int read_whole(char **text, const char *path, bool is_prose) {
    size_t size = 0;
    if (input_read_bytes(text, &size, path, INPUT_LIMIT) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    const int status = check_text(*text, size, is_prose, input_name(path));
    if (status != EXIT_DONE) {
        free(*text);
        *text = NULL;
    }
    return status;
}

int input_read(char **text, const char *path) {
    return read_whole(text, path, false);
}

int input_read_prose(char **text, const char *path) {
    if (read_whole(text, path, true) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    char *end = *text;
    for (const char *next = input_after_bom(*text); *next; next++) {
        if (next[0] != '\r' || next[1] != '\n') {
            *end++ = *next;
        }
    }
    *end = '\0';
    return EXIT_DONE;
}

// Under nohup, stdin is open for writing only.
bool input_is_piped(void) {
    const int mode = fcntl(STDIN_FILENO, F_GETFL);
    return mode >= 0 && (mode & O_ACCMODE) != O_WRONLY && !isatty(STDIN_FILENO);
}

// Builds seeds from the fixtures.
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "fuzz/target.h"

void append_file(buffer *out, const char *format, ...) {
    char path[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    mapped_file file = {0};
    REQUIRE(path_kind_of(path) == PATH_MISSING || file_map(&file, path, NULL) == TL_OK);
    REQUIRE(buffer_append(out, file.data, file.size));
    file_unmap(&file);
}

void append_part(buffer *out, bytes part) {
    REQUIRE(buffer_append(out, part.data, part.size) && buffer_append_text(out, PART));
}

void append_file_part(buffer *out, const char *folder, const char *name) {
    append_file(out, "%s/%s", folder, name);
    REQUIRE(buffer_append_text(out, PART));
}

void emit(seed_sink *sink, buffer *seed) {
    sink((bytes){seed->data, seed->size});
    buffer_free(seed);
}

void each_path(const char *pattern, void (*visit)(const char *path, seed_sink *sink),
               seed_sink *sink) {
    glob_t found;
    REQUIRE(glob(pattern, 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        visit(found.gl_pathv[i], sink);
    }
    globfree(&found);
}

void emit_file(const char *path, seed_sink *sink) {
    buffer seed = {0};
    append_file(&seed, "%s", path);
    emit(sink, &seed);
}

void emit_lines(const char *name, seed_sink *sink) {
    buffer lines = {0};
    append_file(&lines, FUZZ_FOLDER "/seeds/%s", name);
    REQUIRE(lines.size > 0);
    buffer seed = {0};
    for (const char *next = lines.data; *next; next++) {
        if (*next == '\n') {
            emit(sink, &seed);
        } else if (strncmp(next, "¶", strlen("¶")) == 0) {
            REQUIRE(buffer_append_text(&seed, "\n"));
            next += strlen("¶") - 1;
        } else {
            REQUIRE(buffer_append(&seed, next, 1));
        }
    }
    REQUIRE(seed.size == 0);
    buffer_free(&lines);
}

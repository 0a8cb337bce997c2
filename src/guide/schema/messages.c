// Failures and notes about a schema, each with its file, path and keyword.
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "guide/schema/source.h"

enum {
    MAX_SHOWN_PATH = 160,
    MAX_SHOWN_KEYWORDS = 12,
    MESSAGE_SIZE = 320,
};

bool source_allocated(schema_source *self, bool succeeded) {
    if (!succeeded && self->status == TL_OK) {
        self->status = FAIL_MEMORY(self->error);
    }
    return succeeded;
}

// The JSON pointer to `at`, written backwards from `end`. A long one loses its start.
static const char *path_of(const place *at, const char *start, char *end) {
    *end = '\0';
    for (; at && at->parent; at = at->parent) {
        char index[24];
        snprintf(index, sizeof index, "%zu", at->index);
        const char *key = at->key ? at->key : index;
        for (size_t left = strlen(key); left > 0 && end - start > 6; left--) {
            const char letter = key[left - 1];
            const size_t size = letter == '/' || letter == '~' ? 2 : 1;
            end -= size;
            memcpy(end, letter == '/' ? "~1" : letter == '~' ? "~0" : &letter, size);
        }
        if (end - start <= 6) {
            return memcpy(end - 3, "...", 3);
        }
        *--end = '/';
    }
    return end;
}

static void describe(tl_error *out, tl_status status, const schema_source *self, origin about,
                     const char *text) {
    char room[MAX_SHOWN_PATH + 1];
    const char *path = path_of(about.at, room, room + MAX_SHOWN_PATH);
    const char *colon = *path ? ": " : "";
    if (about.keyword) {
        error_set(out, status, "%s: %s%s\"%s\" %s", self->name, path, colon, about.keyword, text);
    } else {
        error_set(out, status, "%s: %s%s%s", self->name, path, colon, text);
    }
}

void source_fail(schema_source *self, tl_status status, origin about, const char *format, ...) {
    if (self->status != TL_OK) {
        return;
    }
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    describe(self->error, status, self, about, text);
    self->status = status;
}

static bool is_news(schema_source *self, const void *topic, size_t size) {
    const size_t known = self->said.count;
    const uint32_t number = interner_add(&self->said, topic, size);
    return source_allocated(self, number != MAP_NONE) && number == known;
}

static void add_note(schema_source *self, origin about, const char *text) {
    tl_error line = {0};
    describe(&line, TL_OK, self, about, text);
    const size_t size = strlen(line.message) + 1;
    source_allocated(self, interner_add(self->notes, line.message, size) != MAP_NONE);
}

void source_note(schema_source *self, const char *topic, origin about, const char *format, ...) {
    char text[MESSAGE_SIZE];
    snprintf(text, sizeof text, "\n%s", topic);  // apart from the names of keywords
    if (is_news(self, text, strlen(text))) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        add_note(self, about, text);
    }
}

void source_refuse(schema_source *self, tl_status status, origin about, const char *reason) {
    if (!self->relax) {
        // The validator could not follow such a reference either.
        const bool reference = about.keyword && about.keyword[0] == '$';
        source_fail(self, status, about, "cannot be enforced %s; %s", reason,
                    reference ? "point it at another part of this schema"
                              : "remove it, or pass --unenforced warn to check it afterwards");
    } else if (is_news(self, &about, sizeof about)) {
        char text[MESSAGE_SIZE];
        snprintf(text, sizeof text, "is not enforced %s", reason);
        add_note(self, about, text);
    }
}

void source_ignore(schema_source *self, const char *keyword) {
    if (is_news(self, keyword, strlen(keyword)) && self->ignored_count++ < MAX_SHOWN_KEYWORDS) {
        const char *comma = self->ignored.size > 0 ? ", " : "";
        source_allocated(self, buffer_printf(&self->ignored, "%s\"%.40s\"", comma, keyword));
    }
}

void source_note_ignored(schema_source *self) {
    if (self->ignored_count > MAX_SHOWN_KEYWORDS) {
        source_allocated(self, buffer_printf(&self->ignored, " and %zu more",
                                             self->ignored_count - MAX_SHOWN_KEYWORDS));
    }
    if (self->ignored_count > 0 && self->status == TL_OK) {
        source_note(self, "ignored", (origin){0},
                    "these keywords have no effect in the schema's draft: %s", self->ignored.data);
    }
}

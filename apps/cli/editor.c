// Gathers a message from typed or piped lines, and checks that it is text.
#include "editor.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "input.h"
#include "keyboard.h"

struct editor {
    keyboard *keys;  // NULL for a pipe
    bool failed;
    size_t line_number;
    char *text;  // [INPUT_LIMIT + 1]
    size_t size;
};

editor *editor_new(bool on_terminal) {
    editor *self = calloc(1, sizeof *self);
    if (!self) {
        return NULL;
    }
    self->text = calloc(INPUT_LIMIT + 1, 1);  // takes no memory until it is written
    self->keys = on_terminal ? keyboard_new() : NULL;
    if (!self->text || (on_terminal && !self->keys)) {
        editor_free(self);
        return NULL;
    }
    return self;
}

void editor_free(editor *self) {
    keyboard_free(self->keys);
    free(self->text);
    free(self);
}

// Past the limit, only `size` grows.
static void append(editor *self, const char *bytes, size_t size) {
    if (self->size + size <= INPUT_LIMIT) {
        memcpy(self->text + self->size, bytes, size);
    }
    self->size += size;
}

static bool drop_last(editor *self, char letter) {
    const bool found =
        self->size > 0 && self->size <= INPUT_LIMIT && self->text[self->size - 1] == letter;
    self->size -= found;
    return found;
}

static editor_event check(editor *self, const char *source) {
    if (self->size > INPUT_LIMIT) {
        note("%s: a message is limited to %d MiB", source, INPUT_LIMIT_MIB);
        return EDITOR_REFUSED;
    }
    self->text[self->size] = '\0';
    return input_check(self->text, self->size, source) == EXIT_DONE ? EDITOR_TEXT : EDITOR_REFUSED;
}

// Nothing after a line that is not text can be trusted to be a message.
static editor_event read_piped(editor *self) {
    if (self->failed) {
        return EDITOR_ENDED;
    }
    int letter = getchar();
    if (letter == EOF && !ferror(stdin)) {
        return EDITOR_ENDED;
    }
    for (; letter != EOF && letter != '\n' && self->size <= INPUT_LIMIT; letter = getchar()) {
        append(self, &(char){(char)letter}, 1);
    }
    drop_last(self, '\r');
    char source[48];
    snprintf(source, sizeof source, "stdin, message %zu", ++self->line_number);
    if (ferror(stdin)) {
        note("stdin: %s", strerror(errno));
    }
    self->failed = ferror(stdin) || check(self, source) != EDITOR_TEXT;
    return self->failed ? EDITOR_REFUSED : EDITOR_TEXT;
}

static editor_event read_line(editor *self, const char *prompt) {
    const char *line = NULL;
    const editor_event event = keyboard_read(self->keys, prompt, &line);
    if (event == EDITOR_TEXT) {
        append(self, line, strlen(line));
        drop_last(self, '\n');
        drop_last(self, '\r');
    }
    return event;
}

static editor_event read_typed(editor *self) {
    editor_event event = read_line(self, ">>> ");
    while (event == EDITOR_TEXT && drop_last(self, '\\')) {
        append(self, "\n", 1);
        event = read_line(self, "... ");
    }
    event = event == EDITOR_TEXT ? check(self, "the message") : event;
    if (event == EDITOR_TEXT && self->size > 0) {
        keyboard_remember(self->keys, self->text);
    }
    return event;
}

editor_event editor_read(editor *self, const char **text) {
    self->size = 0;
    const editor_event event = self->keys ? read_typed(self) : read_piped(self);
    *text = input_after_bom(self->text);
    return event;
}

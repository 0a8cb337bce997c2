// Takes the place of keyboard.c in a build without libedit: the terminal does the editing.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "keyboard.h"

struct keyboard {
    char *line;
    size_t capacity;
};

keyboard *keyboard_new(void) {
    return calloc(1, sizeof(keyboard));
}

void keyboard_free(keyboard *self) {
    if (self) {
        free(self->line);
    }
    free(self);
}

editor_event keyboard_read(keyboard *self, const char *prompt, const char **line) {
    fputs(prompt, stderr);
    fflush(stderr);
    errno = 0;
    if (getline(&self->line, &self->capacity, stdin) < 0) {
        const bool signalled = errno == EINTR;
        fputc('\n', stderr);
        return signalled ? EDITOR_CLEARED : EDITOR_ENDED;
    }
    *line = self->line;
    return EDITOR_TEXT;
}

void keyboard_remember(keyboard *self, const char *message) {
    (void)self;
    (void)message;
}

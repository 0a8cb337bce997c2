// Lines typed on a terminal. Prompts go to stderr, so that stdout holds only answers.
#ifndef CLI_KEYBOARD_H
#define CLI_KEYBOARD_H

#include "editor.h"

typedef struct keyboard keyboard;

// NULL when out of memory.
keyboard *keyboard_new(void);
void keyboard_free(keyboard *self);

// With EDITOR_TEXT, `*line` may have a line ending, and lasts until the next call.
editor_event keyboard_read(keyboard *self, const char *prompt, const char **line);

// Adds a whole message to the history, if there is one.
void keyboard_remember(keyboard *self, const char *message);

#endif

// Reading messages from stdin: with line editing on a terminal, and otherwise one to a line.
#ifndef CLI_EDITOR_H
#define CLI_EDITOR_H

#include <stdbool.h>

typedef struct editor editor;

typedef enum editor_event {
    EDITOR_TEXT,
    EDITOR_CLEARED,  // by Ctrl-C
    EDITOR_REFUSED,  // the reason has been said
    EDITOR_ENDED,
} editor_event;

// NULL when out of memory.
editor *editor_new(bool on_terminal);
void editor_free(editor *self);

// With EDITOR_TEXT, `*text` is UTF-8 without a final newline, and lasts until the next call.
editor_event editor_read(editor *self, const char **text);

#endif

// Line editing through libedit.
#include "keyboard.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

enum { HISTORY_SIZE = 1000, ESCAPE = 0x1B };

// While asked to, a terminal wraps pasted text in the last two.
static const char MARK_PASTES[] = "\033[?2004h";
static const char STOP_MARKING_PASTES[] = "\033[?2004l";
static const char PASTE_START[] = "\\e[200~";
static const wchar_t PASTE_END[] = L"\033[201~";

struct keyboard {
    EditLine *line;
    History *history;
    const char *prompt;
    bool cleared;
};

static keyboard *keyboard_of(EditLine *line) {
    void *self = NULL;
    el_get(line, EL_CLIENTDATA, &self);
    return self;
}

static const char *prompt_of(EditLine *line) {
    return keyboard_of(line)->prompt;
}

static unsigned char clear_message(EditLine *line, int key) {
    (void)key;
    keyboard_of(line)->cleared = true;
    const LineInfoW *info = el_wline(line);
    el_cursor(line, (int)(info->lastchar - info->cursor));
    el_wpush(line, L"\n");
    return CC_CURSOR;
}

// A pasted newline belongs to the message and does not send it.
static unsigned char insert_paste(EditLine *line, int key) {
    (void)key;
    size_t matched = 0;
    wchar_t previous = 0;
    wchar_t letter = 0;
    while (PASTE_END[matched] && el_wgetc(line, &letter) == 1) {
        if (letter == PASTE_END[matched]) {
            matched++;
            continue;
        }
        wchar_t piece[sizeof PASTE_END / sizeof *PASTE_END + 1] = {0};
        wmemcpy(piece, PASTE_END, matched);
        if (letter != ESCAPE && (letter != L'\n' || previous != L'\r')) {
            piece[matched] = letter == L'\r' ? L'\n' : letter;
        }
        el_winsertstr(line, piece);
        matched = letter == ESCAPE;
        previous = letter;
    }
    return CC_REFRESH;
}

static void configure(keyboard *self) {
    HistEvent event;
    history(self->history, &event, H_SETSIZE, HISTORY_SIZE);
    history(self->history, &event, H_SETUNIQUE, 1);
    EditLine *line = self->line;
    el_set(line, EL_CLIENTDATA, self);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_PROMPT, prompt_of);
    el_set(line, EL_HIST, history, self->history);
    el_set(line, EL_SIGNAL, 1);
    el_wset(line, EL_ADDFN, L"clear-message", L"Drop the message", clear_message);
    el_wset(line, EL_ADDFN, L"insert-paste", L"Insert pasted text", insert_paste);
    // As a key, unlike a signal, Ctrl-C cannot arrive between two reads and be missed.
    el_set(line, EL_SETTY, "-d", "-intr", NULL);
    el_set(line, EL_BIND, "^C", "clear-message", NULL);
    el_set(line, EL_BIND, PASTE_START, "insert-paste", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_set(line, EL_BIND, "\\e[1;5C", "em-next-word", NULL);
    el_set(line, EL_BIND, "\\e[1;5D", "ed-prev-word", NULL);
}

keyboard *keyboard_new(void) {
    keyboard *self = calloc(1, sizeof *self);
    if (!self) {
        return NULL;
    }
    setlocale(LC_CTYPE, "C.UTF-8");
    self->prompt = "";
    self->history = history_init();
    self->line = el_init("tokenloom", stdin, stderr, stderr);
    if (!self->history || !self->line) {
        keyboard_free(self);
        return NULL;
    }
    configure(self);
    return self;
}

void keyboard_free(keyboard *self) {
    if (self && self->line) {
        el_end(self->line);
    }
    if (self && self->history) {
        history_end(self->history);
    }
    free(self);
}

static void tell_terminal(const char *sequence) {
    if (isatty(STDERR_FILENO)) {
        fputs(sequence, stderr);
    }
}

editor_event keyboard_read(keyboard *self, const char *prompt, const char **line) {
    self->prompt = prompt;
    self->cleared = false;
    el_set(self->line, EL_PREP_TERM, 1);  // before the prompt invites keys
    tell_terminal(MARK_PASTES);
    int count = 0;
    *line = el_gets(self->line, &count);
    const bool signalled = count < 0 && errno == EINTR;
    tell_terminal(STOP_MARKING_PASTES);
    if (!*line) {
        fputc('\n', stderr);
        return signalled ? EDITOR_CLEARED : EDITOR_ENDED;
    }
    return self->cleared ? EDITOR_CLEARED : EDITOR_TEXT;
}

void keyboard_remember(keyboard *self, const char *message) {
    history(self->history, &(HistEvent){0}, H_ENTER, message);
}

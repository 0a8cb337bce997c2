// Line editing through libedit, which draws on stderr so that stdout holds only answers.
#include "editor.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "console.h"
#include "input.h"

enum { HISTORY_SIZE = 1000, ESCAPE = 0x1B };

// While asked to, a terminal wraps pasted text in the last two.
static const char MARK_PASTES[] = "\033[?2004h";
static const char STOP_MARKING_PASTES[] = "\033[?2004l";
static const char PASTE_START[] = "\\e[200~";
static const wchar_t PASTE_END[] = L"\033[201~";

struct editor {
    EditLine *line;  // NULL for a pipe
    History *history;
    bool continuing;  // the message has earlier lines
    bool cleared;
    bool failed;
    size_t line_number;
    char *text;  // [INPUT_LIMIT + 1]
    size_t size;
};

static editor *editor_of(EditLine *line) {
    void *self = NULL;
    el_get(line, EL_CLIENTDATA, &self);
    return self;
}

static const char *prompt_of(EditLine *line) {
    return editor_of(line)->continuing ? "... " : ">>> ";
}

static unsigned char clear_message(EditLine *line, int key) {
    (void)key;
    editor_of(line)->cleared = true;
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

static void configure(editor *self) {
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

editor *editor_new(bool on_terminal) {
    editor *self = calloc(1, sizeof *self);
    if (!self) {
        return NULL;
    }
    self->text = calloc(INPUT_LIMIT + 1, 1);  // takes no memory until it is written
    if (on_terminal) {
        setlocale(LC_CTYPE, "C.UTF-8");
        self->history = history_init();
        self->line = el_init("tokenloom", stdin, stderr, stderr);
    }
    if (!self->text || (on_terminal && (!self->history || !self->line))) {
        editor_free(self);
        return NULL;
    }
    if (on_terminal) {
        configure(self);
    }
    return self;
}

void editor_free(editor *self) {
    if (self->line) {
        el_end(self->line);
    }
    if (self->history) {
        history_end(self->history);
    }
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

static void tell_terminal(const char *sequence) {
    if (isatty(STDERR_FILENO)) {
        fputs(sequence, stderr);
    }
}

static editor_event read_line(editor *self) {
    self->cleared = false;
    el_set(self->line, EL_PREP_TERM, 1);  // before the prompt invites keys
    tell_terminal(MARK_PASTES);
    int count = 0;
    const char *line = el_gets(self->line, &count);
    const bool signalled = count < 0 && errno == EINTR;
    tell_terminal(STOP_MARKING_PASTES);
    if (!line) {
        fputc('\n', stderr);
        return signalled ? EDITOR_CLEARED : EDITOR_ENDED;
    }
    append(self, line, strlen(line));
    drop_last(self, '\n');
    return self->cleared ? EDITOR_CLEARED : EDITOR_TEXT;
}

static editor_event read_typed(editor *self) {
    self->continuing = false;
    editor_event event = read_line(self);
    while (event == EDITOR_TEXT && drop_last(self, '\\')) {
        append(self, "\n", 1);
        self->continuing = true;
        event = read_line(self);
    }
    event = event == EDITOR_TEXT ? check(self, "the message") : event;
    if (event == EDITOR_TEXT && self->size > 0) {
        history(self->history, &(HistEvent){0}, H_ENTER, self->text);
    }
    return event;
}

editor_event editor_read(editor *self, const char **text) {
    self->size = 0;
    const editor_event event = self->line ? read_typed(self) : read_piped(self);
    *text = input_after_bom(self->text);
    return event;
}

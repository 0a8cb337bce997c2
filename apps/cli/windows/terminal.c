// The standard streams and Ctrl-C, on Windows.
#include <errno.h>
#include <poll.h>
#include <stdbool.h>

#include "handles.h"

enum { PEEK_MILLISECONDS = 10 };

static UINT input_page;
static UINT output_page;
static DWORD modes[STDERR_FILENO + 1];
static volatile struct sigaction interrupt_action;

static void restore_console(void) {
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        SetConsoleMode(handle_of(stream), modes[stream]);
    }
    SetConsoleCP(input_page);
    SetConsoleOutputCP(output_page);
}

static void finish(void) {
    fflush(stdout);
    restore_console();
}

// This runs on a thread of its own. If it gives false, the program ends.
static BOOL WINAPI on_control(DWORD event) {
    const signal_handler handler = event == CTRL_C_EVENT ? interrupt_action.sa_handler : SIG_DFL;
    if (handler == SIG_DFL) {
        restore_console();
        return false;
    }
    if (interrupt_action.sa_flags & SA_RESETHAND) {
        interrupt_action.sa_handler = SIG_DFL;
    }
    if (handler != SIG_IGN) {
        handler(SIGINT);
    }
    return true;
}

// Bytes pass unchanged, and a console takes them as UTF-8 with escape sequences.
__attribute__((constructor)) static void prepare_console(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        _setmode(stream, O_BINARY);
        GetConsoleMode(handle_of(stream), &modes[stream]);
    }
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        SetConsoleMode(handle_of(stream), modes[stream] | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
    input_page = GetConsoleCP();
    output_page = GetConsoleOutputCP();
    SetConsoleCP(CP_UTF8);
    SetConsoleOutputCP(CP_UTF8);
    SetConsoleCtrlHandler(on_control, true);
    atexit(finish);
}

int sigaction(int number, const struct sigaction *action, struct sigaction *previous) {
    if (number != SIGINT) {
        errno = EINVAL;
        return -1;
    }
    if (previous) {
        *previous = interrupt_action;
    }
    if (action) {
        interrupt_action = *action;
    }
    return 0;
}

signal_handler signal(int number, signal_handler handler) {
    struct sigaction previous;
    const int failed = sigaction(number, &(struct sigaction){handler, 0}, &previous);
    return failed ? SIG_ERR : previous.sa_handler;
}

int raise(int number) {
    (void)number;
    exit((int)STATUS_CONTROL_C_EXIT);
}

int isatty(int descriptor) {
    DWORD mode = 0;
    return GetConsoleMode(handle_of(descriptor), &mode) != 0;
}

int fcntl(int descriptor, int request) {
    (void)request;
    return GetFileType(handle_of(descriptor)) == FILE_TYPE_UNKNOWN ? -1 : O_RDWR;
}

// A pipe that cannot be looked into has ended, which a read will tell.
int poll(struct pollfd *watched, int count, int milliseconds) {
    if (count == 0 || !(watched->events & POLLIN)) {
        return 0;
    }
    DWORD size = 0;
    while (PeekNamedPipe(handle_of(watched->fd), NULL, 0, NULL, &size, NULL) && size == 0) {
        if (milliseconds <= 0) {
            return 0;
        }
        Sleep(PEEK_MILLISECONDS);
        milliseconds -= PEEK_MILLISECONDS;
    }
    return 1;
}

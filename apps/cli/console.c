// Messages, standard output, Ctrl-C and the clock, on POSIX.
#include "console.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t interrupt_seen;
static bool catching;
static int output_failure;  // the errno of the first write that failed

// The bytes of the control character that starts `size` bytes of UTF-8, or 0 if none does.
static size_t control_size(const char *text, size_t size) {
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < ' ' || bytes[0] == 0x7F) {
        return 1;
    }
    return bytes[0] == 0xC2 && size > 1 && bytes[1] < 0xA0 ? 2 : 0;
}

void note(const char *format, ...) {
    char line[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    const size_t size = strlen(line);
    for (size_t i = 0; i < size; i++) {  // quoted input must not break the line, nor be obeyed
        memset(line + i, '?', control_size(line + i, size - i));
    }
    fprintf(stderr, "tokenloom: %s\n", line);
}

static void flush_output(void) {
    if ((fflush(stdout) != 0 || ferror(stdout)) && output_failure == 0) {
        output_failure = errno != 0 ? errno : EIO;
    }
}

void output_write(const char *text, size_t size) {
    fwrite(text, 1, size, stdout);
    flush_output();
}

static void put_inert(FILE *stream, const char *text, size_t size, const char *kept) {
    for (size_t i = 0; i < size; i++) {
        const size_t control = control_size(text + i, size - i);
        if (control == 0 || (text[i] && strchr(kept, text[i]))) {
            fputc(text[i], stream);
        } else if (text[i] != '\r') {
            fputs("\xEF\xBF\xBD", stream);
        }
        i += control == 2;
    }
}

void output_write_inert(const char *text, size_t size) {
    put_inert(stdout, text, size, "\n\t");
    flush_output();
}

void output_put_name(const char *name) {
    put_inert(stdout, name, strlen(name), "");
}

void aside_write(const char *text, size_t size) {
    put_inert(stderr, text, size, "\n\t");
}

bool output_is_closed(void) {
    struct pollfd output = {.fd = STDOUT_FILENO};  // errors and hang-ups are always reported
    return output_failure != 0 || poll(&output, 1, 0) > 0;
}

int output_finish(void) {
    flush_output();
    if (output_failure == 0 || output_failure == EPIPE) {
        return EXIT_DONE;
    }
    return FAILURE("cannot write the output: %s", strerror(output_failure));
}

static void on_interrupt(int number) {
    interrupt_seen = number;
}

static void catch_with(int flags) {
    struct sigaction action = {0};
    sigaction(SIGINT, NULL, &action);
    if (catching || action.sa_handler == SIG_IGN) {  // a background job ignores Ctrl-C
        return;
    }
    action.sa_handler = on_interrupt;
    action.sa_flags = flags | SA_RESTART;
    catching = sigaction(SIGINT, &action, NULL) == 0;
}

void interrupt_catch(void) {
    catch_with((int)SA_RESETHAND);
}

void interrupt_catch_always(void) {
    catch_with(0);
}

void interrupt_forget(void) {
    interrupt_seen = 0;
}

void interrupt_release(void) {
    if (catching) {
        signal(SIGINT, SIG_DFL);
        catching = false;
    }
    if (interrupt_seen) {
        raise(SIGINT);
    }
}

bool interrupted(void) {
    return interrupt_seen != 0;
}

void bar_draw(double share) {
    static const char FULL[] = "####################";
    const int width = (int)strlen(FULL);
    fprintf(stderr, "[%-*.*s] %3d%%", width, (int)(share * width), FULL, (int)(share * 100));
}

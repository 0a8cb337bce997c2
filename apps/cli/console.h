// The command's surroundings: messages, standard output, Ctrl-C and the clock.
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include "clock.h"
#include "command.h"

// One line on stderr, after the program's name.
void note(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Each writes such a line and gives an exit status.
#define USAGE_ERROR(...) (note(__VA_ARGS__), EXIT_USAGE)
#define FAILURE(...) (note(__VA_ARGS__), EXIT_FAILED)

// Writes to stdout at once.
void output_write(const char *text, size_t size);

// The same for UTF-8 that a terminal must show and not obey: control characters other than tab and
// newline become U+FFFD, and a carriage return is dropped.
void output_write_inert(const char *text, size_t size);

// The same to stderr.
void aside_write(const char *text, size_t size);

// The same to stdout for a name, which must also stay on its line. It is not flushed.
void output_put_name(const char *name);

// Whether a write has failed or the reader has left, so that more work would be wasted.
bool output_is_closed(void);

// Flushes stdout and gives an exit status. A reader who left is no failure; a full disk is.
int output_finish(void);

// Ctrl-C normally ends the program at once. Between these calls the first one is only noted, for
// work that has something to finish; the release then ends the program by that signal, which is
// how a shell knows to stop its script too.
void interrupt_catch(void);
void interrupt_release(void);
bool interrupted(void);

// From here on Ctrl-C is only noted, however often it comes, until it is forgotten.
void interrupt_catch_always(void);
void interrupt_forget(void);

// Writes a bar and its percentage to stderr, for a share from 0 to 1.
void bar_draw(double share);

#endif

// What the command needs of POSIX beyond files: streams, the terminal and Ctrl-C. The build puts
// this before its sources.
#ifndef CLI_WINDOWS_SURROUNDINGS_H
#define CLI_WINDOWS_SURROUNDINGS_H

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define ACCESSPERMS 0777
#define F_GETFL 3
#define SA_RESETHAND 1
#define SA_RESTART 0
#define SIGXFSZ 25

#define fflush windows_fflush
#define getchar_unlocked getchar
#define isatty windows_isatty
#define mkstemp windows_mkstemp
#define putchar_unlocked putchar
#define raise windows_raise
#define signal windows_signal

typedef void (*signal_handler)(int number);

struct sigaction {
    signal_handler sa_handler;
    int sa_flags;
};

// Only SIGINT ever comes, and raising it ends the program as Ctrl-C does.
int sigaction(int number, const struct sigaction *action, struct sigaction *previous);
signal_handler signal(int number, signal_handler handler);
int raise(int number);

// True for a console, and not for NUL.
int isatty(int descriptor);

// Gives EPIPE for a reader that has left.
int fflush(FILE *stream);

ssize_t getline(char **line, size_t *capacity, FILE *stream);
int dprintf(int descriptor, const char *format, ...);
int mkstemp(char *name);

// Only F_GETFL, and every open descriptor counts as readable.
int fcntl(int descriptor, int request);

// Only %Y, %m, %d and %T.
char *strptime(const char *text, const char *format, struct tm *time);

#endif

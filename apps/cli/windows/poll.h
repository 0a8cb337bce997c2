// Waiting for input on one descriptor. Only a pipe is ever waited for.
#ifndef CLI_WINDOWS_POLL_H
#define CLI_WINDOWS_POLL_H

enum { POLLIN = 1 };

struct pollfd {
    int fd;
    short events;
};

int poll(struct pollfd *watched, int count, int milliseconds);

#endif

// The clock of the server and of the command.
#ifndef SERVER_CLOCK_H
#define SERVER_CLOCK_H

#include <time.h>

// It never goes back.
static inline double seconds_now(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#endif

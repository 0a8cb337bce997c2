// Runs a scenario again and again, with each of its allocations failing in turn.
#ifndef MEMORY_SWEEP_H
#define MEMORY_SWEEP_H

#include "base/error.h"
#include "support/testing.h"

// What a scenario gave. It allocates nothing, so it never fails itself.
typedef struct answer {
    char data[1 << 15];
    size_t size;
} answer;

void answer_add(answer *self, const void *data, size_t size);

// Adds text that the library gave, which may be NULL, and frees it.
void answer_take(answer *self, char *text);

// Frees all that it made, whatever it returns.
typedef tl_status scenario(answer *out, const void *given, tl_error *error);

// Fails the test unless each run gives TL_ERR_MEMORY, or the answer of a run with no failure. Each
// allocation fails once alone, and once with all that follow it. ASan finds the leaks.
void sweep(scenario *run, const void *given);

#endif

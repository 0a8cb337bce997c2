// What one compilation or rendering runs on: its memory, its limits and its way out on failure.
// All memory is in one arena, so a failure leaves by longjmp and has nothing to undo.
#ifndef CHAT_JINJA_MACHINE_H
#define CHAT_JINJA_MACHINE_H

#include <setjmp.h>
#include <stdint.h>
#include <time.h>

#include "base/arena.h"
#include "base/error.h"

enum {
    LONGEST_SOURCE = 1 << 20,
    LONGEST_NAME = 256,
    LONGEST_STRING = 256 << 20,
    LONGEST_RANGE = 100000,
    DEEPEST_SYNTAX = 100,
    DEEPEST_RUN = 1000,
    BYTES_PER_STEP = 8,
};

typedef struct machine {
    const char *name;
    int line;
    tl_error *error;
    tl_status status;
    jmp_buf escape;

    arena memory;
    uint64_t bytes, byte_limit;
    uint64_t steps, step_limit;
    int depth;

    const struct tm *now;
    struct dict *variables;
    struct value *output;
    struct scope *spare_scopes;
    struct binding *spare_bindings;
} machine;

// Runs `job` in the C locale and gives how it ended. The caller frees `m->memory`.
tl_status machine_run(machine *m, void (*job)(machine *m, void *data), void *data);

_Noreturn void machine_fail(machine *m, tl_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#define RAISE(m, ...) machine_fail((m), TL_ERR_ARGUMENT, __VA_ARGS__)
#define REFUSE(m, ...) machine_fail((m), TL_ERR_UNSUPPORTED, __VA_ARGS__)
#define BAD_SYNTAX(m, ...) machine_fail((m), TL_ERR_FORMAT, __VA_ARGS__)

// Zeroed.
void *machine_allocate(machine *m, size_t count, size_t item_size) __attribute__((returns_nonnull));

#define NEW(m, type) ((type *)machine_allocate((m), 1, sizeof(type)))

// Raises the limits on steps and memory for one more value of input, with `size` bytes of text.
void machine_allow(machine *m, size_t size);

static inline void machine_spend(machine *m, uint64_t steps) {
    m->steps += steps;
    if (m->steps > m->step_limit) {
        REFUSE(m, "the template takes more than %llu steps", (unsigned long long)m->step_limit);
    }
}

// Every recursion lies between these two.
static inline void machine_enter(machine *m) {
    machine_spend(m, 1);
    if (++m->depth > DEEPEST_RUN) {
        REFUSE(m, "calls, expressions or values are nested more than %d deep", DEEPEST_RUN);
    }
}

static inline void machine_leave(machine *m) {
    m->depth--;
}

#endif

// Memory, limits and failure for a compilation or a rendering.
#include "chat/jinja/machine.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/sizes.h"

// The limits grow with the input: a runaway template ends soon, and a long conversation fits.
enum { BASE_STEPS = 20000000, STEPS_PER_VALUE = 30000, STEPS_PER_BYTE = 32 };
enum { BASE_MEMORY = 256 << 20, MEMORY_PER_VALUE = 8192, MEMORY_PER_BYTE = 128 };
static const uint64_t MOST_STEPS = 2000000000;
static const uint64_t MOST_MEMORY = (uint64_t)4 << 30;

static void run_guarded(machine *m, void (*job)(machine *m, void *data), void *data) {
    if (setjmp(m->escape) == 0) {
        job(m, data);
    }
}

tl_status machine_run(machine *m, void (*job)(machine *m, void *data), void *data) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        return FAIL_MEMORY(m->error);
    }
    locale_t previous = uselocale(plain);
    m->step_limit = BASE_STEPS;
    m->byte_limit = BASE_MEMORY;
    run_guarded(m, job, data);
    freelocale(uselocale(previous));
    return m->status;
}

void machine_fail(machine *m, tl_status status, const char *format, ...) {
    char cause[sizeof m->error->message];
    va_list parts;
    va_start(parts, format);
    vsnprintf(cause, sizeof cause, format, parts);
    va_end(parts);
    m->status = FAIL(m->error, status, "%s:%d: %s", m->name, MAX(m->line, 1), cause);
    longjmp(m->escape, 1);
}

void *machine_allocate(machine *m, size_t count, size_t item_size) {
    size_t size = 0;
    if (!checked_multiply(count, item_size, &size) || size > m->byte_limit - m->bytes) {
        REFUSE(m, "the template needs more than %llu MiB of memory",
               (unsigned long long)(m->byte_limit >> 20));
    }
    m->bytes += size;
    void *memory = arena_allocate(&m->memory, count, item_size);
    if (!memory) {
        machine_fail(m, TL_ERR_MEMORY, "out of memory");
    }
    return memory;
}

void machine_allow(machine *m, size_t size) {
    m->step_limit = MIN(m->step_limit + STEPS_PER_VALUE + size * STEPS_PER_BYTE, MOST_STEPS);
    m->byte_limit = MIN(m->byte_limit + MEMORY_PER_VALUE + size * MEMORY_PER_BYTE, MOST_MEMORY);
}

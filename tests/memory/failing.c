// The linker puts these in place of the functions that allocate (see cmake/fuzz.cmake).
#include "memory/failing.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <errno.h>
#include <jansson.h>
#include <pcre2.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

void print_stack(void) __asm__("__sanitizer_print_stack_trace") __attribute__((weak));

static struct {
    size_t number;
    bool for_good;
    bool traced;
    atomic_size_t count;
} plan;

static bool fails(void) {
    const size_t number = ++plan.count;
    if (plan.number == 0 || number < plan.number || (number > plan.number && !plan.for_good)) {
        return false;
    }
    if (plan.traced && number == plan.number && print_stack) {
        print_stack();
    }
    errno = ENOMEM;
    return true;
}

#define WRAP(type, name, parameters)                      \
    type real_##name parameters __asm__("__real_" #name); \
    type wrap_##name parameters __asm__("__wrap_" #name); \
    type wrap_##name parameters

WRAP(void *, malloc, (size_t size)) {
    return fails() ? NULL : real_malloc(size);
}

WRAP(void *, calloc, (size_t count, size_t size)) {
    return fails() ? NULL : real_calloc(count, size);
}

WRAP(void *, realloc, (void *old, size_t size)) {
    return fails() ? NULL : real_realloc(old, size);
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t size)) {
    return fails() ? NULL : real_aligned_alloc(alignment, size);
}

WRAP(int, posix_memalign, (void **out, size_t alignment, size_t size)) {
    return fails() ? ENOMEM : real_posix_memalign(out, alignment, size);
}

WRAP(char *, strdup, (const char *text)) {
    return fails() ? NULL : real_strdup(text);
}

WRAP(char *, strndup, (const char *text, size_t size)) {
    return fails() ? NULL : real_strndup(text, size);
}

// Mappings of files are copied to the heap, and fail there.
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset)) {
    return file < 0 && fails() ? MAP_FAILED : real_mmap(at, size, access, flags, file, offset);
}

static void *allocate_for_pcre2(size_t size, void *user) {
    (void)user;
    return wrap_malloc(size);
}

static void free_for_pcre2(void *memory, void *user) {
    (void)user;
    free(memory);
}

static pcre2_general_context *general;
static pcre2_compile_context *compiling;

WRAP(pcre2_compile_context *, pcre2_compile_context_create_8, (pcre2_general_context * given)) {
    return real_pcre2_compile_context_create_8(given ? given : general);
}

WRAP(pcre2_match_context *, pcre2_match_context_create_8, (pcre2_general_context * given)) {
    return real_pcre2_match_context_create_8(given ? given : general);
}

WRAP(pcre2_match_data *, pcre2_match_data_create_8, (uint32_t size, pcre2_general_context *given)) {
    return real_pcre2_match_data_create_8(size, given ? given : general);
}

WRAP(pcre2_code *, pcre2_compile_8,
     (PCRE2_SPTR source, size_t size, uint32_t options, int *cause, size_t *offset,
      pcre2_compile_context *given)) {
    return real_pcre2_compile_8(source, size, options, cause, offset, given ? given : compiling);
}

static _Thread_local bool parsing;

WRAP(json_t *, json_loads, (const char *text, size_t flags, json_error_t *cause)) {
    parsing = true;
    json_t *value = real_json_loads(text, flags, cause);
    parsing = false;
    return value;
}

WRAP(json_t *, json_loadb, (const char *text, size_t size, size_t flags, json_error_t *cause)) {
    parsing = true;
    json_t *value = real_json_loadb(text, size, flags, cause);
    parsing = false;
    return value;
}

// jansson 2.14's lexer does not notice when its buffer fails to double, and then drops a byte or
// fails an assertion. No caller can prevent that, so those sizes are always granted to it.
static void *allocate_for_jansson(size_t size) {
    const bool may_be_lexer_buffer = parsing && size >= 32 && (size & (size - 1)) == 0;
    return may_be_lexer_buffer ? real_malloc(size) : wrap_malloc(size);
}

void failing_start(size_t number, bool for_good, bool traced) {
    if (!general) {
        json_set_alloc_funcs(allocate_for_jansson, free);
        general = pcre2_general_context_create(allocate_for_pcre2, free_for_pcre2, NULL);
        compiling = pcre2_compile_context_create(general);
    }
    plan.number = number;
    plan.for_good = for_good;
    plan.traced = traced;
    plan.count = 0;
}

size_t failing_stop(void) {
    plan.number = 0;
    return plan.count;
}

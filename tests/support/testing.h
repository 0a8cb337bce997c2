// What every C test needs: cmocka, checks on statuses, and scratch files.
#ifndef SUPPORT_TESTING_H
#define SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

// cmocka.h needs the headers above.
#include <cmocka.h>

#include "tokenloom/common.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

// Both take a call that reports to a variable named `error`, which they declare.
#define ASSERT_OK(call)                                              \
    do {                                                             \
        tl_error error = {0};                                        \
        check_status((call), &error, TL_OK, "", __FILE__, __LINE__); \
    } while (0)

#define ASSERT_FAILS(call, status, words)                                    \
    do {                                                                     \
        tl_error error = {0};                                                \
        check_status((call), &error, (status), (words), __FILE__, __LINE__); \
    } while (0)

void check_status(tl_status got, const tl_error *error, tl_status expected, const char *words,
                  const char *file, int line);

// The `device` of the engines under test: $TOKENLOOM_TEST_DEVICE, or "cpu".
const char *test_device(void);

// A path in a folder that is removed when the program ends. The string lasts as long.
const char *scratch_path(const char *name);

// Writes scratch_path(name), making the folders in `name`, and returns that path.
const char *scratch_file(const char *name, const void *data, size_t size);

#endif

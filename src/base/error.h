// Reporting failures: a status to return, and one line for the user.
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "tokenloom/common.h"

// Returns from the calling function unless `call` gives TL_OK.
#define TRY(call)                  \
    do {                           \
        tl_status tried_ = (call); \
        if (tried_ != TL_OK) {     \
            return tried_;         \
        }                          \
    } while (0)

// Fills `error` and gives `status`. A macro, so that analysers see which status comes back.
#define FAIL(error, status, ...) (error_set((error), (status), __VA_ARGS__), (status))
#define FAIL_MEMORY(error) FAIL((error), TL_ERR_MEMORY, "out of memory")

// The status of the `size` field that a public struct of this `type` starts with.
#define CHECK_SIZE(given, type, error)                                               \
    ((given)->size == sizeof(type)                                                   \
         ? TL_OK                                                                     \
         : FAIL((error), TL_ERR_ARGUMENT, "size must be sizeof(%s), not %zu", #type, \
                (given)->size))

// Control characters and broken UTF-8, which quoted input may hold, become '?'.
void error_set(tl_error *error, tl_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Puts "PLACE: " before the message of a failure.
void error_prefix(tl_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif

// What every part of the API shares: status codes, errors, token ids and memory.
#ifndef TOKENLOOM_COMMON_H
#define TOKENLOOM_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(__cplusplus)
#define TL_API extern "C"
#elif defined(_WIN32)
#define TL_API
#elif defined(__cplusplus)
#define TL_API extern "C" __attribute__((visibility("default")))
#else
#define TL_API __attribute__((visibility("default")))
#endif

typedef enum tl_status {
    TL_OK = 0,
    TL_ERR_MEMORY = 1,       // an allocation failed
    TL_ERR_ARGUMENT = 2,     // a wrong argument or option
    TL_ERR_IO = 3,           // a file cannot be found, read or written
    TL_ERR_FORMAT = 4,       // a file or text is malformed
    TL_ERR_UNSUPPORTED = 5,  // well formed, but refused: the message names the part
    TL_ERR_LIMIT = 6,        // past a stated limit
    TL_ERR_CONTEXT = 7,      // more tokens than the context holds
    TL_ERR_NETWORK = 8,      // a download failed
    TL_ERR_CANCELLED = 9,    // a callback asked to stop
    TL_ERR_NO_TOKEN = 10,    // no token can be chosen
    TL_ERR_INVALID = 11,     // a document fails its schema, or a guide does not allow a token
    TL_ERR_DEVICE = 12,      // a GPU was lost, or its driver failed
} tl_status;

/** Filled by a call that fails, untouched otherwise. Every `error` argument may be NULL. */
typedef struct tl_error {
    tl_status status;
    char message[1024];  // one line of UTF-8, without a newline
} tl_error;

typedef int32_t tl_token;

/** The library's version, such as "0.1.0". */
TL_API const char *tl_version(void);

/** Frees a string or array that the library gave to the caller. Every free function takes NULL. */
TL_API void tl_free(void *memory);

#endif

// The names that become parts of paths and addresses, and the checks that make them safe there.
#ifndef HUB_NAMES_H
#define HUB_NAMES_H

#include "base/error.h"

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

enum {
    LONGEST_NAME = 96,       // an owner or a repository
    LONGEST_PATH = 512,      // a revision, a tag, or a file's path in its repository
    LONGEST_SETTING = 1024,  // the cache's folder, the endpoint or the token
    COMMIT_DIGITS = 40,
};

// A path or an address. Anything put together from parts within the limits above fits.
typedef struct location {
    char text[4096];
} location;

location location_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

// `text` percent-encoded, but for the characters in `kept`.
location location_escape(const char *text, const char *kept);

typedef struct hub_name {
    char owner[LONGEST_NAME + 1];
    char repository[LONGEST_NAME + 1];
    const char *tag;  // NULL if there is none
    const char *revision;
} hub_name;

// Splits `owner/name[:tag]`, borrowing both strings. Fails with TL_ERR_IO if `text` looks like a
// local path instead, or with TL_ERR_ARGUMENT.
tl_status hub_name_parse(hub_name *out, const char *text, const char *revision, tl_error *error);

// Whether `path` stays below any folder that it is joined to, on any system.
bool is_safe_path(const char *path);

// Whether `text` is exactly `count` lower-case hexadecimal digits.
bool is_hex(const char *text, size_t count);

// Both ignore the case of ASCII letters.
bool starts_like(const char *text, const char *prefix);
bool ends_like(const char *text, const char *suffix);

#endif

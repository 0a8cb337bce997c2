// Searching strings with PCRE2.
#ifndef GUIDE_VALIDATE_MATCHER_H
#define GUIDE_VALIDATE_MATCHER_H

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"

// Working memory for one thread. Starts as {0}.
typedef struct string_matcher {
    pcre2_match_data *data;
    pcre2_match_context *limits;
    int *states;
} string_matcher;

// `source` is in PCRE2's own syntax, and matches from the start of a string.
tl_status string_matcher_compile(pcre2_code **out, const char *source, tl_error *error);

// `text` is in ECMA-262's, and matches anywhere.
tl_status string_matcher_compile_ecma(pcre2_code **out, const char *text, size_t size,
                                      tl_error *error);

// TL_OK for a match and TL_ERR_INVALID for none, or TL_ERR_LIMIT or TL_ERR_MEMORY. `text` must be
// valid UTF-8.
tl_status string_matcher_search(string_matcher *self, const pcre2_code *code, const char *text,
                                size_t size);

void string_matcher_free(string_matcher *self);

#endif

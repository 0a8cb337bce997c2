// Regular expressions as terms. docs/patterns.md gives the syntax.
#ifndef GUIDE_REGEX_REGEX_H
#define GUIDE_REGEX_REGEX_H

#include "guide/term/characters.h"

typedef enum regex_use {
    REGEX_OUTPUT,  // the whole output matches; in SPELLING_UTF8
    REGEX_SCHEMA,  // ECMA-262, matching anywhere in a JSON string's content; in SPELLING_JSON
} regex_use;

// `*out` is TERM_NOTHING if no text matches. Fails with TL_ERR_FORMAT for bad syntax and
// TL_ERR_UNSUPPORTED for a construct that cannot be honoured; messages name it and its position.
tl_status regex_compile(term *out, terms *pool, const char *pattern, size_t size, regex_use use,
                        tl_error *error);

#endif

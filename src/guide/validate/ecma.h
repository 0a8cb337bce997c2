// Regular expressions as ECMA-262 reads them.
#ifndef GUIDE_VALIDATE_ECMA_H
#define GUIDE_VALIDATE_ECMA_H

#include "base/buffer.h"
#include "base/error.h"

// Appends a PCRE2 pattern that matches from a string's start if `text` matches anywhere in it.
// `text` is valid UTF-8 with a NUL after it. Fails with TL_ERR_FORMAT and the cause.
tl_status ecma_translate(buffer *out, const char *text, size_t size, tl_error *error);

#endif

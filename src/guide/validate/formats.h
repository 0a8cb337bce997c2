// The values of "format" that the drafts define.
#ifndef GUIDE_VALIDATE_FORMATS_H
#define GUIDE_VALIDATE_FORMATS_H

#include "tokenloom/common.h"

// A string must pass `syntax`, and then `meaning`. Either may be NULL.
typedef struct string_format {
    const char *name;
    const char *syntax;                                   // for PCRE2
    tl_status (*meaning)(const char *text, size_t size);  // or TL_ERR_INVALID or TL_ERR_MEMORY
} string_format;

// NULL if no draft defines it.
const string_format *string_format_named(const char *name, size_t size);

#endif

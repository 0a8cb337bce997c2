// The strings of JSON Schema's formats.
#ifndef GUIDE_SCHEMA_FORMATS_H
#define GUIDE_SCHEMA_FORMATS_H

#include "guide/term/term.h"

typedef enum format_support {
    FORMAT_UNDEFINED,  // no draft defines it, so it is an annotation
    FORMAT_EXACT,      // the term holds just the valid strings, so it may be negated
    FORMAT_SUBSET,     // the term holds valid strings only, the usual ones among them
} format_support;

format_support format_support_of(const char *name);

// What stands between the quotes, in SPELLING_JSON, for a defined format.
term format_strings(terms *pool, const char *name);

#endif

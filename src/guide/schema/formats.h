// The strings of JSON Schema's formats.
#ifndef GUIDE_SCHEMA_FORMATS_H
#define GUIDE_SCHEMA_FORMATS_H

#include "guide/term/term.h"

// A format that no draft defines is an annotation.
bool format_is_defined(const char *name);

// What stands between the quotes, in SPELLING_JSON, for a defined format. The term holds valid
// strings only, the usual ones among them, but not always all: it must not be negated.
term format_strings(terms *pool, const char *name);

#endif

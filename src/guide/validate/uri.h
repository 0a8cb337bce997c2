// Addresses of schemas.
#ifndef GUIDE_VALIDATE_URI_H
#define GUIDE_VALIDATE_URI_H

#include "base/arena.h"

// Resolves `reference` against `base` as in RFC 3986, section 5.2, leaving out the fragment. NULL
// when out of memory.
char *address_resolve(arena *memory, const char *base, const char *reference);

// What follows the '#', with its percent escapes decoded; NULL when out of memory.
char *address_fragment(arena *memory, const char *reference, size_t *size);

#endif

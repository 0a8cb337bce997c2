// Where a value lies in a JSON document.
#ifndef GUIDE_VALIDATE_PLACE_H
#define GUIDE_VALIDATE_PLACE_H

#include "base/error.h"

// The root is {0}.
typedef struct json_place {
    const struct json_place *parent;
    const char *key;  // NULL in an array
    size_t size;      // of the key, or the index
    int depth;
} json_place;

static inline json_place place_in(const json_place *parent, const char *key, size_t size) {
    return (json_place){parent, key, size, parent->depth + 1};
}

// Puts the JSON Pointer of `place` before a message, unless it is the root. A long one loses its
// start.
void json_place_prefix(tl_error *error, const json_place *place);

#endif

// JSON whose numbers are not rounded, as schemas and their documents need.
#ifndef BASE_EXACT_JSON_H
#define BASE_EXACT_JSON_H

#include "base/arena.h"
#include "base/decimal.h"
#include "base/json.h"

// Every number under `root` is a json_integer that only exact_number can read. Strings and keys
// may hold U+0000, so use their lengths (json_object_keylen_foreach, json_object_getn).
typedef struct exact_json {
    json_t *root;
    arena memory;
} exact_json;

// Parses and fails as json_parse does; an exponent of more than 17 digits is TL_ERR_LIMIT. `out`
// is zeroed on failure.
tl_status exact_json_parse(exact_json *out, const char *text, size_t size, const char *source,
                           tl_error *error);

// Safe on a zeroed struct.
void exact_json_free(exact_json *self);

// NULL if `value` is NULL or no number.
const decimal *exact_number(const json_t *value);

// Equality as JSON Schema means it: 1.0 equals 1, and the order of keys does not count.
bool exact_equal(const json_t *a, const json_t *b);

#endif

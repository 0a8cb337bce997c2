// In place of the calls of jansson 2.14 that go on after an allocation fails, and so lose a member
// or a key without a word.
#ifndef BASE_JSON_CHECKED_H
#define BASE_JSON_CHECKED_H

#include <jansson.h>

#include "base/buffer.h"

// As json_dump_callback, onto the end of `out`.
bool json_append_text(buffer *out, const json_t *value, size_t flags);

// As json_dumps. The caller frees it.
char *json_text(const json_t *value, size_t flags);

// As json_copy.
json_t *json_shallow_copy(json_t *value);

// As json_object_update_missing. False too unless both are objects.
bool json_add_missing(json_t *object, const json_t *other);

#endif

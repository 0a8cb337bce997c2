// Parts of a JSON text, as they were written.
#ifndef DECODE_JSON_FIELDS_H
#define DECODE_JSON_FIELDS_H

#include "base/error.h"

typedef struct json_span {
    const char *text;
    size_t size;
} json_span;

// The items of an array, which the caller frees. Fails as tl_json_fields does.
tl_status json_span_items(json_span **out, size_t *count, json_span array, const char *source,
                          tl_error *error);

// The value of an object's last field with this name. Its text is NULL if there is none.
tl_status json_span_field(json_span *out, json_span object, const char *name, tl_error *error);

#endif

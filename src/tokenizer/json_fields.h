// Typed fields of the objects in a tokenizer.json. A field that is null counts as absent.
#ifndef TOKENIZER_JSON_FIELDS_H
#define TOKENIZER_JSON_FIELDS_H

#include "base/json.h"
#include "tokenizer/fragment.h"

// NULL if absent.
json_t *field_get(const json_t *object, const char *name);

// Leaves `*out` alone if the field is absent.
tl_status field_flag(bool *out, const json_t *object, const char *name, tl_error *error);

// These fail if the field is absent. A text ends with a NUL.
tl_status field_text(fragment *out, const json_t *object, const char *name, tl_error *error);
tl_status field_array(json_t **out, const json_t *object, const char *name, tl_error *error);
tl_status field_count(size_t *out, const json_t *object, const char *name, tl_error *error);

// The index in `choices`, which ends with NULL, of a string field.
tl_status field_choice(size_t *out, const json_t *object, const char *name,
                       const char *const *choices, tl_error *error);

static inline fragment fragment_of_json(const json_t *string) {
    return (fragment){.data = json_string_value(string), .size = json_string_length(string)};
}

#endif

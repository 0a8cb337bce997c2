// A JSON object from a client. Values stay as they were written, so a schema's numbers are exact.
#ifndef SERVER_OPENAI_BODY_H
#define SERVER_OPENAI_BODY_H

#include "refusal.h"

enum { MAX_FIELDS = 256 };

typedef struct body {
    tl_json_field *fields;  // without those that are null
    size_t count;
} body;

// Points into `json`. `name` is the field that holds it, or NULL for a whole request.
bool body_open(body *out, const char *json, size_t size, const char *name, refusal *why);
void body_close(body *self);

// NULL if it is absent.
const tl_json_field *body_field(const body *self, const char *name);

// Whether a field, which may be NULL, has the value that `json` spells.
bool field_is(const tl_json_field *field, const char *json);

// Each leaves `*out` as it is if the field is absent. The caller frees a value.
bool body_value(json_t **out, const body *self, const char *name, refusal *why);
bool body_boolean(bool *out, const body *self, const char *name, refusal *why);

// Whether `value` is this string.
bool is_word(const json_t *value, const char *word);

// Copies a list of token ids, which the caller frees.
bool ids_read(tl_token **out, const json_t *list, const char *name, refusal *why);

#endif

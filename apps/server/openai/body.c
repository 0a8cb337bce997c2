// The fields of a request.
#include "body.h"

#include <stdlib.h>
#include <string.h>

bool body_open(body *out, const char *json, size_t size, const char *name, refusal *why) {
    *out = (body){0};
    const char *source = name ? name : "the body";
    size_t count = 0;
    tl_error error;
    if (tl_json_fields(&out->fields, &count, json ? json : "", size, source, &error) != TL_OK) {
        return REFUSE_ERROR(why, name, &error);
    }
    if (count > MAX_FIELDS) {
        body_close(out);
        return REFUSE(why, name, "%s: %zu fields, but the limit is %d", source, count, MAX_FIELDS);
    }
    for (size_t i = 0; i < count; i++) {
        if (out->fields[i].value[0] != 'n') {
            out->fields[out->count++] = out->fields[i];
        }
    }
    return true;
}

void body_close(body *self) {
    tl_free(self->fields);
    *self = (body){0};
}

const tl_json_field *body_field(const body *self, const char *name) {
    for (size_t i = self->count; i > 0; i--) {
        if (strcmp(self->fields[i - 1].name, name) == 0) {
            return &self->fields[i - 1];
        }
    }
    return NULL;
}

bool field_is(const tl_json_field *field, const char *json) {
    json_t *given = field ? json_loadb(field->value, field->size, JSON_DECODE_ANY, NULL) : NULL;
    json_t *wanted = json_loads(json, JSON_DECODE_ANY, NULL);
    const bool equal = json_equal(given, wanted);
    json_decref(given);
    json_decref(wanted);
    return equal;
}

bool body_value(json_t **out, const body *self, const char *name, refusal *why) {
    const tl_json_field *field = body_field(self, name);
    if (!field) {
        return true;
    }
    json_error_t error;
    *out = json_loadb(field->value, field->size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
    return *out || REFUSE(why, name, "%s: %s", name, error.text);
}

bool body_boolean(bool *out, const body *self, const char *name, refusal *why) {
    const tl_json_field *field = body_field(self, name);
    if (field && !strchr("tf", field->value[0])) {
        return REFUSE(why, name, "%s: expected true or false", name);
    }
    *out = field ? field->value[0] == 't' : *out;
    return true;
}

bool is_word(const json_t *value, const char *word) {
    return json_is_string(value) && json_string_length(value) == strlen(word) &&
           strcmp(json_string_value(value), word) == 0;
}

bool ids_read(tl_token **out, const json_t *list, const char *name, refusal *why) {
    *out = NULL;
    if (!json_is_array(list)) {
        return REFUSE(why, name, "%s: expected a list of token ids", name);
    }
    const size_t count = json_array_size(list);
    tl_token *ids = calloc(count + 1, sizeof *ids);
    if (!ids) {
        return REFUSE_MEMORY(why);
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *id = json_array_get(list, i);
        const json_int_t value = json_integer_value(id);
        if (!json_is_integer(id) || value < 0 || value > INT32_MAX) {
            free(ids);
            return REFUSE(why, name, "%s: item %zu is not a token id", name, i);
        }
        ids[i] = (tl_token)value;
    }
    *out = ids;
    return true;
}

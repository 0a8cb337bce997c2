// Typed and range-checked access to a model's settings.
#include "model/metadata.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/json_checked.h"
#include "base/sizes.h"

enum { LONGEST_STRING = 128, LONGEST_KEY = 128, FLOAT_DIGITS = 9 };

// The short decimal that an f32 was made from: 0.95 rather than 0.949999988.
static double shortest_decimal(float value) {
    double power = 1;
    for (int digits = 0; digits <= FLOAT_DIGITS; digits++) {
        const double rounded = round(value * power) / power;
        if ((float)rounded == value) {
            return rounded;
        }
        power *= 10;
    }
    return value;
}

static json_t *entry_to_json(const gguf_entry *entry) {
    gguf_array values = entry->values;
    if (entry->is_array) {
        return json_string("(an array)");
    }
    if (values.kind == GGUF_STRING) {
        const gguf_string string = gguf_next_string(&values);
        return json_stringn_nocheck(string.data, MIN(string.size, LONGEST_STRING));
    }
    if (values.kind == GGUF_FLOAT) {
        const double number = gguf_next_float(&values);
        if (!isfinite(number)) {
            return json_string("(not finite)");
        }
        return json_real(values.item_size == sizeof(float) ? shortest_decimal((float)number)
                                                           : number);
    }
    const int64_t integer = gguf_next_integer(&values);
    return values.kind == GGUF_BOOL ? json_boolean(integer) : json_integer(integer);
}

tl_status metadata_from_gguf(json_t **out, const gguf_file *file, tl_error *error) {
    json_t *object = json_object();
    for (size_t i = 0; i < file->entry_count; i++) {
        const gguf_entry *entry = &file->entries[i];
        if (json_object_set_new_nocheck(object, entry->key, entry_to_json(entry)) != 0) {
            json_decref(object);
            return FAIL_MEMORY(error);
        }
    }
    *out = object;
    return object ? TL_OK : FAIL_MEMORY(error);
}

json_t *metadata_get(const metadata *self, const char *key) {
    if (!key) {
        return NULL;
    }
    char whole[LONGEST_KEY];
    snprintf(whole, sizeof whole, "%s%s", self->prefix, key);
    json_t *value = json_object_get(self->values, whole);
    return json_is_null(value) ? NULL : value;
}

value_text metadata_quote(const metadata *self, const char *key) {
    value_text quoted;
    char *value = json_text(metadata_get(self, key), JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    snprintf(quoted.text, sizeof quoted.text, "%s%s = %s", self->prefix, key, value ? value : "?");
    free(value);
    return quoted;
}

tl_status metadata_require(const metadata *self, const char *key, tl_error *error) {
    if (!metadata_get(self, key)) {
        return FAIL(error, TL_ERR_FORMAT, "%s: %s%s is missing", self->path, self->prefix, key);
    }
    return TL_OK;
}

static tl_status fail_type(const metadata *self, const char *key, const char *expected,
                           tl_error *error) {
    return FAIL(error, TL_ERR_FORMAT, "%s: %s: expected %s", self->path,
                metadata_quote(self, key).text, expected);
}

tl_status metadata_integer(const metadata *self, const char *key, int least, int most, int *value,
                           tl_error *error) {
    const json_t *found = metadata_get(self, key);
    if (!found) {
        return TL_OK;
    }
    const double number = json_number_value(found);
    if (!json_is_number(found) || number != floor(number)) {
        return fail_type(self, key, "an integer", error);
    }
    if (number < least || number > most) {
        return FAIL(error, number > most ? TL_ERR_LIMIT : TL_ERR_FORMAT,
                    "%s: %s: expected %d to %d", self->path, metadata_quote(self, key).text, least,
                    most);
    }
    *value = (int)number;
    return TL_OK;
}

tl_status metadata_number(const metadata *self, const char *key, double least, double most,
                          double *value, tl_error *error) {
    const json_t *found = metadata_get(self, key);
    if (!found) {
        return TL_OK;
    }
    const double number = json_number_value(found);
    if (!json_is_number(found) || number < least || number > most) {
        return FAIL(error, TL_ERR_FORMAT, "%s: %s: expected a number from %g to %g", self->path,
                    metadata_quote(self, key).text, least, most);
    }
    *value = number;
    return TL_OK;
}

tl_status metadata_bool(const metadata *self, const char *key, bool *value, tl_error *error) {
    const json_t *found = metadata_get(self, key);
    if (found && !json_is_boolean(found)) {
        return fail_type(self, key, "true or false", error);
    }
    *value = found ? json_is_true(found) : *value;
    return TL_OK;
}

tl_status metadata_string(const metadata *self, const char *key, const char **value,
                          tl_error *error) {
    const json_t *found = metadata_get(self, key);
    if (found && !json_is_string(found)) {
        return fail_type(self, key, "a string", error);
    }
    *value = found ? json_string_value(found) : *value;
    return TL_OK;
}

bool metadata_is_neutral(const metadata *self, neutral_key key) {
    const json_t *value = metadata_get(self, key.key);
    if (json_is_number(value)) {
        return json_number_value(value) == key.neutral;
    }
    if (json_is_boolean(value)) {
        return (json_is_true(value) ? 1 : 0) == key.neutral;
    }
    return !json_is_string(value) && json_array_size(value) + json_object_size(value) == 0;
}

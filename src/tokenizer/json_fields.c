// Typed fields, with a message that names the field.
#include "tokenizer/json_fields.h"

#include <string.h>

json_t *field_get(const json_t *object, const char *name) {
    json_t *value = json_object_get(object, name);
    return json_is_null(value) ? NULL : value;
}

tl_status field_flag(bool *out, const json_t *object, const char *name, tl_error *error) {
    const json_t *value = field_get(object, name);
    if (!value) {
        return TL_OK;
    }
    if (!json_is_boolean(value)) {
        return FAIL(error, TL_ERR_FORMAT, "\"%s\" must be true or false", name);
    }
    *out = json_is_true(value);
    return TL_OK;
}

tl_status field_text(fragment *out, const json_t *object, const char *name, tl_error *error) {
    *out = fragment_of_json(field_get(object, name));
    return out->data ? TL_OK : FAIL(error, TL_ERR_FORMAT, "\"%s\" must be a string", name);
}

tl_status field_array(json_t **out, const json_t *object, const char *name, tl_error *error) {
    *out = field_get(object, name);
    return json_is_array(*out) ? TL_OK : FAIL(error, TL_ERR_FORMAT, "\"%s\" must be a list", name);
}

tl_status field_count(size_t *out, const json_t *object, const char *name, tl_error *error) {
    const json_t *value = field_get(object, name);
    const json_int_t number = json_is_integer(value) ? json_integer_value(value) : -1;
    if (number < 0 || number > INT32_MAX) {
        return FAIL(error, TL_ERR_FORMAT, "\"%s\" must be a whole number from 0 to %d", name,
                    INT32_MAX);
    }
    *out = (size_t)number;
    return TL_OK;
}

tl_status field_choice(size_t *out, const json_t *object, const char *name,
                       const char *const *choices, tl_error *error) {
    fragment text;
    TRY(field_text(&text, object, name, error));
    for (size_t i = 0; choices[i]; i++) {
        if (strcmp(text.data, choices[i]) == 0) {
            *out = i;
            return TL_OK;
        }
    }
    return FAIL(error, TL_ERR_UNSUPPORTED, "%s \"%.80s\" is not supported", name, text.data);
}

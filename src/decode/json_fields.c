// Splits a JSON object or array, leaving each value as it was written.
#include "decode/json_fields.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/exact_json.h"
#include "tokenloom/options.h"

// Both take text that is known to be JSON, inside an object or array that has yet to close.

static const char *past_separators(const char *at) {
    while (strchr(" \t\r\n,:", *at)) {
        at++;
    }
    return at;
}

static const char *past_value(const char *at) {
    size_t depth = 0;
    for (bool quoted = false; quoted || depth > 0 || !strchr(" \t\r\n,:}]", *at); at++) {
        if (quoted && *at == '\\') {
            at++;
        } else if (*at == '"') {
            quoted = !quoted;
        } else if (!quoted) {
            depth += *at == '{' || *at == '[';
            depth -= *at == '}' || *at == ']';
        }
    }
    return at;
}

// Counts the fields and the room for their names. With `fields`, also writes them there.
static tl_status split(tl_json_field *fields, char *names, size_t *count, size_t *names_size,
                       const char *at, tl_error *error) {
    *count = 0;
    *names_size = 0;
    for (at = past_separators(at); *at != '}'; at = past_separators(at), ++*count) {
        const char *name = at;
        const size_t name_size = (size_t)(past_value(name) - name);
        const char *value = past_separators(name + name_size);
        at = past_value(value);
        if (fields) {
            json_t *string = NULL;
            TRY(json_parse(&string, name, name_size, "a field's name", error));
            memcpy(names + *names_size, json_string_value(string), json_string_length(string) + 1);
            json_decref(string);
            fields[*count] = (tl_json_field){names + *names_size, value, (size_t)(at - value)};
        }
        *names_size += name_size;
    }
    return TL_OK;
}

static tl_status check_type(json_span span, json_type type, const char *source, tl_error *error) {
    exact_json parsed;
    TRY(exact_json_parse(&parsed, span.text, span.size, source, error));
    const bool fits = json_typeof(parsed.root) == type;
    exact_json_free(&parsed);
    return fits ? TL_OK
                : FAIL(error, TL_ERR_FORMAT, "%s: expected a JSON %s", source,
                       type == JSON_OBJECT ? "object" : "array");
}

tl_status tl_json_fields(tl_json_field **out, size_t *count, const char *json, size_t size,
                         const char *source, tl_error *error) {
    *out = NULL;
    *count = 0;
    TRY(check_type((json_span){json, size}, JSON_OBJECT, source, error));
    const char *inside = (const char *)memchr(json, '{', size) + 1;
    size_t found = 0;
    size_t names_size = 0;
    TRY(split(NULL, NULL, &found, &names_size, inside, error));
    tl_json_field *fields = malloc((found + 1) * sizeof *fields + names_size);
    if (!fields) {
        return FAIL_MEMORY(error);
    }
    const tl_status status =
        split(fields, (char *)(fields + found), &found, &names_size, inside, error);
    if (status != TL_OK) {
        free(fields);
        return status;
    }
    *out = fields;
    *count = found;
    return TL_OK;
}

tl_status json_span_items(json_span **out, size_t *count, json_span array, const char *source,
                          tl_error *error) {
    *out = NULL;
    *count = 0;
    TRY(check_type(array, JSON_ARRAY, source, error));
    size_t capacity = 0;
    const char *at = (const char *)memchr(array.text, '[', array.size) + 1;
    for (at = past_separators(at); *at != ']'; at = past_separators(at)) {
        if (!RESERVE(*out, capacity, *count + 1)) {
            free(*out);
            return FAIL_MEMORY(error);
        }
        const char *item = at;
        at = past_value(item);
        (*out)[(*count)++] = (json_span){item, (size_t)(at - item)};
    }
    return TL_OK;
}

tl_status json_span_field(json_span *out, json_span object, const char *name, tl_error *error) {
    tl_json_field *fields = NULL;
    size_t count = 0;
    TRY(tl_json_fields(&fields, &count, object.text, object.size, name, error));
    *out = (json_span){0};
    for (size_t i = 0; i < count; i++) {
        if (strcmp(fields[i].name, name) == 0) {
            *out = (json_span){fields[i].value, fields[i].size};
        }
    }
    free(fields);
    return TL_OK;
}

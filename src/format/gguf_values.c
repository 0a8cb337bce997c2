// Typed access to the metadata of an open GGUF file.
#include "base/half.h"
#include "base/sizes.h"
#include "format/gguf.h"

static const char *const KIND_NAMES[] = {
    [GGUF_INTEGER] = "integer", [GGUF_FLOAT] = "float", [GGUF_BOOL] = "bool",
    [GGUF_STRING] = "string",   [GGUF_ARRAY] = "array",
};

int64_t gguf_next_integer(gguf_array *self) {
    const uint64_t bits = cursor_unsigned(&self->items, self->item_size);
    if (!self->is_signed) {
        return (int64_t)MIN(bits, (uint64_t)INT64_MAX);
    }
    const uint64_t sign = (uint64_t)1 << (8 * self->item_size - 1);
    return (int64_t)((bits ^ sign) - sign);
}

double gguf_next_float(gguf_array *self) {
    const uint64_t bits = cursor_unsigned(&self->items, self->item_size);
    if (self->item_size == sizeof(float)) {
        return float_from_bits((uint32_t)bits);
    }
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

gguf_string gguf_next_string(gguf_array *self) {
    const uint64_t size = cursor_unsigned(&self->items, sizeof size);
    const char *data = (const char *)cursor_take(&self->items, size, 1);
    return data ? (gguf_string){data, (size_t)size} : (gguf_string){"", 0};
}

bool gguf_string_equals(gguf_string string, const char *text) {
    return string.size == strlen(text) &&
           (string.size == 0 || memcmp(string.data, text, string.size) == 0);
}

tl_status gguf_require(const gguf_file *self, const char *key, tl_error *error) {
    if (!gguf_find(self, key)) {
        return FAIL(error, TL_ERR_FORMAT, "%s: %s is missing", self->path, key);
    }
    return TL_OK;
}

// Leaves `values` as it was if the key is absent.
static tl_status get_values(const gguf_file *self, const char *key, bool is_array, gguf_kind kind,
                            gguf_array *values, tl_error *error) {
    const gguf_entry *entry = gguf_find(self, key);
    if (!entry) {
        return TL_OK;
    }
    if (entry->is_array != is_array || entry->values.kind != kind) {
        return FAIL(error, TL_ERR_FORMAT, "%s: %s has type %s%s, expected %s%s", self->path, key,
                    KIND_NAMES[entry->values.kind], entry->is_array ? " array" : "",
                    KIND_NAMES[kind], is_array ? " array" : "");
    }
    *values = entry->values;
    return TL_OK;
}

tl_status gguf_get_integer(const gguf_file *self, const char *key, int64_t *value,
                           tl_error *error) {
    gguf_array values = {0};
    TRY(get_values(self, key, false, GGUF_INTEGER, &values, error));
    if (values.count > 0) {
        *value = gguf_next_integer(&values);
    }
    return TL_OK;
}

tl_status gguf_get_bool(const gguf_file *self, const char *key, bool *value, tl_error *error) {
    gguf_array values = {0};
    TRY(get_values(self, key, false, GGUF_BOOL, &values, error));
    if (values.count > 0) {
        *value = gguf_next_integer(&values) != 0;
    }
    return TL_OK;
}

tl_status gguf_get_string(const gguf_file *self, const char *key, gguf_string *value,
                          tl_error *error) {
    gguf_array values = {0};
    TRY(get_values(self, key, false, GGUF_STRING, &values, error));
    if (values.count > 0) {
        *value = gguf_next_string(&values);
    }
    return TL_OK;
}

tl_status gguf_get_array(const gguf_file *self, const char *key, gguf_kind kind, gguf_array *value,
                         tl_error *error) {
    return get_values(self, key, true, kind, value, error);
}

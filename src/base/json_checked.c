// Writes and copies JSON, and fails if any allocation does.
#include "base/json_checked.h"

typedef struct dump {
    buffer *out;
    bool failed;
} dump;

static int append_piece(const char *piece, size_t size, void *user) {
    dump *self = user;
    self->failed = self->failed || !buffer_append(self->out, piece, size);
    return self->failed ? -1 : 0;
}

bool json_append_text(buffer *out, const json_t *value, size_t flags) {
    dump self = {.out = out};
    return json_dump_callback(value, append_piece, &self, flags) == 0 && !self.failed;
}

char *json_text(const json_t *value, size_t flags) {
    buffer text = {0};
    if (!json_append_text(&text, value, flags)) {
        buffer_free(&text);
    }
    return text.data;
}

json_t *json_shallow_copy(json_t *value) {
    if (!json_is_object(value) && !json_is_array(value)) {
        return json_copy(value);
    }
    json_t *copy = json_is_object(value) ? json_object() : json_array();
    if (json_is_object(value) ? !json_add_missing(copy, value) : json_array_extend(copy, value)) {
        json_decref(copy);
        return NULL;
    }
    return copy;
}

bool json_add_missing(json_t *object, const json_t *other) {
    if (!json_is_object(object) || !json_is_object(other)) {
        return false;
    }
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)other, key, value) {
        if (!json_object_get(object, key) && json_object_set_nocheck(object, key, value) != 0) {
            return false;
        }
    }
    return true;
}

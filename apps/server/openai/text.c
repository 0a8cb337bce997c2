// Text that grows.
#include "text.h"

#include <stdlib.h>
#include <string.h>

void text_add_bytes(text_buffer *self, const char *bytes, size_t size) {
    if (self->failed || size == 0) {
        return;
    }
    if (size > self->capacity - self->size) {
        const size_t capacity = self->size + size + self->capacity / 2;
        char *grown = realloc(self->data, capacity);
        if (!grown) {
            self->failed = true;
            return;
        }
        self->data = grown;
        self->capacity = capacity;
    }
    memcpy(self->data + self->size, bytes, size);
    self->size += size;
}

void text_add(text_buffer *self, const char *text) {
    text_add_bytes(self, text, strlen(text));
}

static int add_dumped(const char *bytes, size_t size, void *self) {
    text_add_bytes(self, bytes, size);
    return 0;
}

void text_add_json(text_buffer *self, json_t *value) {
    const size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9);
    if (!value || json_dump_callback(value, add_dumped, self, flags) != 0) {
        self->failed = true;
    }
    json_decref(value);
}

json_t *text_json(const text_buffer *self) {
    return self->failed ? NULL : json_stringn(self->data ? self->data : "", self->size);
}

size_t text_characters(const char *bytes, size_t size) {
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        count += ((unsigned char)bytes[i] & 0xC0) != 0x80;
    }
    return count;
}

// Growing arrays and byte strings.
#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

bool array_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size) {
    const size_t grown = MAX(needed, *capacity + *capacity / 2 + 8);
    size_t bytes = 0;
    if (!checked_multiply(grown, item_size, &bytes)) {
        return false;
    }
    void *items = NULL;
    memcpy(&items, items_address, sizeof items);
    items = realloc(items, bytes);
    if (!items) {
        return false;
    }
    memcpy(items_address, &items, sizeof items);
    *capacity = grown;
    return true;
}

static bool make_room(buffer *self, size_t extra) {
    size_t needed = 0;
    return checked_add(self->size + 1, extra, &needed) &&
           RESERVE(self->data, self->capacity, needed);
}

bool buffer_append(buffer *self, const void *bytes, size_t size) {
    if (!make_room(self, size)) {
        return false;
    }
    if (size > 0) {
        memcpy(self->data + self->size, bytes, size);
    }
    self->size += size;
    self->data[self->size] = '\0';
    return true;
}

bool buffer_append_text(buffer *self, const char *text) {
    return buffer_append(self, text, strlen(text));
}

bool buffer_printf(buffer *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (size < 0 || !make_room(self, (size_t)size)) {
        return false;
    }
    va_start(arguments, format);
    vsnprintf(self->data + self->size, (size_t)size + 1, format, arguments);
    va_end(arguments);
    self->size += (size_t)size;
    return true;
}

void buffer_truncate(buffer *self, size_t size) {
    if (size < self->size) {
        self->size = size;
        self->data[size] = '\0';
    }
}

void buffer_free(buffer *self) {
    free(self->data);
    *self = (buffer){0};
}

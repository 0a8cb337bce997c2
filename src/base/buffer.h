// Growing arrays and byte strings. A function that returns false ran out of memory and changed
// nothing.
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

// Makes the malloc'd array `items`, of `capacity` elements, hold at least `needed`.
#define RESERVE(items, capacity, needed) \
    ((size_t)(needed) <= (capacity) ||   \
     array_grow(&(items), &(capacity), (needed), sizeof(__typeof__(*(items)))))

bool array_grow(void *items_address, size_t *capacity, size_t needed, size_t item_size);

// Starts as {0}. After any append, `data` ends with a NUL that `size` does not count.
typedef struct buffer {
    char *data;
    size_t size;
    size_t capacity;
} buffer;

bool buffer_append(buffer *self, const void *bytes, size_t size);
bool buffer_append_text(buffer *self, const char *text);
bool buffer_printf(buffer *self, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_truncate(buffer *self, size_t size);
void buffer_free(buffer *self);

#endif

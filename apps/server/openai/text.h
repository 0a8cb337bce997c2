// Text that grows. A failure to allocate is remembered, so it is checked once, at the end.
#ifndef SERVER_OPENAI_TEXT_H
#define SERVER_OPENAI_TEXT_H

#include <jansson.h>
#include <stdbool.h>

// Start from zero; free `data` with free.
typedef struct text_buffer {
    char *data;
    size_t size;
    size_t capacity;
    bool failed;
} text_buffer;

void text_add_bytes(text_buffer *self, const char *bytes, size_t size);
void text_add(text_buffer *self, const char *text);

// Takes over `value`; NULL is a failure. Numbers get the nine digits that a 32-bit float needs.
void text_add_json(text_buffer *self, json_t *value);

// A new JSON string, or NULL after a failure.
json_t *text_json(const text_buffer *self);

// How many characters `size` bytes of UTF-8 hold.
size_t text_characters(const char *bytes, size_t size);

#endif

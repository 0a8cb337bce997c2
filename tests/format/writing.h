// Writes the pieces of GGUF and safetensors files, well formed or not.
#ifndef TESTS_FORMAT_WRITING_H
#define TESTS_FORMAT_WRITING_H

#include <string.h>

#include "base/buffer.h"
#include "support/testing.h"

// Value types as a GGUF file numbers them.
enum {
    VALUE_I8 = 1,
    VALUE_U16 = 2,
    VALUE_U32 = 4,
    VALUE_I32 = 5,
    VALUE_F32 = 6,
    VALUE_BOOL = 7,
    VALUE_STRING = 8,
    VALUE_ARRAY = 9,
    VALUE_U64 = 10,
    VALUE_F64 = 12,
};

static inline void put_bytes(buffer *file, const void *bytes, size_t size) {
    assert_true(buffer_append(file, bytes, size));
}

static inline void put_number(buffer *file, uint64_t value, size_t size) {
    put_bytes(file, &value, size);
}

static inline void put_string(buffer *file, const char *text) {
    put_number(file, strlen(text), 8);
    put_bytes(file, text, strlen(text));
}

static inline void put_key(buffer *file, const char *key, int type) {
    put_string(file, key);
    put_number(file, (uint64_t)type, 4);
}

static inline void put_padding(buffer *file, size_t alignment) {
    while (file->size % alignment != 0) {
        put_number(file, 0, 1);
    }
}

// Writes the buffer to a scratch file, and frees it.
static inline const char *save(buffer *file, const char *name) {
    const char *path = scratch_file(name, file->data, file->size);
    buffer_free(file);
    return path;
}

#endif

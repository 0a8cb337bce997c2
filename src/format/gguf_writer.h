// Building the header of a GGUF file of version 3.
#ifndef FORMAT_GGUF_WRITER_H
#define FORMAT_GGUF_WRITER_H

#include "base/buffer.h"
#include "format/gguf.h"

enum { GGUF_ALIGNMENT = 32 };  // of the header's size and of each tensor's

// As a file numbers them.
typedef enum gguf_type {
    GGUF_TYPE_UINT32 = 4,
    GGUF_TYPE_INT32 = 5,
    GGUF_TYPE_FLOAT32 = 6,
    GGUF_TYPE_BOOL = 7,
    GGUF_TYPE_STRING = 8,
    GGUF_TYPE_ARRAY = 9,
} gguf_type;

// Starts as {.prefix = ""}. The caller frees `entries`. A lack of memory shows in gguf_finish.
typedef struct gguf_writer {
    const char *prefix;  // of the keys that follow
    buffer entries;
    size_t count;
    bool failed;
} gguf_writer;

// A key with one value. `type` is an integer type or GGUF_TYPE_BOOL.
void gguf_put_integer(gguf_writer *self, const char *key, gguf_type type, int32_t value);
void gguf_put_float(gguf_writer *self, const char *key, double value);
void gguf_put_string(gguf_writer *self, const char *key, const char *text);
void gguf_put_bytes(gguf_writer *self, const char *key, gguf_string text);
void gguf_put_copy(gguf_writer *self, const gguf_entry *entry);

// A key whose `count` items are then added.
void gguf_put_array(gguf_writer *self, const char *key, gguf_type type, size_t count);
void gguf_add_integer(gguf_writer *self, gguf_type type, int32_t value);
void gguf_add_float(gguf_writer *self, float value);
void gguf_add_string(gguf_writer *self, gguf_string text);

// Appends the header of a file whose tensors follow in the order of the list.
tl_status gguf_finish(buffer *out, const gguf_writer *self, const tensor_list *tensors,
                      tl_error *error);

#endif

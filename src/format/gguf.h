// Reading GGUF files, versions 2 and 3. Nothing is copied out of the mapped file but names.
#ifndef FORMAT_GGUF_H
#define FORMAT_GGUF_H

#include "base/arena.h"
#include "base/file.h"
#include "format/cursor.h"
#include "format/tensor.h"

enum { GGUF_MAX_KEYS = 1 << 16, GGUF_MAX_NAME = 65535, GGUF_MAX_NESTING = 8 };

// Integers of every width and sign are one kind, and so are floats.
typedef enum gguf_kind { GGUF_INTEGER, GGUF_FLOAT, GGUF_BOOL, GGUF_STRING, GGUF_ARRAY } gguf_kind;

// Not followed by a NUL, and not checked to be UTF-8.
typedef struct gguf_string {
    const char *data;
    size_t size;
} gguf_string;

// Items of one type, which the gguf_next functions read in order. Copy it to read them twice.
typedef struct gguf_array {
    size_t count;
    gguf_kind kind;
    size_t item_size;  // of a number
    bool is_signed;
    cursor items;
} gguf_array;

typedef struct gguf_entry {
    const char *key;
    bool is_array;
    gguf_array values;  // a lone value is held as an array of one
} gguf_entry;

typedef struct gguf_file {
    const char *path;
    gguf_entry *entries;  // ordered by key
    size_t entry_count;
    tensor_list tensors;  // ordered by name; empty in a vocabulary-only file
    mapped_file mapping;
    arena memory;
} gguf_file;

// Whether these first bytes of a file are those of GGUF.
bool gguf_has_magic(const void *data, size_t size);

// Checks the whole structure. After a failure `out` is zeroed.
tl_status gguf_open(gguf_file *out, const char *path, tl_error *error);

// Ends the life of every string, array and tensor read from it. Safe on a zeroed struct.
void gguf_close(gguf_file *self);

// The numbers that a file gives these types.
unsigned gguf_value_number(const gguf_array *values);
unsigned gguf_tensor_number(block_type type);

// NULL if the key is absent.
const gguf_entry *gguf_find(const gguf_file *self, const char *key);

// Fails with TL_ERR_FORMAT, naming the file and the key, if the key is absent.
tl_status gguf_require(const gguf_file *self, const char *key, tl_error *error);

// An absent key is no failure and leaves `*value` as it was: put the default there first. A value
// of another kind fails with TL_ERR_FORMAT, naming the file and the key.
tl_status gguf_get_integer(const gguf_file *self, const char *key, int64_t *value, tl_error *error);
tl_status gguf_get_bool(const gguf_file *self, const char *key, bool *value, tl_error *error);
tl_status gguf_get_string(const gguf_file *self, const char *key, gguf_string *value,
                          tl_error *error);
tl_status gguf_get_array(const gguf_file *self, const char *key, gguf_kind kind, gguf_array *value,
                         tl_error *error);

// The next item of an array of that kind; zero or empty after the last. Bools read as integers,
// and an unsigned integer above INT64_MAX as INT64_MAX.
int64_t gguf_next_integer(gguf_array *self);
double gguf_next_float(gguf_array *self);
gguf_string gguf_next_string(gguf_array *self);

bool gguf_string_equals(gguf_string string, const char *text);

#endif

// A tensor in a mapped file, described in the same way for every format.
#ifndef FORMAT_TENSOR_H
#define FORMAT_TENSOR_H

#include "base/file.h"
#include "format/blocks.h"

enum { TENSOR_MAX_RANK = 8, TENSOR_MAX_COUNT = 1 << 20 };

typedef struct tensor {
    const char *name;
    const char *path;  // of its file
    mapped_file file;
    const char *type_name;  // as its format spells it
    block_type type;        // BLOCK_TYPE_COUNT for a type that cannot be read
    int rank;
    uint64_t shape[TENSOR_MAX_RANK];  // outermost first, as in PyTorch
    const uint8_t *data;              // at any alignment; NULL if the type cannot be read
    size_t size;
} tensor;

// Starts as {0}. Owns its array, but nothing that the tensors point to.
typedef struct tensor_list {
    tensor *items;
    size_t count;
    size_t capacity;
} tensor_list;

// The type that GGUF or safetensors calls `name`, or BLOCK_TYPE_COUNT.
block_type tensor_type_named(const char *name);

// Fails with TL_ERR_UNSUPPORTED, naming the type, if the tensor cannot be read.
tl_status tensor_check_type(const tensor *self, tl_error *error);

// Sets `data` and `size` from the type and shape, for a tensor that lies `offset` bytes after the
// file's header. Fails if it does not fit in the file.
tl_status tensor_place(tensor *self, size_t header_size, uint64_t offset, tl_error *error);

// Gives back the memory that reading this part of the tensor took. It can still be read.
void tensor_drop_pages(const tensor *self, size_t offset, size_t size);

// Whether two readable tensors have the same type, shape and bytes. Keeps neither in memory.
bool tensor_equals(const tensor *self, const tensor *other);

tl_status tensor_list_add(tensor_list *self, const tensor *item, tl_error *error);

// Orders the list by name, as tensor_list_find needs. Fails if two share a name or bytes.
tl_status tensor_list_sort(tensor_list *self, tl_error *error);

// NULL if there is none of that name.
const tensor *tensor_list_find(const tensor_list *self, const char *name);

void tensor_list_free(tensor_list *self);

#endif

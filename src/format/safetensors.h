// Reading the safetensors files of a model: one, or several under an index.
#ifndef FORMAT_SAFETENSORS_H
#define FORMAT_SAFETENSORS_H

#include "base/arena.h"
#include "format/tensor.h"

enum { SAFETENSORS_MAX_HEADER = 100000000, SAFETENSORS_MAX_FILES = 4096 };

typedef struct safetensors {
    tensor_list tensors;  // of all the files, ordered by name
    mapped_file *files;
    size_t file_count;
    size_t file_capacity;
    arena memory;
} safetensors;

// Opens one file. After a failure `out` is zeroed.
tl_status safetensors_open(safetensors *out, const char *path, tl_error *error);

// Opens the files of `folder` that the index at `path` lists. After a failure `out` is zeroed.
tl_status safetensors_open_index(safetensors *out, const char *path, const char *folder,
                                 tl_error *error);

// Ends the life of its tensors. Safe on a zeroed struct.
void safetensors_close(safetensors *self);

#endif

// A GGUF model in several files, NAME-00001-of-00003.gguf and so on. The first has the metadata.
#ifndef FORMAT_GGUF_SPLIT_H
#define FORMAT_GGUF_SPLIT_H

#include "format/gguf.h"

enum { GGUF_MAX_PARTS = 4096 };

// Counted from 1. Both are 0 for a name that is not a part's.
typedef struct gguf_part {
    int number;
    int count;
} gguf_part;

gguf_part gguf_part_of(const char *path);

// Turns the path of one part into that of another.
void gguf_rename_part(char *path, int number);

// Starts as {0}.
typedef struct gguf_split {
    gguf_file *others;
    int other_count;
    tensor_list tensors;  // of all the files, the first included; ordered by name
} gguf_split;

// Opens the files that go with `first`, if any. Call gguf_split_close even after a failure.
tl_status gguf_split_open(gguf_split *self, const gguf_file *first, tl_error *error);

void gguf_split_close(gguf_split *self);

#endif

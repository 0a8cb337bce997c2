// Files that the host lends by name. It has no folders, and mapping a file copies it.
#include "base/file.h"

#include <stdlib.h>

#define HOST(name) __attribute__((import_module("tokenloom"), import_name(name)))

// Negative if there is no such file.
HOST("file_size") int64_t host_file_size(const char *path);
HOST("file_copy") void host_file_copy(const char *path, uint8_t *to);

path_kind path_kind_of(const char *path) {
    return host_file_size(path) < 0 ? PATH_MISSING : PATH_FILE;
}

tl_status file_map(mapped_file *out, const char *path, tl_error *error) {
    const int64_t size = host_file_size(path);
    if (size < 0) {
        return FAIL(error, TL_ERR_IO, "%s: no such file was given", path);
    }
    uint8_t *data = size < PTRDIFF_MAX ? malloc((size_t)size + 1) : NULL;
    if (!data) {
        return FAIL(error, TL_ERR_MEMORY, "%s: out of memory: the file has %lld MB", path,
                    size / 1000000);
    }
    host_file_copy(path, data);
    *out = (mapped_file){data, (size_t)size};
    return TL_OK;
}

void file_unmap(mapped_file *file) {
    free((void *)file->data);
    *file = (mapped_file){0};
}

void file_drop_pages(const void *start, size_t size) {
    (void)start;
    (void)size;
}

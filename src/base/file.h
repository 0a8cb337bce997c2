// Paths, and files mapped for reading.
#ifndef BASE_FILE_H
#define BASE_FILE_H

#include "base/error.h"

#ifdef _WIN32
#define PATH_SEPARATORS "/\\"
#else
#define PATH_SEPARATORS "/"
#endif

typedef enum path_kind {
    PATH_MISSING,
    PATH_BROKEN,  // a link that leads to nothing; file_map says so
    PATH_FILE,
    PATH_FOLDER,
} path_kind;

// Follows links.
path_kind path_kind_of(const char *path);

// "folder/name", which the caller frees; NULL when out of memory.
char *path_join(const char *folder, const char *name);

// In any letter case. `extension` starts with its dot.
bool path_has_extension(const char *path, const char *extension);

typedef struct mapped_file {
    const uint8_t *data;  // never NULL, even for an empty file
    size_t size;
} mapped_file;

// Fails with TL_ERR_IO, naming the path and the cause.
tl_status file_map(mapped_file *out, const char *path, tl_error *error);

// Safe on a zeroed struct.
void file_unmap(mapped_file *file);

// Takes the whole pages within this part of a mapped file out of the process's memory. They can
// still be read.
void file_drop_pages(const void *start, size_t size);

#endif

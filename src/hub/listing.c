// A sorted list of a repository's files.
#include "hub/listing.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

tl_status listing_add(listing *self, listed_file file, tl_error *error) {
    if (!is_safe_path(file.path)) {
        return TL_OK;
    }
    if (self->count == MOST_FILES) {
        return FAIL(error, TL_ERR_LIMIT, "the repository has more than %d files", MOST_FILES);
    }
    file.path = arena_copy(&self->paths, file.path, strlen(file.path));
    if (!file.path || !RESERVE(self->files, self->capacity, self->count + 1)) {
        return FAIL_MEMORY(error);
    }
    self->files[self->count++] = file;
    return TL_OK;
}

static int by_path(const void *left, const void *right) {
    return strcmp(((const listed_file *)left)->path, ((const listed_file *)right)->path);
}

void listing_sort(listing *self) {
    if (self->count > 0) {
        qsort(self->files, self->count, sizeof *self->files, by_path);
    }
}

const listed_file *listing_find(const listing *self, const char *path) {
    const listed_file key = {.path = path};
    return self->count > 0 ? bsearch(&key, self->files, self->count, sizeof key, by_path) : NULL;
}

void listing_free(listing *self) {
    free(self->files);
    arena_free(&self->paths);
    *self = (listing){0};
}

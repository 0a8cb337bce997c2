// Paths and mapped files, on POSIX.
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sizes.h"

path_kind path_kind_of(const char *path) {
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return lstat(path, &facts) == 0 ? PATH_BROKEN : PATH_MISSING;
    }
    return S_ISDIR(facts.st_mode) ? PATH_FOLDER : PATH_FILE;
}

static tl_status map_open_file(mapped_file *out, int descriptor, const char *path,
                               tl_error *error) {
    struct stat facts;
    if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode)) {
        return FAIL(error, TL_ERR_IO, "%s: not a regular file", path);
    }
    const size_t size = (size_t)facts.st_size;
    const void *data = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : "";
    if (data == MAP_FAILED) {
        return FAIL(error, TL_ERR_IO, "%s: %s", path, strerror(errno));
    }
    *out = (mapped_file){data, size};
    return TL_OK;
}

// A snapshot of the Hugging Face cache holds relative links, which break when it is copied.
static tl_status fail_to_open(const char *path, int cause, tl_error *error) {
    if (cause == ENOENT && path_kind_of(path) == PATH_BROKEN) {
        return FAIL(
            error, TL_ERR_IO,
            "%s: it is a link to a missing file; copy the files themselves, as `cp -rL` does",
            path);
    }
    return FAIL(error, TL_ERR_IO, "%s: %s", path, strerror(cause));
}

tl_status file_map(mapped_file *out, const char *path, tl_error *error) {
    // Without O_NONBLOCK, opening a named pipe would wait for a writer.
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return fail_to_open(path, errno, error);
    }
    const tl_status status = map_open_file(out, descriptor, path, error);
    close(descriptor);
    return status;
}

void file_unmap(mapped_file *file) {
    if (file->size > 0) {
        munmap((void *)file->data, file->size);
    }
    *file = (mapped_file){0};
}

void file_drop_pages(const void *start, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t skipped = ROUND_UP((uintptr_t)start, page) - (uintptr_t)start;
    if (size >= skipped + page) {
        madvise((char *)start + skipped, (size - skipped) / page * page, MADV_DONTNEED);
    }
}

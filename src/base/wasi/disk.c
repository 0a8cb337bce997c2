// There is no disk, so nothing is on it and every write is refused. This has only what loading and
// generating can reach: a program that converts, exports or trains does not link.
#include "base/disk.h"

#pragma clang diagnostic ignored "-Wunused-parameter"

tl_status disk_check_writable(const char *path, tl_error *error) {
    return FAIL(error, TL_ERR_IO, "%s: the WebAssembly build cannot write files", path);
}

bool disk_has_file(const char *path, uint64_t size) {
    return false;
}

tl_status disk_walk(const char *folder, disk_visitor visit, void *user, tl_error *error) {
    return TL_OK;
}

tl_status disk_make_folder(const char *path, tl_error *error) {
    return disk_check_writable(path, error);
}

tl_status disk_write(const char *path, const void *bytes, size_t size, tl_error *error) {
    return disk_check_writable(path, error);
}

tl_status disk_link(const char *path, const char *target, tl_error *error) {
    return disk_check_writable(path, error);
}

tl_status disk_fill(const char *path, disk_filler fill, void *user, tl_error *error) {
    return disk_check_writable(path, error);
}

tl_status partial_append(partial_file *self, const void *bytes, size_t size, tl_error *error) {
    return disk_check_writable(self->path, error);
}

tl_status partial_check_room(const partial_file *self, uint64_t size, tl_error *error) {
    return disk_check_writable(self->path, error);
}

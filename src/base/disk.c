// Atomic writes, links, locks and resumable files, on POSIX.
#include "base/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sizes.h"
#include "base/system.h"

#define TEMPORARY ".tokenloom-"
#define FAIL_SYSTEM(error, path) FAIL((error), TL_ERR_IO, "%s: %s", (path), strerror(errno))

bool disk_has_file(const char *path, uint64_t size) {
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && (uint64_t)facts.st_size == size;
}

uint64_t disk_file_size(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 ? (uint64_t)facts.st_size : 0;
}

bool disk_is_same(const char *path, const char *other) {
    struct stat first;
    struct stat second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool is_dots(const struct dirent *entry) {
    return strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
}

bool disk_is_empty_folder(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) {
        return false;
    }
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(folder));) {
        empty = is_dots(entry);
    }
    closedir(folder);
    return empty;
}

static tl_status make_parents(const char *path, tl_error *error) {
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s", path) >= (int)sizeof folder) {
        errno = ENAMETOOLONG;
        return FAIL_SYSTEM(error, path);
    }
    char *slash = folder + strspn(folder, PATH_SEPARATORS);
    while ((slash = strpbrk(slash, PATH_SEPARATORS))) {
        *slash = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST) {
            return FAIL_SYSTEM(error, folder);
        }
        *slash++ = '/';
    }
    return TL_OK;
}

tl_status disk_make_folder(const char *path, tl_error *error) {
    TRY(make_parents(path, error));
    return mkdir(path, 0777) != 0 && errno != EEXIST ? FAIL_SYSTEM(error, path) : TL_OK;
}

void disk_remove(const char *path) {
    unlink(path);
}

static tl_status open_for_writing(int *descriptor, const char *path, int flags, tl_error *error) {
    TRY(make_parents(path, error));
    *descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
    return *descriptor < 0 ? FAIL_SYSTEM(error, path) : TL_OK;
}

// A fresh name in the folder of `path`. Not mkstemp's, which only its owner could read.
static tl_status name_temporary(char name[PATH_MAX], const char *path, tl_error *error) {
    uint64_t unique = 0;
    TRY(system_entropy(&unique, error));
    int folder_size = (int)strlen(path);
    while (folder_size > 0 && !strchr(PATH_SEPARATORS, path[folder_size - 1])) {
        folder_size--;
    }
    if (snprintf(name, PATH_MAX, "%.*s" TEMPORARY "%016" PRIx64, folder_size, path, unique) >=
        PATH_MAX) {
        errno = ENAMETOOLONG;
        return FAIL_SYSTEM(error, path);
    }
    return TL_OK;
}

// Messages name `path`, not the temporary file.
static tl_status open_beside(partial_file *out, char temporary[PATH_MAX], const char *path,
                             tl_error *error) {
    TRY(name_temporary(temporary, path, error));
    TRY(make_parents(path, error));
    const int descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    *out = (partial_file){path, descriptor, 0};
    return descriptor < 0 ? FAIL_SYSTEM(error, path) : TL_OK;
}

static tl_status replace(const char *path, disk_filler fill, void *user, tl_error *error) {
    char temporary[PATH_MAX];
    partial_file file;
    TRY(open_beside(&file, temporary, path, error));
    struct stat facts;
    if (stat(path, &facts) == 0) {
        fchmod(file.descriptor, facts.st_mode & 0777);
    }
    tl_status status = fill(user, &file, error);
    file.path = temporary;
    if (status == TL_OK) {
        status = partial_finish(&file, path, error);
    }
    if (status != TL_OK) {
        unlink(temporary);
    }
    partial_close(&file);
    return status;
}

typedef struct contents {
    const void *bytes;
    size_t size;
} contents;

static tl_status append_contents(void *user, partial_file *file, tl_error *error) {
    const contents *all = user;
    return partial_append(file, all->bytes, all->size, error);
}

tl_status disk_write(const char *path, const void *bytes, size_t size, tl_error *error) {
    return replace(path, append_contents, &(contents){bytes, size}, error);
}

tl_status disk_fill(const char *path, disk_filler fill, void *user, tl_error *error) {
    char target[PATH_MAX];
    return replace(realpath(path, target) ? target : path, fill, user, error);
}

// Follows no link.
static void remove_tree(const char *path) {
    struct stat facts;
    DIR *folder = lstat(path, &facts) == 0 && S_ISDIR(facts.st_mode) ? opendir(path) : NULL;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char *inner = is_dots(entry) ? NULL : path_join(path, entry->d_name);
        if (inner) {
            remove_tree(inner);
        }
        free(inner);
    }
    if (folder) {
        closedir(folder);
    }
    remove(path);
}

tl_status disk_fill_folder(const char *path, disk_folder_filler fill, void *user, tl_error *error) {
    char target[PATH_MAX];
    char temporary[PATH_MAX];
    if (!realpath(path, target) && snprintf(target, sizeof target, "%s", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return FAIL_SYSTEM(error, path);
    }
    for (size_t size = strlen(target); size > 1 && strchr(PATH_SEPARATORS, target[size - 1]);
         size--) {
        target[size - 1] = '\0';
    }
    TRY(name_temporary(temporary, target, error));
    TRY(make_parents(target, error));
    if (mkdir(temporary, 0777) != 0) {
        return FAIL_SYSTEM(error, path);
    }
    struct stat facts;
    if (stat(target, &facts) == 0) {
        chmod(temporary, facts.st_mode & 0777);
    }
    tl_status status = fill(user, temporary, error);
    if (status == TL_OK && rename(temporary, target) != 0) {
        status = FAIL_SYSTEM(error, path);
    }
    if (status != TL_OK) {
        remove_tree(temporary);
    }
    return status;
}

tl_status disk_check_writable(const char *path, tl_error *error) {
    char temporary[PATH_MAX];
    partial_file file;
    TRY(open_beside(&file, temporary, path, error));
    unlink(temporary);
    close(file.descriptor);
    return TL_OK;
}

tl_status disk_link(const char *path, const char *target, tl_error *error) {
    char temporary[PATH_MAX];
    TRY(name_temporary(temporary, path, error));
    TRY(make_parents(path, error));
    if (symlink(target, temporary) != 0 || rename(temporary, path) != 0) {
        error_set(error, TL_ERR_IO, "%s: cannot make a symbolic link: %s", path, strerror(errno));
        unlink(temporary);
        return TL_ERR_IO;
    }
    return TL_OK;
}

// `path` [PATH_MAX] names a folder, and its first `root_size` bytes are where the walk began.
static tl_status walk_below(char *path, size_t root_size, disk_visitor visit, void *user,
                            tl_error *error) {
    DIR *folder = opendir(path);
    if (!folder) {
        return TL_OK;
    }
    const size_t size = strlen(path);
    const size_t room = PATH_MAX - size;
    tl_status status = TL_OK;
    for (const struct dirent *entry; status == TL_OK && (entry = readdir(folder));) {
        struct stat facts;
        if (is_dots(entry) || (size_t)snprintf(path + size, room, "/%s", entry->d_name) >= room) {
            continue;
        }
        if (lstat(path, &facts) == 0 && S_ISDIR(facts.st_mode)) {
            status = walk_below(path, root_size, visit, user, error);
        } else if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode)) {
            status = visit(user, path + root_size + 1, error);
        }
    }
    closedir(folder);
    return status;
}

tl_status disk_walk(const char *folder, disk_visitor visit, void *user, tl_error *error) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s", folder) >= (int)sizeof path) {
        return TL_OK;
    }
    return walk_below(path, strlen(path), visit, user, error);
}

void disk_remove_temporaries(const char *path) {
    DIR *folder = opendir(path);
    if (!folder) {
        return;
    }
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const bool is_ours = strncmp(entry->d_name, TEMPORARY, strlen(TEMPORARY)) == 0;
        char *inner = is_ours ? path_join(path, entry->d_name) : NULL;
        if (inner) {
            unlink(inner);
        }
        free(inner);
    }
    closedir(folder);
}

tl_status disk_try_lock(int *lock, const char *path, tl_error *error) {
    *lock = -1;
    int descriptor = -1;
    TRY(open_for_writing(&descriptor, path, 0, error));
    tl_status status = TL_OK;
    struct stat facts;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
        status = errno == EWOULDBLOCK ? TL_OK : FAIL_SYSTEM(error, path);
    } else if (fstat(descriptor, &facts) != 0 || facts.st_nlink > 0) {
        // A lock on a file that its last holder has removed would keep nobody out.
        *lock = descriptor;
        return TL_OK;
    }
    close(descriptor);
    return status;
}

void disk_unlock(int lock) {
    if (lock >= 0) {
        close(lock);
    }
}

tl_status partial_open(partial_file *out, const char *path, tl_error *error) {
    int descriptor = -1;
    TRY(open_for_writing(&descriptor, path, O_APPEND, error));
    const off_t size = lseek(descriptor, 0, SEEK_END);
    if (size < 0) {
        const tl_status status = FAIL_SYSTEM(error, path);
        close(descriptor);
        return status;
    }
    *out = (partial_file){path, descriptor, (uint64_t)size};
    return TL_OK;
}

tl_status partial_read(const partial_file *self, uint64_t offset, void *bytes, size_t size,
                       tl_error *error) {
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            pread(self->descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0) {
            return FAIL(error, TL_ERR_IO, "%s: it shrank while it was read", self->path);
        }
        if (got < 0 && errno != EINTR) {
            return FAIL_SYSTEM(error, self->path);
        }
        done += (size_t)MAX(got, 0);
    }
    return TL_OK;
}

tl_status partial_append(partial_file *self, const void *bytes, size_t size, tl_error *error) {
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(self->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR) {
            return FAIL_SYSTEM(error, self->path);
        }
        done += (size_t)MAX(written, 0);
        self->size += (uint64_t)MAX(written, 0);
    }
    return TL_OK;
}

tl_status partial_clear(partial_file *self, tl_error *error) {
    if (ftruncate(self->descriptor, 0) != 0) {
        return FAIL_SYSTEM(error, self->path);
    }
    self->size = 0;
    return TL_OK;
}

tl_status partial_check_room(const partial_file *self, uint64_t size, tl_error *error) {
    const uint64_t megabyte = 1000000;
    struct statvfs facts;
    // Some network file systems report no blocks at all.
    if (size <= self->size || fstatvfs(self->descriptor, &facts) != 0 || facts.f_blocks == 0) {
        return TL_OK;
    }
    const uint64_t room = (uint64_t)facts.f_bavail * facts.f_frsize;
    if (size - self->size > room) {
        return FAIL(error, TL_ERR_IO,
                    "the disk has %" PRIu64 " MB free, but %" PRIu64 " MB are needed for %s",
                    room / megabyte, DIVIDE_UP(size - self->size, megabyte), self->path);
    }
    return TL_OK;
}

tl_status partial_finish(partial_file *self, const char *path, tl_error *error) {
    if (fsync(self->descriptor) != 0 || rename(self->path, path) != 0) {
        return FAIL_SYSTEM(error, path);
    }
    self->path = NULL;
    return TL_OK;
}

void partial_close(partial_file *self) {
    if (self->path && self->size == 0) {
        unlink(self->path);
    }
    close(self->descriptor);
}

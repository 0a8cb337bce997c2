// Changing files so that other processes, and a crash, never see half of a change. Each function
// that makes a file makes its folders too, and each failure is TL_ERR_IO, naming path and cause.
#ifndef BASE_DISK_H
#define BASE_DISK_H

#include "base/error.h"

// Whether `path` leads to a regular file of `size` bytes.
bool disk_has_file(const char *path, uint64_t size);

// 0 if there is no such file.
uint64_t disk_file_size(const char *path);

// Whether both lead to one file or folder.
bool disk_is_same(const char *path, const char *other);

bool disk_is_empty_folder(const char *path);

tl_status disk_make_folder(const char *path, tl_error *error);

// Removes a file, if there is one and it can.
void disk_remove(const char *path);

// Both replace whatever is at `path` in one step.
tl_status disk_write(const char *path, const void *bytes, size_t size, tl_error *error);
tl_status disk_link(const char *path, const char *target, tl_error *error);

// Calls `visit` with the path, relative to `folder`, of every file below it. Links to files count;
// links to folders are not followed. A folder that cannot be read has none.
typedef tl_status (*disk_visitor)(void *user, const char *path, tl_error *error);
tl_status disk_walk(const char *folder, disk_visitor visit, void *user, tl_error *error);

// Takes the flock on `path` without waiting. `*lock` is -1 if another holder has it.
tl_status disk_try_lock(int *lock, const char *path, tl_error *error);
void disk_unlock(int lock);

// A file that grows at its end, over any number of runs, until it takes its real name.
typedef struct partial_file {
    const char *path;  // borrowed
    int descriptor;
    uint64_t size;
} partial_file;

// Keeps what the file already holds.
tl_status partial_open(partial_file *out, const char *path, tl_error *error);
tl_status partial_read(const partial_file *self, uint64_t offset, void *bytes, size_t size,
                       tl_error *error);
tl_status partial_append(partial_file *self, const void *bytes, size_t size, tl_error *error);
tl_status partial_clear(partial_file *self, tl_error *error);

// Fails if the disk has no room for the file to reach `size`.
tl_status partial_check_room(const partial_file *self, uint64_t size, tl_error *error);

// Flushes the file to the disk and renames it. It is still to be closed.
tl_status partial_finish(partial_file *self, const char *path, tl_error *error);

// Removes the file if it is empty and unfinished.
void partial_close(partial_file *self);

// Replaces `path`, or the file that it links to, in one step with what `fill` appends. A file that
// was there keeps its permissions.
typedef tl_status (*disk_filler)(void *user, partial_file *file, tl_error *error);
tl_status disk_fill(const char *path, disk_filler fill, void *user, tl_error *error);

// The same for a folder that is new or empty. `fill` writes into `folder`, which has another name.
typedef tl_status (*disk_folder_filler)(void *user, const char *folder, tl_error *error);
tl_status disk_fill_folder(const char *path, disk_folder_filler fill, void *user, tl_error *error);

// Removes the files that these left in the folder `path` when their process was killed. The caller
// holds a lock that keeps other writers out.
void disk_remove_temporaries(const char *path);

// Fails if no file can be made beside `path`.
tl_status disk_check_writable(const char *path, tl_error *error);

#endif

// POSIX's calls on files, for Windows: paths are UTF-8, every file is binary, and an open file can
// be renamed or removed. The build puts this before the sources of src/base and of the command.
#ifndef BASE_WINDOWS_FILES_H
#define BASE_WINDOWS_FILES_H

// These come first, so that the names below are not applied to their declarations.
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#undef PATH_MAX
#undef fstat
#undef ftruncate
#undef stat

#define PATH_MAX 4096
#define O_CLOEXEC 0  // no descriptor is ever inherited
#define O_NOFOLLOW 0
#define O_NONBLOCK 0
#define LOCK_EX 2
#define LOCK_NB 4

#define DIR windows_folder
#define access windows_access
#define chmod windows_chmod
#define closedir windows_closedir
#define dirent windows_dirent
#define fopen windows_fopen
#define fstat windows_fstat
#define ftruncate windows_ftruncate
#define mkdir windows_mkdir
#define open windows_open
#define opendir windows_opendir
#define read windows_read
#define readdir windows_readdir
#define remove windows_remove
#define rename windows_rename
#define stat windows_stat
#define unlink windows_unlink
#define write windows_write

struct stat {
    uint64_t st_dev;
    uint64_t st_ino;
    off_t st_size;
    unsigned st_nlink;
    mode_t st_mode;  // of a link, no type
};

struct dirent {
    char d_name[1024];
};

typedef struct DIR DIR;

int open(const char *path, int flags, ...);
FILE *fopen(const char *path, const char *mode);
int stat(const char *path, struct stat *facts);
int lstat(const char *path, struct stat *facts);
int access(const char *path, int mode);
char *realpath(const char *path, char *resolved);
int mkdir(const char *path, mode_t mode);
int unlink(const char *path);
int remove(const char *path);
int rename(const char *from, const char *to);

// Fails: only downloads make links.
int symlink(const char *target, const char *path);

// These change nothing: a file takes the access rules of its folder.
int chmod(const char *path, mode_t mode);
int fchmod(int descriptor, mode_t mode);

DIR *opendir(const char *path);
struct dirent *readdir(DIR *folder);
int closedir(DIR *folder);

int fstat(int descriptor, struct stat *facts);
ssize_t read(int descriptor, void *bytes, size_t size);
ssize_t pread(int descriptor, void *bytes, size_t size, off_t offset);
ssize_t write(int descriptor, const void *bytes, size_t size);
int ftruncate(int descriptor, off_t size);
int fsync(int descriptor);

// Only LOCK_EX | LOCK_NB.
int flock(int descriptor, int operation);

#endif

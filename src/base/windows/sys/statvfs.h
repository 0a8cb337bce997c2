// The room on a disk.
#ifndef BASE_WINDOWS_SYS_STATVFS_H
#define BASE_WINDOWS_SYS_STATVFS_H

#include <stdint.h>

struct statvfs {
    uint64_t f_frsize;
    uint64_t f_blocks;
    uint64_t f_bavail;
};

int fstatvfs(int descriptor, struct statvfs *facts);

#endif

// POSIX's calls on open files, on Windows.
#include <errno.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <wchar.h>

#include "base/sizes.h"
#include "handles.h"

enum { LONGEST_TRANSFER = 1 << 30 };

static const struct {
    DWORD error;
    int number;
} CAUSES[] = {
    {ERROR_ACCESS_DENIED, EACCES},
    {ERROR_ALREADY_EXISTS, EEXIST},
    {ERROR_BAD_NETPATH, ENOENT},
    {ERROR_BAD_NET_NAME, ENOENT},
    {ERROR_COMMITMENT_LIMIT, ENOMEM},
    {ERROR_DIRECTORY, ENOTDIR},
    {ERROR_DIR_NOT_EMPTY, ENOTEMPTY},
    {ERROR_DISK_FULL, ENOSPC},
    {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
    {ERROR_FILE_EXISTS, EEXIST},
    {ERROR_FILE_NOT_FOUND, ENOENT},
    {ERROR_INVALID_HANDLE, EBADF},
    {ERROR_INVALID_NAME, ENOENT},
    {ERROR_LOCK_VIOLATION, EWOULDBLOCK},
    {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
    {ERROR_NOT_SAME_DEVICE, EXDEV},
    {ERROR_PATH_NOT_FOUND, ENOENT},
    {ERROR_SHARING_VIOLATION, EBUSY},
    {ERROR_TOO_MANY_OPEN_FILES, EMFILE},
    {ERROR_USER_MAPPED_FILE, EBUSY},
    {ERROR_WRITE_PROTECT, EROFS},
};

int handle_failure(void) {
    const DWORD error = GetLastError();
    errno = EIO;
    for (size_t i = 0; i < COUNT_OF(CAUSES); i++) {
        if (CAUSES[i].error == error) {
            errno = CAUSES[i].number;
        }
    }
    return -1;
}

int handle_facts(HANDLE handle, struct stat *facts) {
    const DWORD type = GetFileType(handle);
    if (type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR) {
        *facts = (struct stat){.st_mode = type == FILE_TYPE_PIPE ? S_IFIFO : S_IFCHR};
        return 0;
    }
    BY_HANDLE_FILE_INFORMATION file;
    if (!GetFileInformationByHandle(handle, &file)) {
        return handle_failure();
    }
    *facts = (struct stat){
        .st_dev = file.dwVolumeSerialNumber,
        .st_ino = (uint64_t)file.nFileIndexHigh << 32 | file.nFileIndexLow,
        .st_size = (off_t)file.nFileSizeHigh << 32 | file.nFileSizeLow,
        .st_nlink = file.nNumberOfLinks,
        .st_mode = file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? S_IFDIR : S_IFREG,
    };
    return 0;
}

int fstat(int descriptor, struct stat *facts) {
    return handle_facts(handle_of(descriptor), facts);
}

int fchmod(int descriptor, mode_t mode) {
    (void)descriptor;
    (void)mode;
    return 0;
}

ssize_t read(int descriptor, void *bytes, size_t size) {
    return _read(descriptor, bytes, (unsigned)MIN(size, LONGEST_TRANSFER));
}

// It moves the file's position, which does not matter to a file that is appended to.
ssize_t pread(int descriptor, void *bytes, size_t size, off_t offset) {
    return _lseeki64(descriptor, offset, SEEK_SET) < 0 ? -1 : read(descriptor, bytes, size);
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
    return _write(descriptor, bytes, (unsigned)MIN(size, LONGEST_TRANSFER));
}

int ftruncate(int descriptor, off_t size) {
    FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = size};
    return SetFileInformationByHandle(handle_of(descriptor), FileEndOfFileInfo, &end, sizeof end)
               ? 0
               : handle_failure();
}

int fsync(int descriptor) {
    return FlushFileBuffers(handle_of(descriptor)) ? 0 : handle_failure();
}

// Nobody else can read a locked byte, so the lock is on one that no file has.
int flock(int descriptor, int operation) {
    (void)operation;
    return LockFile(handle_of(descriptor), 0, INT32_MAX, 1, 0) ? 0 : handle_failure();
}

int fstatvfs(int descriptor, struct statvfs *facts) {
    wchar_t path[PATH_MAX];
    const DWORD size = GetFinalPathNameByHandleW(handle_of(descriptor), path, PATH_MAX, 0);
    wchar_t *separator = size > 0 && size < PATH_MAX ? wcsrchr(path, L'\\') : NULL;
    if (!separator) {
        return handle_failure();
    }
    separator[1] = L'\0';
    ULARGE_INTEGER room;
    ULARGE_INTEGER total;
    if (!GetDiskFreeSpaceExW(path, &room, &total, NULL)) {
        return handle_failure();
    }
    *facts = (struct statvfs){1, total.QuadPart, room.QuadPart};
    return 0;
}

void *mmap(void *wanted, size_t size, int protection, int flags, int descriptor, off_t offset) {
    (void)wanted;
    (void)protection;
    (void)flags;
    HANDLE mapping = CreateFileMappingW(handle_of(descriptor), NULL, PAGE_READONLY, 0, 0, NULL);
    void *view =
        mapping ? MapViewOfFile(mapping, FILE_MAP_READ, (DWORD)(offset >> 32), (DWORD)offset, size)
                : NULL;
    if (!view) {
        handle_failure();
    }
    if (mapping) {
        CloseHandle(mapping);
    }
    return view;
}

int munmap(void *start, size_t size) {
    (void)size;
    return UnmapViewOfFile(start) ? 0 : handle_failure();
}

// Unlocking pages that are not locked takes them out of the working set.
int madvise(void *start, size_t size, int advice) {
    (void)advice;
    VirtualUnlock(start, size);
    return 0;
}

long sysconf(int name) {
    (void)name;
    SYSTEM_INFO system;
    GetSystemInfo(&system);
    return (long)system.dwPageSize;
}

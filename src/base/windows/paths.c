// POSIX's calls on paths, on the wide-character calls of Windows.
#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <wchar.h>

#include "handles.h"

enum {
    SHARED = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
    LONGEST_PLAIN_PATH = MAX_PATH - 13,  // of a folder, which must have room for an 8.3 name
};

// These lift the limit on a path's length, for a drive and for a share.
static const wchar_t LONG_DRIVE[] = L"\\\\?\\";
static const wchar_t LONG_SHARE[] = L"\\\\?\\UNC\\";
enum { LONG_DRIVE_SIZE = 4, LONG_SHARE_SIZE = 8 };

typedef struct wide_path {
    wchar_t text[PATH_MAX + LONG_SHARE_SIZE];  // empty, which names no file, after a failure
} wide_path;

// What is not UTF-8 is taken to be in the program's code page, as its arguments and variables are.
static wide_path widen(const char *path) {
    wide_path out = {{0}};
    wchar_t full[PATH_MAX];
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, out.text, PATH_MAX) &&
        !MultiByteToWideChar(CP_ACP, 0, path, -1, out.text, PATH_MAX)) {
        return (wide_path){{0}};
    }
    const DWORD size = GetFullPathNameW(out.text, PATH_MAX, full, NULL);
    if (size > LONGEST_PLAIN_PATH && size < PATH_MAX && wcsncmp(full, LONG_DRIVE, 4) != 0) {
        const bool on_share = full[0] == L'\\';
        wcscat(wcscpy(out.text, on_share ? LONG_SHARE : LONG_DRIVE), full + (on_share ? 2 : 0));
    }
    return out;
}

static bool narrow(char *out, int room, const wchar_t *text) {
    return WideCharToMultiByte(CP_UTF8, 0, text, -1, out, room, NULL, NULL) > 0;
}

// A handle of a file or a folder that allows neither reading nor writing.
static HANDLE look_at(const char *path, DWORD flags) {
    return CreateFileW(widen(path).text, FILE_READ_ATTRIBUTES, SHARED, NULL, OPEN_EXISTING,
                       FILE_FLAG_BACKUP_SEMANTICS | flags, NULL);
}

static int facts_of(const char *path, DWORD flags, struct stat *facts) {
    HANDLE handle = look_at(path, flags);
    if (handle == INVALID_HANDLE_VALUE) {
        return handle_failure();
    }
    const int result = handle_facts(handle, facts);
    FILE_ATTRIBUTE_TAG_INFO tag;
    if (flags && GetFileInformationByHandleEx(handle, FileAttributeTagInfo, &tag, sizeof tag) &&
        IsReparseTagNameSurrogate(tag.ReparseTag)) {
        facts->st_mode = 0;
    }
    CloseHandle(handle);
    return result;
}

int stat(const char *path, struct stat *facts) {
    return facts_of(path, 0, facts);
}

int lstat(const char *path, struct stat *facts) {
    return facts_of(path, FILE_FLAG_OPEN_REPARSE_POINT, facts);
}

static bool is_folder(const char *path) {
    const DWORD attributes = GetFileAttributesW(widen(path).text);
    return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY);
}

int open(const char *path, int flags, ...) {
    const int mode = flags & O_ACCMODE;
    const DWORD rights =
        (mode == O_WRONLY ? FILE_READ_ATTRIBUTES : GENERIC_READ) | (mode ? GENERIC_WRITE : 0);
    const DWORD creation = flags & O_EXCL    ? CREATE_NEW
                           : flags & O_TRUNC ? CREATE_ALWAYS
                           : flags & O_CREAT ? OPEN_ALWAYS
                                             : OPEN_EXISTING;
    HANDLE handle = CreateFileW(widen(path).text, rights, SHARED, NULL, creation, 0, NULL);
    if (handle == INVALID_HANDLE_VALUE) {
        handle_failure();
        errno = is_folder(path) ? EISDIR : errno;
        return -1;
    }
    const int descriptor = _open_osfhandle((intptr_t)handle, flags & O_APPEND);
    if (descriptor < 0) {
        CloseHandle(handle);
    }
    return descriptor;
}

FILE *fopen(const char *path, const char *mode) {
    const bool both = strchr(mode, '+') != NULL;
    const int direction = both ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;
    const int creation = *mode == 'r' ? 0 : O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC);
    const int descriptor = open(path, direction | creation | (strchr(mode, 'x') ? O_EXCL : 0));
    FILE *file = descriptor < 0 ? NULL : _fdopen(descriptor, (char[]){*mode, 'b', both * '+', 0});
    if (!file && descriptor >= 0) {
        close(descriptor);
    }
    return file;
}

int access(const char *path, int mode) {
    return _waccess(widen(path).text, mode & (R_OK | W_OK));
}

char *realpath(const char *path, char *resolved) {
    HANDLE handle = look_at(path, 0);
    if (handle == INVALID_HANDLE_VALUE) {
        handle_failure();
        return NULL;
    }
    wchar_t full[PATH_MAX];
    const DWORD size = GetFinalPathNameByHandleW(handle, full, PATH_MAX, 0);
    CloseHandle(handle);
    errno = ENAMETOOLONG;
    if (size <= LONG_DRIVE_SIZE || size >= PATH_MAX) {
        return NULL;
    }
    wchar_t *plain = full + LONG_DRIVE_SIZE;  // behind that prefix, '/' would not be a separator
    if (wcsncmp(full, LONG_SHARE, LONG_SHARE_SIZE) == 0) {
        plain = full + LONG_SHARE_SIZE - 2;
        *plain = L'\\';
    }
    char text[PATH_MAX];
    if (!narrow(text, PATH_MAX, plain)) {
        return NULL;
    }
    return resolved ? memcpy(resolved, text, strlen(text) + 1) : strdup(text);
}

// A drive and a server cannot be made, yet they are steps on the way to a folder that can.
int mkdir(const char *path, mode_t mode) {
    (void)mode;
    if (CreateDirectoryW(widen(path).text, NULL)) {
        return 0;
    }
    handle_failure();
    const bool is_server = strspn(path, "/\\") == 2 && !strpbrk(path + 2, "/\\");
    errno = is_server || is_folder(path) ? EEXIST : errno;
    return -1;
}

int unlink(const char *path) {
    return DeleteFileW(widen(path).text) ? 0 : handle_failure();
}

int remove(const char *path) {
    if (!is_folder(path)) {
        return unlink(path);
    }
    return RemoveDirectoryW(widen(path).text) ? 0 : handle_failure();
}

// Windows replaces no folder, not even an empty one.
int rename(const char *from, const char *to) {
    if (is_folder(from) && is_folder(to) && remove(to) != 0) {
        return -1;
    }
    return MoveFileExW(widen(from).text, widen(to).text, MOVEFILE_REPLACE_EXISTING)
               ? 0
               : handle_failure();
}

int symlink(const char *target, const char *path) {
    (void)target;
    (void)path;
    errno = ENOSYS;
    return -1;
}

int chmod(const char *path, mode_t mode) {
    (void)path;
    (void)mode;
    return 0;
}

struct DIR {
    HANDLE search;
    WIN32_FIND_DATAW found;
    bool has_more;
    struct dirent entry;
};

DIR *opendir(const char *path) {
    char pattern[PATH_MAX];
    if (snprintf(pattern, sizeof pattern, "%s\\*", path) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return NULL;
    }
    DIR *folder = malloc(sizeof *folder);
    if (!folder) {
        return NULL;
    }
    folder->has_more = true;
    folder->search = FindFirstFileW(widen(pattern).text, &folder->found);
    if (folder->search == INVALID_HANDLE_VALUE) {
        handle_failure();
        free(folder);
        return NULL;
    }
    return folder;
}

struct dirent *readdir(DIR *folder) {
    if (!folder->has_more ||
        !narrow(folder->entry.d_name, sizeof folder->entry.d_name, folder->found.cFileName)) {
        return NULL;
    }
    folder->has_more = FindNextFileW(folder->search, &folder->found);
    return &folder->entry;
}

int closedir(DIR *folder) {
    FindClose(folder->search);
    free(folder);
    return 0;
}

// Preloaded into the command, it counts the calls that change the disk. From call FULL_AT on, the
// disk is full; at call KILL_AT, the process is killed. A write that meets either is torn in half.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_long calls;

static long call_named_by(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool fails(long call) {
    if (call == call_named_by("KILL_AT")) {
        raise(SIGKILL);
    }
    const long full = call_named_by("FULL_AT");
    const bool is_full = full > 0 && call >= full;
    errno = is_full ? ENOSPC : errno;
    return is_full;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved
ssize_t write(int descriptor, const void *bytes, size_t size) {
    struct stat facts;
    if (fstat(descriptor, &facts) == 0 && S_ISREG(facts.st_mode)) {
        const long call = ++calls;
        const bool is_torn = call == call_named_by("FULL_AT") || call == call_named_by("KILL_AT");
        const ssize_t half = is_torn ? syscall(SYS_write, descriptor, bytes, size / 2) : 0;
        if (fails(call)) {
            return half > 0 ? half : -1;
        }
    }
    return syscall(SYS_write, descriptor, bytes, size);
}

int fsync(int descriptor) {
    (void)descriptor;  // a process that dies loses nothing that it has written
    return fails(++calls) ? -1 : 0;
}

int rename(const char *from, const char *to) {
    return fails(++calls) ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}

int symlink(const char *target, const char *path) {
    return fails(++calls) ? -1 : symlinkat(target, AT_FDCWD, path);
}

int mkdir(const char *path, mode_t mode) {
    return access(path, F_OK) != 0 && fails(++calls) ? -1 : mkdirat(AT_FDCWD, path, mode);
}

// A full disk lets files be removed.
int unlink(const char *path) {
    if (call_named_by("KILL_AT") > 0) {
        fails(++calls);
    }
    return unlinkat(AT_FDCWD, path, 0);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

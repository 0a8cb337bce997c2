// The clock, entropy, CPUs and memory, on Linux.
#include "base/system.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/pool.h"
#include "base/sizes.h"

double system_milliseconds(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

void sleep_milliseconds(int milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000L}, NULL);
}

tl_status system_entropy(uint64_t *bits, tl_error *error) {
    if (getentropy(bits, sizeof *bits) != 0) {
        return FAIL(error, TL_ERR_IO, "cannot draw a random seed (%s); give one", strerror(errno));
    }
    return TL_OK;
}

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    const int size = snprintf(path, sizeof path, "%s/%s", folder, name);
    return size < (int)sizeof path ? fopen(path, "re") : NULL;
}

// Number `index` of a file's first line; 0 if the file is missing or a word stands before it.
static long long read_number(const char *folder, const char *name, int index) {
    FILE *file = open_in(folder, name);
    if (!file) {
        return 0;
    }
    char line[64];
    char *next = fgets(line, sizeof line, file);
    fclose(file);
    long long value = 0;
    for (int i = 0; next && i <= index; i++) {
        value = strtoll(next, &next, 10);
    }
    return value;
}

// No limit is written as "max" in v2 and as -1 in v1.
static long long cpu_quota(const char *folder, bool v2) {
    const long long quota = read_number(folder, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    const long long period = read_number(folder, v2 ? "cpu.max" : "cpu.cfs_period_us", v2 ? 1 : 0);
    return quota > 0 && period > 0 ? (quota - 1) / period + 1 : LLONG_MAX;
}

static long long memory_quota(const char *folder, bool v2) {
    const long long bytes = read_number(folder, v2 ? "memory.max" : "memory.limit_in_bytes", 0);
    return bytes > 0 ? bytes : LLONG_MAX;
}

typedef struct controller {
    const char *name;
    long long (*quota)(const char *folder, bool v2);
} controller;

static const controller CPU = {"cpu", cpu_quota};
static const controller MEMORY = {"memory", memory_quota};

static bool lists(const char *names, const controller *of) {
    const size_t size = strlen(of->name);
    for (const char *name = names; name; name = strchr(name, ',')) {
        name += *name == ',';
        if (strcspn(name, ",") == size && strncmp(name, of->name, size) == 0) {
            return true;
        }
    }
    return false;
}

// Lines are "ID:CONTROLLERS:PATH", with no controllers for v2. The caller frees the path.
static char *own_group(const char *root, const controller *of, bool v2) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file) {
        return NULL;
    }
    char *line = NULL;
    size_t capacity = 0;
    char *group = NULL;
    while (!group && getline(&line, &capacity, file) > 0) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (rest && (v2 ? *controllers == '\0' : lists(controllers, of))) {
            group = strndup(rest, strcspn(rest, "\n"));
        }
    }
    free(line);
    fclose(file);
    return group;
}

// A container often mounts only its own part of the tree: `top` is the group at `mount_point`.
static long long tightest_quota(const char *root, const controller *of, const char *mount_point,
                                const char *top, const char *group, bool v2) {
    const size_t shared = strcmp(top, "/") == 0 ? 0 : strlen(top);
    const bool inside = strncmp(group, top, shared) == 0 && group[shared] == '/';
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", root, mount_point, inside ? group + shared : "");
    const size_t mount_size = strlen(root) + strlen(mount_point);
    long long tightest = LLONG_MAX;
    for (;;) {
        const long long quota = of->quota(folder, v2);
        tightest = MIN(tightest, quota);
        char *slash = strrchr(folder, '/');
        if (!slash || (size_t)(slash - folder) < mount_size) {
            return tightest;
        }
        *slash = '\0';
    }
}

// A line of mountinfo is "ID PARENT DEVICE TOP MOUNT_POINT ... - TYPE SOURCE OPTIONS".
static long long mount_quota(const char *root, const controller *of, char *line) {
    char *tail = strstr(line, " - ");
    if (!tail) {
        return LLONG_MAX;
    }
    *tail = '\0';
    tail += 3;
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    const char *options = strsep(&tail, "\n");
    const bool v2 = strcmp(type, "cgroup2") == 0;
    if (!v2 && !(strcmp(type, "cgroup") == 0 && lists(options, of))) {
        return LLONG_MAX;
    }
    const char *fields[5];
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        fields[i] = strsep(&line, " ");
    }
    char *group = fields[4] ? own_group(root, of, v2) : NULL;
    const long long quota =
        group ? tightest_quota(root, of, fields[4], fields[3], group, v2) : LLONG_MAX;
    free(group);
    return quota;
}

static long long quota_of(const char *root, const controller *of) {
    FILE *file = open_in(root, "proc/self/mountinfo");
    if (!file) {
        return LLONG_MAX;
    }
    char *line = NULL;
    size_t capacity = 0;
    long long tightest = LLONG_MAX;
    while (getline(&line, &capacity, file) > 0) {
        const long long quota = mount_quota(root, of, line);
        tightest = MIN(tightest, quota);
    }
    free(line);
    fclose(file);
    return tightest;
}

int system_cpu_quota(const char *root) {
    const long long quota = quota_of(root, &CPU);
    return (int)MIN(quota, INT_MAX);
}

uint64_t system_memory(const char *root) {
    const uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t quota = (uint64_t)quota_of(root, &MEMORY);
    return MIN(installed, quota);
}

int system_default_threads(void) {
    cpu_set_t allowed[8];  // the kernel refuses a mask shorter than its own: 8,192 CPUs at most
    const bool known = sched_getaffinity(0, sizeof allowed, allowed) == 0;
    const int cpus = known ? CPU_COUNT_S(sizeof allowed, allowed) : 1;
    const int quota = system_cpu_quota("");
    const int usable = MIN(cpus, quota);
    return MIN(usable, POOL_MAX_THREADS);
}

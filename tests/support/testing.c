// Checks on statuses, and scratch files.
#include "support/testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/arena.h"

static char folder[] = "/tmp/tokenloom-test-XXXXXX";
static arena paths;

void check_status(tl_status got, const tl_error *error, tl_status expected, const char *words,
                  const char *file, int line) {
    if (got != expected || error->status != expected || !strstr(error->message, words)) {
        print_error("expected status %d with \"%s\", got %d: %s\n", expected, words, got,
                    error->message);
        _fail(file, line);
    }
}

const char *test_device(void) {
    const char *name = getenv("TOKENLOOM_TEST_DEVICE");
    return name ? name : "cpu";
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk) {
    (void)facts;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void remove_scratch(void) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    arena_free(&paths);
}

const char *scratch_path(const char *name) {
    if (!paths.chunks) {
        assert_non_null(mkdtemp(folder));
        atexit(remove_scratch);
    }
    const size_t size = sizeof folder + 1 + strlen(name);
    char *path = arena_allocate(&paths, size, 1);
    assert_non_null(path);
    snprintf(path, size, "%s/%s", folder, name);
    return path;
}

const char *scratch_file(const char *name, const void *data, size_t size) {
    char *path = (char *)scratch_path(name);
    for (char *slash = strchr(path + sizeof folder, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(data, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}

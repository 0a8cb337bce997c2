// libFuzzer's way in. `--target=NAME` picks the target, and `--seeds=FOLDER` first writes its seeds
// there; libFuzzer leaves flags with two dashes alone. Without a target it lists their names.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz/target.h"

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const fuzz_target *target;
static const char *seed_folder;

static const char *flag_value(int count, char **arguments, const char *start) {
    for (int i = 1; i < count; i++) {
        if (strncmp(arguments[i], start, strlen(start)) == 0) {
            return arguments[i] + strlen(start);
        }
    }
    return NULL;
}

static void write_seed(bytes seed) {
    static int number;
    char path[4096];
    snprintf(path, sizeof path, "%s/seed-%d", seed_folder, number++);
    FILE *file = fopen(path, "wb");
    REQUIRE(file);
    REQUIRE(fwrite(seed.data, 1, seed.size, file) == seed.size);
    REQUIRE(fclose(file) == 0);
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
    const char *name = flag_value(*count, *arguments, "--target=");
    for (const fuzz_target *const *each = FUZZ_TARGETS; *each; each++) {
        if (!name) {
            puts((*each)->name);
        } else if (strcmp((*each)->name, name) == 0) {
            target = *each;
        }
    }
    if (!name) {
        exit(0);
    }
    if (!target) {
        fprintf(stderr, "no target is called %s; leave out --target to list them\n", name);
        exit(2);
    }
    seed_folder = flag_value(*count, *arguments, "--seeds=");
    if (seed_folder) {
        target->seeds(write_seed);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target->run((bytes){(const char *)data, size});
    return 0;
}

// Turns an input into the texts and files that the product reads.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/checksum.h"
#include "fuzz/target.h"
#include "support/testing.h"

bytes text_bytes(const char *text) {
    return (bytes){text, strlen(text)};
}

bytes next_part(bytes *rest) {
    const char *end = memmem(rest->data, rest->size, PART, strlen(PART));
    const bytes part = {rest->data, end ? (size_t)(end - rest->data) : rest->size};
    const size_t taken = part.size + (end ? strlen(PART) : 0);
    *rest = (bytes){rest->data + taken, rest->size - taken};
    return part;
}

char *exact_copy(bytes text) {
    char *copy = malloc(MAX(text.size, 1));
    REQUIRE(copy);
    memcpy(copy, text.data, text.size);
    return copy;
}

uint64_t seed_of(bytes input) {
    return checksum_add(0, input.data, input.size) | 1;
}

const char *scratch_folder(void) {
    static const char *folder;
    if (!folder) {
        folder = scratch_path("input");
        REQUIRE(mkdir(folder, 0700) == 0);
    }
    return folder;
}

const char *put_file(const char *name, bytes content, size_t least) {
    static char path[256];
    snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
    unlink(path);
    if (content.size > 0 || least > 0) {
        FILE *file = fopen(path, "wb");
        REQUIRE(file);
        REQUIRE(fwrite(content.data, 1, content.size, file) == content.size);
        REQUIRE(fclose(file) == 0);
        REQUIRE(least <= content.size || truncate(path, (off_t)least) == 0);
    }
    return path;
}

// The files of a repository at one commit.
#ifndef HUB_LISTING_H
#define HUB_LISTING_H

#include "base/arena.h"
#include "hub/names.h"

enum { MOST_FILES = 100000, LONGEST_HASH = 64 };

typedef struct listed_file {
    const char *path;  // passes is_safe_path
    uint64_t size;
    // Names the blob: the SHA-256 of a large file, else git's SHA-1. Empty unless the hub gave it.
    char hash[LONGEST_HASH + 1];
} listed_file;

// Starts as {0}.
typedef struct listing {
    char commit[COMMIT_DIGITS + 1];
    listed_file *files;
    size_t count;
    size_t capacity;
    arena paths;
} listing;

// Copies `file`, unless its path is unsafe: no model needs such a file.
tl_status listing_add(listing *self, listed_file file, tl_error *error);

// Sorts by path, which listing_find needs.
void listing_sort(listing *self);

// NULL if there is no such file.
const listed_file *listing_find(const listing *self, const char *path);

void listing_free(listing *self);

#endif

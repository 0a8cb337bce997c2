// Many allocations that are freed together.
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

// Starts as {0}.
typedef struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left;
} arena;

// `count` zeroed items, aligned for any standard type; NULL when out of memory.
void *arena_allocate(arena *self, size_t count, size_t item_size);

// A copy of `size` bytes with a NUL after them; NULL when out of memory.
char *arena_copy(arena *self, const void *bytes, size_t size);

void arena_free(arena *self);

#endif

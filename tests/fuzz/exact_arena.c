// Takes the place of src/base/arena.c: each allocation is a block of its own, so that ASan sees its
// ends and each one can fail.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/arena.h"
#include "base/sizes.h"

typedef struct arena_chunk {
    struct arena_chunk *previous;
    max_align_t data[];
} arena_chunk;

void *arena_allocate(arena *self, size_t count, size_t item_size) {
    size_t size = 0;
    if (!checked_multiply(count, item_size, &size) || size > SIZE_MAX / 2) {
        return NULL;
    }
    arena_chunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk) {
        return NULL;
    }
    chunk->previous = self->chunks;
    self->chunks = chunk;
    return chunk->data;
}

char *arena_copy(arena *self, const void *bytes, size_t size) {
    char *copy = arena_allocate(self, size + 1, 1);
    if (copy && size > 0) {
        memcpy(copy, bytes, size);
    }
    return copy;
}

void arena_free(arena *self) {
    while (self->chunks) {
        arena_chunk *previous = self->chunks->previous;
        free(self->chunks);
        self->chunks = previous;
    }
}

// A bump allocator over a list of chunks.
#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

enum { CHUNK_BYTES = 32 * 1024 };

typedef struct arena_chunk {
    struct arena_chunk *previous;
    max_align_t data[];
} arena_chunk;

static char *add_chunk(arena *self, size_t size) {
    arena_chunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk) {
        return NULL;
    }
    chunk->previous = self->chunks;
    self->chunks = chunk;
    return (char *)chunk->data;
}

void *arena_allocate(arena *self, size_t count, size_t item_size) {
    size_t size = 0;
    if (!checked_multiply(count, item_size, &size) || size > SIZE_MAX / 2) {
        return NULL;
    }
    size = ROUND_UP(MAX(size, 1), alignof(max_align_t));
    if (size > CHUNK_BYTES / 4) {
        return add_chunk(self, size);
    }
    if (size > self->left) {
        char *fresh = add_chunk(self, CHUNK_BYTES);
        if (!fresh) {
            return NULL;
        }
        self->next = fresh;
        self->left = CHUNK_BYTES;
    }
    char *memory = self->next;
    self->next += size;
    self->left -= size;
    return memory;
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
    *self = (arena){0};
}

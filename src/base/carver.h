// Hands out consecutive parts of a block of memory. Without a block it only measures, so one
// function can first size the block and then lay it out.
#ifndef BASE_CARVER_H
#define BASE_CARVER_H

#include "base/memory.h"
#include "base/sizes.h"

typedef struct carver {
    uint8_t *start;  // or NULL
    size_t used;
    size_t rows;
} carver;

// Room for `count` items of `size` bytes in each row, a whole number of cache lines from the start.
static inline void *carve(carver *from, size_t count, size_t size) {
    void *room = from->start ? from->start + from->used : NULL;
    from->used += ROUND_UP(from->rows * count * size, CACHE_LINE);
    return room;
}

#endif

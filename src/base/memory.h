// Large blocks of memory, on huge pages where the system has them.
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

typedef struct region {
    uint8_t *data;  // zeroed and page-aligned; takes no memory until it is touched
    size_t size;
} region;

bool region_allocate(region *out, size_t size);

// Safe on a zeroed struct.
void region_free(region *self);

// Small blocks that start on a cache line, and whose size is a multiple of one.
#ifdef _WIN32
#define lines_allocate(size) _aligned_malloc(size, CACHE_LINE)
#define lines_free _aligned_free
#else
#define lines_allocate(size) aligned_alloc(CACHE_LINE, size)
#define lines_free free
#endif

#endif

// Large blocks of memory, from WebAssembly's one heap.
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

enum { PAGE = 4096 };

bool region_allocate(region *out, size_t size) {
    if (size > SIZE_MAX / 2) {
        return false;
    }
    size = ROUND_UP(MAX(size, 1), PAGE);
    uint8_t *data = aligned_alloc(PAGE, size);
    if (!data) {
        return false;
    }
    *out = (region){memset(data, 0, size), size};
    return true;
}

void region_free(region *self) {
    free(self->data);
    *self = (region){0};
}

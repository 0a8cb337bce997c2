// Large blocks of memory, on Windows. Its large pages need a privilege that few accounts have.
#include "base/memory.h"

#include <windows.h>

#include "base/sizes.h"

bool region_allocate(region *out, size_t size) {
    if (size > SIZE_MAX / 2) {
        return false;
    }
    size = ROUND_UP(MAX(size, 1), HUGE_PAGE);
    uint8_t *start = VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    if (start) {
        *out = (region){start, size};
    }
    return start != NULL;
}

void region_free(region *self) {
    if (self->data) {
        VirtualFree(self->data, 0, MEM_RELEASE);
    }
    *self = (region){0};
}

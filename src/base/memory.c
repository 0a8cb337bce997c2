// Large blocks of memory, on POSIX.
#include "base/memory.h"

#include <sys/mman.h>

#include "base/sizes.h"

bool region_allocate(region *out, size_t size) {
    if (size > SIZE_MAX / 2) {
        return false;
    }
    // Huge pages need an aligned start: map one too many, and cut off both ends.
    size = ROUND_UP(MAX(size, 1), HUGE_PAGE);
    uint8_t *start =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) {
        return false;
    }
    const size_t skipped = ROUND_UP((uintptr_t)start, HUGE_PAGE) - (uintptr_t)start;
    if (skipped > 0) {
        munmap(start, skipped);
    }
    munmap(start + skipped + size, HUGE_PAGE - skipped);
    *out = (region){start + skipped, size};
#ifdef MADV_HUGEPAGE
    madvise(out->data, size, MADV_HUGEPAGE);
#endif
    return true;
}

void region_free(region *self) {
    if (self->data) {
        munmap(self->data, self->size);
    }
    *self = (region){0};
}

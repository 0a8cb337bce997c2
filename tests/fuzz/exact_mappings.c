// The linker puts these in place of the library's mapped files and regions, whose ends and leaks
// ASan cannot see. They use the heap, but for large regions, most of which stay untouched.
#include "fuzz/exact_mappings.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"

tl_status real_file_map(mapped_file *out, const char *path,
                        tl_error *error) __asm__("__real_file_map");
void real_file_unmap(mapped_file *file) __asm__("__real_file_unmap");
bool real_region_allocate(region *out, size_t size) __asm__("__real_region_allocate");
void real_region_free(region *self) __asm__("__real_region_free");

tl_status copy_file(mapped_file *out, const char *path, tl_error *error) __asm__("__wrap_file_map");
void free_file(mapped_file *file) __asm__("__wrap_file_unmap");
void keep_pages(const void *start, size_t size) __asm__("__wrap_file_drop_pages");
bool allocate_region(region *out, size_t size) __asm__("__wrap_region_allocate");
void free_region(region *self) __asm__("__wrap_region_free");

enum { PAGE = 4096 };

static _Atomic size_t large_regions;

size_t large_region_count(void) {
    return large_regions;
}

tl_status copy_file(mapped_file *out, const char *path, tl_error *error) {
    mapped_file file;
    TRY(real_file_map(&file, path, error));
    if (file.size == 0) {
        *out = file;
        return TL_OK;
    }
    uint8_t *copy = malloc(file.size);
    if (copy) {
        *out = (mapped_file){memcpy(copy, file.data, file.size), file.size};
    }
    real_file_unmap(&file);
    return copy ? TL_OK : FAIL_MEMORY(error);
}

void free_file(mapped_file *file) {
    if (file->size > 0) {
        free((void *)file->data);
    }
    *file = (mapped_file){0};
}

void keep_pages(const void *start, size_t size) {
    (void)start;
    (void)size;
}

bool allocate_region(region *out, size_t size) {
    if (size >= HUGE_PAGE) {
        const bool made = real_region_allocate(out, size);
        large_regions += made;
        return made;
    }
    void *data = NULL;
    if (posix_memalign(&data, PAGE, size) != 0) {
        return false;
    }
    *out = (region){memset(data, 0, size), size};
    return true;
}

void free_region(region *self) {
    if (self->size >= HUGE_PAGE) {
        real_region_free(self);
        large_regions--;
    }
    free(self->data);
    *self = (region){0};
}

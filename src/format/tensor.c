// Checks tensors against their files, and finds them by name.
#include "format/tensor.h"

#include <stdlib.h>

#include "base/ascii.h"
#include "base/buffer.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "format/cursor.h"

static bool is_upper_case_of(const char *upper, const char *lower) {
    for (; *lower; upper++, lower++) {
        if (*upper != ascii_upper(*lower)) {
            return false;
        }
    }
    return *upper == '\0';
}

block_type tensor_type_named(const char *name) {
    block_type type = BLOCK_F32;
    while (type < BLOCK_TYPE_COUNT && !is_upper_case_of(name, BLOCK_TRAITS[type].name)) {
        type++;
    }
    return type;
}

tl_status tensor_check_type(const tensor *self, tl_error *error) {
    if (self->type != BLOCK_TYPE_COUNT) {
        return TL_OK;
    }
    return FAIL(error, TL_ERR_UNSUPPORTED,
                "%s: tensor %s has type %s, which is not supported; use a model stored as F32, "
                "F16, BF16, Q8_0, Q4_0, Q4_1, Q5_0, Q5_1, Q2_K to Q6_K, IQ4_NL or IQ4_XS",
                self->path, self->name, self->type_name);
}

tl_status tensor_place(tensor *self, size_t header_size, uint64_t offset, tl_error *error) {
    const block_traits *traits = &BLOCK_TRAITS[self->type];
    const uint64_t columns = self->rank > 0 ? self->shape[self->rank - 1] : 1;
    if (columns % (uint64_t)traits->values != 0) {
        return FAIL(error, TL_ERR_FORMAT, "%s: the rows of tensor %s are not whole blocks of %s",
                    self->path, self->name, self->type_name);
    }
    uint64_t blocks = columns / (uint64_t)traits->values;
    for (int i = 0; i < self->rank - 1; i++) {
        if (__builtin_mul_overflow(blocks, self->shape[i], &blocks)) {
            return FAIL(error, TL_ERR_FORMAT, "%s: tensor %s has an impossibly large shape",
                        self->path, self->name);
        }
    }
    cursor input = {.next = self->file.data, .left = self->file.size};
    cursor_take(&input, header_size, 1);
    cursor_take(&input, offset, 1);
    self->data = cursor_take(&input, blocks, (size_t)traits->bytes);
    if (input.overrun) {
        return FAIL(error, TL_ERR_FORMAT,
                    "%s: the file is incomplete: it ends before the end of tensor %s; download it "
                    "again",
                    self->path, self->name);
    }
    self->size = (size_t)(input.next - self->data);
    return TL_OK;
}

// One page fault may map any of the file's pages within the same huge page of addresses.
void tensor_drop_pages(const tensor *self, size_t offset, size_t size) {
    const uintptr_t file = (uintptr_t)self->file.data;
    const uintptr_t first = (uintptr_t)self->data + offset;
    const uintptr_t start = MAX(first / HUGE_PAGE * HUGE_PAGE, file);
    const uintptr_t end = MIN(ROUND_UP(first + size, HUGE_PAGE), file + self->file.size);
    file_drop_pages(self->file.data + (start - file), end - start);
}

bool tensor_equals(const tensor *self, const tensor *other) {
    const size_t step = 4 * (size_t)HUGE_PAGE;
    bool equal = self->type == other->type && self->rank == other->rank &&
                 memcmp(self->shape, other->shape, sizeof self->shape) == 0;
    for (size_t offset = 0; equal && offset < self->size; offset += step) {
        const size_t size = MIN(step, self->size - offset);
        equal = memcmp(self->data + offset, other->data + offset, size) == 0;
        tensor_drop_pages(self, offset, size);
        tensor_drop_pages(other, offset, size);
    }
    return equal;
}

tl_status tensor_list_add(tensor_list *self, const tensor *item, tl_error *error) {
    if (self->count == TENSOR_MAX_COUNT) {
        return FAIL(error, TL_ERR_LIMIT, "%s: more than %d tensors", item->path, TENSOR_MAX_COUNT);
    }
    if (!RESERVE(self->items, self->capacity, self->count + 1)) {
        return FAIL_MEMORY(error);
    }
    self->items[self->count++] = *item;
    return TL_OK;
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const tensor *)left)->name, ((const tensor *)right)->name);
}

// An empty tensor comes before the one that starts at its place.
static int compare_places(const void *left, const void *right) {
    const tensor *first = left;
    const tensor *second = right;
    if (first->data != second->data) {
        return (uintptr_t)first->data < (uintptr_t)second->data ? -1 : 1;
    }
    return (first->size > second->size) - (first->size < second->size);
}

tl_status tensor_list_sort(tensor_list *self, tl_error *error) {
    if (self->count < 2) {
        return TL_OK;
    }
    qsort(self->items, self->count, sizeof *self->items, compare_places);
    for (size_t i = 1; i < self->count; i++) {
        const tensor *item = &self->items[i];
        if ((uintptr_t)item[-1].data + item[-1].size > (uintptr_t)item->data) {
            return FAIL(error, TL_ERR_FORMAT, "%s: tensors %s and %s overlap", item->path,
                        item[-1].name, item->name);
        }
    }
    qsort(self->items, self->count, sizeof *self->items, compare_names);
    for (size_t i = 1; i < self->count; i++) {
        const tensor *item = &self->items[i];
        if (compare_names(item - 1, item) == 0) {
            return FAIL(error, TL_ERR_FORMAT, "%s: tensor %s comes twice", item->path, item->name);
        }
    }
    return TL_OK;
}

const tensor *tensor_list_find(const tensor_list *self, const char *name) {
    const tensor wanted = {.name = name};
    return self->count ? bsearch(&wanted, self->items, self->count, sizeof wanted, compare_names)
                       : NULL;
}

void tensor_list_free(tensor_list *self) {
    free(self->items);
    *self = (tensor_list){0};
}

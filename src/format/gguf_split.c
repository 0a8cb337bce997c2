// Finds the parts of a split GGUF model, and checks that they belong together.
#include "format/gguf_split.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/ascii.h"

enum { DIGITS = 5, NUMBER_AT = 1, COUNT_AT = 10 };
static const char ENDING[] = "-00000-of-00000.gguf";
enum { ENDING_SIZE = sizeof ENDING - 1 };

gguf_part gguf_part_of(const char *path) {
    const size_t size = strlen(path);
    if (size < ENDING_SIZE) {
        return (gguf_part){0};
    }
    const char *end = path + size - ENDING_SIZE;
    gguf_part part = {0};
    for (int i = 0; i < ENDING_SIZE; i++) {
        const char letter = ascii_lower(end[i]);
        if (ENDING[i] == '0' && letter >= '0' && letter <= '9') {
            int *value = i < COUNT_AT ? &part.number : &part.count;
            *value = 10 * *value + letter - '0';
        } else if (letter != ENDING[i]) {
            return (gguf_part){0};
        }
    }
    return part;
}

void gguf_rename_part(char *path, int number) {
    char *digits = path + strlen(path) - ENDING_SIZE + NUMBER_AT;
    for (int i = DIGITS - 1; i >= 0; i--, number /= 10) {
        digits[i] = (char)('0' + number % 10);
    }
}

static tl_status add_tensors(gguf_split *self, const gguf_file *file, tl_error *error) {
    for (size_t i = 0; i < file->tensors.count; i++) {
        TRY(tensor_list_add(&self->tensors, &file->tensors.items[i], error));
    }
    return TL_OK;
}

// `path` is that of any part, and is changed.
static tl_status open_others(gguf_split *self, char *path, int count, tl_error *error) {
    for (int index = 1; index < count; index++) {
        gguf_file *file = &self->others[self->other_count++];
        gguf_rename_part(path, index + 1);
        TRY(gguf_open(file, path, error));
        int64_t own_index = -1;
        int64_t own_count = -1;
        TRY(gguf_get_integer(file, "split.no", &own_index, error));
        TRY(gguf_get_integer(file, "split.count", &own_count, error));
        if (own_index != index || own_count != count) {
            return FAIL(error, TL_ERR_FORMAT,
                        "%s: its header does not say that it is part %d of %d", path, index + 1,
                        count);
        }
        TRY(add_tensors(self, file, error));
    }
    return TL_OK;
}

static tl_status check_first(const gguf_file *first, int64_t count, tl_error *error) {
    int64_t index = 0;
    TRY(gguf_get_integer(first, "split.no", &index, error));
    if (count > GGUF_MAX_PARTS) {
        return FAIL(error, TL_ERR_LIMIT, "%s: split.count = %" PRId64 "; the limit is %d",
                    first->path, count, GGUF_MAX_PARTS);
    }
    const gguf_part part = gguf_part_of(first->path);
    if (index != 0 || part.number != 1 || part.count != count) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "%s: this is one part of a split model; give the first, under a name that "
                    "ends in -00001-of-%05d.gguf, with the others beside it",
                    first->path, (int)count);
    }
    return TL_OK;
}

tl_status gguf_split_open(gguf_split *self, const gguf_file *first, tl_error *error) {
    int64_t count = 1;
    TRY(gguf_get_integer(first, "split.count", &count, error));
    TRY(add_tensors(self, first, error));
    if (count <= 1) {
        return TL_OK;
    }
    TRY(check_first(first, count, error));
    self->others = calloc((size_t)count - 1, sizeof *self->others);
    char *path = strdup(first->path);
    const tl_status status =
        self->others && path ? open_others(self, path, (int)count, error) : FAIL_MEMORY(error);
    free(path);
    TRY(status);
    return tensor_list_sort(&self->tensors, error);
}

void gguf_split_close(gguf_split *self) {
    for (int i = 0; i < self->other_count; i++) {
        gguf_close(&self->others[i]);
    }
    free(self->others);
    tensor_list_free(&self->tensors);
    *self = (gguf_split){0};
}

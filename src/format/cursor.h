// The bounds-checked cursor that binary files are read through. Files and hosts are little-endian.
#ifndef FORMAT_CURSOR_H
#define FORMAT_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/sizes.h"

// A read past the end gives NULL or 0 and sets `overrun`, and so does every read after it.
typedef struct cursor {
    const uint8_t *next;
    size_t left;
    bool overrun;
} cursor;

// Steps over `count` items and gives the first.
static inline const uint8_t *cursor_take(cursor *self, uint64_t count, size_t item_size) {
    size_t size = 0;
    if (self->overrun || __builtin_mul_overflow(count, item_size, &size) || size > self->left) {
        self->overrun = true;
        return NULL;
    }
    const uint8_t *start = self->next;
    self->next = END_OF(start, size);
    self->left -= size;
    return start;
}

// An unsigned integer of 1 to 8 bytes.
static inline uint64_t cursor_unsigned(cursor *self, size_t size) {
    uint64_t value = 0;
    const uint8_t *bytes = cursor_take(self, 1, size);
    if (bytes) {
        memcpy(&value, bytes, size);
    }
    return value;
}

#endif

// The reader of ECMA-262 patterns, and its single characters and escapes.
#ifndef GUIDE_VALIDATE_ECMA_ESCAPES_H
#define GUIDE_VALIDATE_ECMA_ESCAPES_H

#include "base/buffer.h"
#include "base/error.h"

enum { ECMA_SET = -1 };

// After the first fault, reading jumps to the end.
typedef struct ecma_reader {
    const char *at;
    const char *end;
    buffer *out;
    const char *fault;
    bool out_of_memory;
} ecma_reader;

void ecma_fail(ecma_reader *self, const char *fault);
void ecma_write(ecma_reader *self, const char *text, size_t size);
void ecma_write_text(ecma_reader *self, const char *text);

// Passes over `text`, if it comes next.
bool ecma_take(ecma_reader *self, const char *text);

// Reads a character, escaped or not, and writes it for use within brackets. Gives its code point,
// or ECMA_SET for an escape such as \d.
int32_t ecma_character(ecma_reader *self);

#endif

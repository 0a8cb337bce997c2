// Which parts of a text may not become special tokens.
#ifndef TOKENIZER_PROTECTION_H
#define TOKENIZER_PROTECTION_H

#include "tokenizer/encode.h"
#include "tokenizer/fragment.h"

typedef struct protection {
    bool everything;
    const byte_range *ranges;  // of the caller's text, ascending
    size_t count;
} protection;

// Whether any of `text`, which is not empty and has its origins, came from one of the ranges.
bool protection_overlaps(const protection *self, fragment text);

static inline bool protection_covers(const protection *self, fragment text) {
    return self->everything || protection_overlaps(self, text);
}

#endif

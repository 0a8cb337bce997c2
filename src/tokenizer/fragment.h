// What flows through the pipeline: parts of a text going in, and ids coming out.
#ifndef TOKENIZER_FRAGMENT_H
#define TOKENIZER_FRAGMENT_H

#include "base/buffer.h"
#include "base/error.h"

// Also the limit for a text after any stage, so that 32 bits hold a position in it.
enum { MAX_TEXT_BYTES = 1 << 30 };

// The bytes of the caller's text that one byte of a fragment came from.
typedef struct origin {
    uint32_t start;
    uint32_t end;
} origin;

typedef struct fragment {
    const char *data;
    size_t size;
    bool first;             // it starts the whole text
    const origin *origins;  // [size], or NULL if nobody asks where the text came from
} fragment;

static inline fragment fragment_part(fragment whole, size_t start, size_t end) {
    return (fragment){whole.data + start, end - start, whole.first && start == 0,
                      whole.origins ? whole.origins + start : NULL};
}

typedef struct token_list {
    tl_token *items;
    size_t count;
    size_t capacity;
} token_list;

static inline tl_status token_list_push(token_list *self, tl_token token, tl_error *error) {
    if (!RESERVE(self->items, self->capacity, self->count + 1)) {
        return FAIL_MEMORY(error);
    }
    self->items[self->count++] = token;
    return TL_OK;
}

#endif

// Lists of token ids.
#ifndef BASE_TOKENS_H
#define BASE_TOKENS_H

#include "tokenloom/common.h"

static inline bool tokens_include(const tl_token *tokens, size_t count, tl_token token) {
    for (size_t i = 0; i < count; i++) {
        if (tokens[i] == token) {
            return true;
        }
    }
    return false;
}

// How many tokens two lists of at least `count` start with in common.
static inline size_t tokens_shared(const tl_token *one, const tl_token *other, size_t count) {
    size_t length = 0;
    while (length < count && one[length] == other[length]) {
        length++;
    }
    return length;
}

#endif

// How guides and the reader of answers see a token that gives no text, such as a special one: as a
// byte that UTF-8 never uses, then its id in letters.
#ifndef TOKENIZER_SPELLING_H
#define TOKENIZER_SPELLING_H

#include "tokenizer/encode.h"

enum { SPELLING_LEAD = 0xFF, SPELLING_SIZE = 7 };

static inline bool spelling_applies(const tl_tokenizer *tokenizer, tl_token token) {
    size_t size = 0;
    return tl_tokenizer_token_bytes(tokenizer, token, &size) &&
           (size == 0 || tokenizer_is_special(tokenizer, token));
}

static inline void spelling_of_id(char out[SPELLING_SIZE], tl_token token) {
    out[0] = (char)SPELLING_LEAD;
    for (size_t i = SPELLING_SIZE - 1; i > 0; i--, token /= 26) {
        out[i] = (char)('a' + token % 26);
    }
}

#endif

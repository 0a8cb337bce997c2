// Encoding a text of which some parts must stay plain text, and looking tokens up.
#ifndef TOKENIZER_ENCODE_H
#define TOKENIZER_ENCODE_H

#include "tokenloom/tokenizer.h"

// The bytes from `start` up to, but not including, `end`.
typedef struct byte_range {
    size_t start;
    size_t end;
} byte_range;

typedef struct encode_request {
    const char *text;
    size_t size;
    unsigned flags;                      // TL_ENCODE_*
    const byte_range *protected_ranges;  // ascending, and within the text
    size_t protected_count;
} encode_request;

// As tl_tokenizer_encode, but no special token is made of text that holds a protected byte. The
// unknown token may still stand for characters that the vocabulary lacks.
tl_status tokenizer_encode(tl_token **tokens, size_t *count, const tl_tokenizer *tokenizer,
                           const encode_request *request, tl_error *error);

// The token that the vocabulary's file spells so, added tokens included. False if there is none.
bool tokenizer_find(tl_token *token, const tl_tokenizer *tokenizer, const char *spelling,
                    size_t size);

// False for an id that the vocabulary lacks.
bool tokenizer_is_special(const tl_tokenizer *tokenizer, tl_token token);

#endif

// Where a model puts its tokens, each with the part of the text that it stands for.
#ifndef TOKENIZER_SINK_H
#define TOKENIZER_SINK_H

#include "tokenizer/protection.h"
#include "tokenizer/vocabulary.h"

// How a post-processor narrows the offsets of tokens to leave out their white space.
typedef struct offset_trim {
    bool on;
    bool keeps_first_space;  // one space that starts the text stays
} offset_trim;

typedef struct token_sink {
    const vocabulary *vocabulary;
    const protection *guard;
    token_list *tokens;
    bool wants_offsets;
    const char *source;  // the caller's text
    offset_trim trim;
    tl_span *offsets;  // [tokens->count]
    size_t capacity;
    tl_error *error;
} token_sink;

// `text` is empty for a token that stands for none.
tl_status sink_push(token_sink *self, tl_token token, fragment text);
tl_status sink_push_added(token_sink *self, tl_token token, fragment text);

// Whether `token` is special, and may not be made of `text`.
static inline bool sink_forbids(const token_sink *self, tl_token token, fragment text) {
    return (self->vocabulary->entries[token].flags & TOKEN_SPECIAL) &&
           protection_covers(self->guard, text);
}

#endif

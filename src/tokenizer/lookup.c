// Questions about single tokens.
#include <string.h>

#include "tokenizer/encode.h"
#include "tokenizer/pipeline.h"

static bool same_bytes(const char *left, size_t left_size, const char *right, size_t right_size) {
    return left_size == right_size && memcmp(left, right, left_size) == 0;
}

// An added token is spelt as plain text, even in a byte-level vocabulary.
static tl_token find_added(const vocabulary *tokens, const added_set *added, const char *spelling,
                           size_t size) {
    for (size_t i = 0; i < added->count; i++) {
        const added_token *item = &added->items[i];
        size_t piece_size = 0;
        const char *piece = vocabulary_piece(tokens, item->token, &piece_size);
        if (same_bytes(item->text, item->size, spelling, size) ||
            same_bytes(piece, piece_size, spelling, size)) {
            return item->token;
        }
    }
    return NO_TOKEN;
}

bool tokenizer_find(tl_token *token, const tl_tokenizer *tokenizer, const char *spelling,
                    size_t size) {
    const vocabulary *tokens = &tokenizer->tokens;
    *token = find_added(tokens, &tokenizer->raw_tokens, spelling, size);
    if (*token == NO_TOKEN) {
        *token = find_added(tokens, &tokenizer->normalized_tokens, spelling, size);
    }
    if (*token == NO_TOKEN && size > 0) {
        *token = vocabulary_find_spelling(tokens, spelling, size);
    }
    return *token != NO_TOKEN;
}

bool tokenizer_is_special(const tl_tokenizer *tokenizer, tl_token token) {
    return vocabulary_has(&tokenizer->tokens, token) &&
           (tokenizer->tokens.entries[token].flags & TOKEN_SPECIAL);
}

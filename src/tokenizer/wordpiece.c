// Each piece is one walk down the trie.
#include "tokenizer/wordpiece.h"

#include "base/sizes.h"
#include "tokenizer/characters.h"

tl_status wordpiece_finish(wordpiece_model *self, const vocabulary *tokens, tl_error *error) {
    if (self->unknown == NO_TOKEN) {
        self->unknown = MAX(vocabulary_find(tokens, "[UNK]", sizeof "[UNK]" - 1), 0);
    }
    if (!vocabulary_has(tokens, self->unknown)) {
        return FAIL(error, TL_ERR_FORMAT, "the vocabulary has neither [UNK] nor a token 0");
    }
    TRY(trie_build(&self->pieces, tokens, error));
    self->after_prefix = TRIE_ROOT;
    for (const char *byte = self->prefix; *byte && self->after_prefix != NO_NODE; byte++) {
        self->after_prefix = trie_step(&self->pieces, self->after_prefix, *byte);
    }
    return TL_OK;
}

static bool is_too_long(const wordpiece_model *self, fragment word, bool byte_level) {
    if (byte_level || word.size <= self->longest_word) {
        return word.size > self->longest_word;
    }
    size_t at = 0;
    for (size_t count = 0; count < self->longest_word && at < word.size; count++) {
        int32_t code = 0;
        at += character_next(word.data + at, word.size - at, &code);
    }
    return at < word.size;
}

// The end of the longest piece at `start`, which is `start` if there is none.
static size_t longest_piece(tl_token *found, const wordpiece_model *self, fragment word,
                            size_t start, const token_sink *out) {
    size_t longest = start;
    uint32_t node = start == 0 ? TRIE_ROOT : self->after_prefix;
    for (size_t end = start + 1; end <= word.size && node != NO_NODE; end++) {
        node = trie_step(&self->pieces, node, word.data[end - 1]);
        const tl_token token = self->pieces.tokens.items[node];
        if (token != NO_TOKEN && !sink_forbids(out, token, fragment_part(word, start, end))) {
            *found = token;
            longest = end;
        }
    }
    return longest;
}

tl_status wordpiece_encode(const wordpiece_model *self, fragment word, token_sink *out) {
    if (is_too_long(self, word, out->vocabulary->byte_level)) {
        return sink_push(out, self->unknown, word);
    }
    const size_t first = out->tokens->count;
    for (size_t start = 0, end = 0; start < word.size; start = end) {
        tl_token token = NO_TOKEN;
        end = longest_piece(&token, self, word, start, out);
        if (end == start) {
            out->tokens->count = first;
            return sink_push(out, self->unknown, word);
        }
        TRY(sink_push(out, token, fragment_part(word, start, end)));
    }
    return TL_OK;
}

// Lays the tokens of a word back over its text.
#include "tokenizer/bpe_parts.h"

#include <string.h>

#include "base/sizes.h"
#include "tokenizer/characters.h"

static size_t symbol_size(const vocabulary *tokens, fragment text, size_t at) {
    int32_t code = 0;
    return tokens->byte_level ? 1 : character_next(text.data + at, text.size - at, &code);
}

static bool has_fallback(const bpe_model *model, const char *symbol, size_t size) {
    for (size_t i = 0; i < size; i++) {
        if (model->fallback_bytes[(uint8_t)symbol[i]] == NO_TOKEN) {
            return false;
        }
    }
    return true;
}

// The end of the symbols from `at` on that have no tokens.
static size_t skip_unknown(const bpe_model *model, const vocabulary *tokens, fragment text,
                           size_t at) {
    while (at < text.size) {
        const size_t size = symbol_size(tokens, text, at);
        if (vocabulary_find(tokens, text.data + at, size) != NO_TOKEN ||
            has_fallback(model, text.data + at, size)) {
            break;
        }
        at += size;
    }
    return at;
}

static size_t unknown_size(const bpe_model *model, const vocabulary *tokens, fragment rest) {
    const size_t end = symbol_size(tokens, rest, 0);
    return model->fuse_unknown ? skip_unknown(model, tokens, rest, end) : end;
}

// A piece may have merged across symbols that were left out.
static size_t size_with_gaps(const bpe_model *model, const vocabulary *tokens, fragment rest,
                             size_t piece_size) {
    size_t end = 0;
    for (size_t taken = 0, size = 0; taken < piece_size; taken += size, end += size) {
        end = skip_unknown(model, tokens, rest, end);
        if (end == rest.size) {
            break;
        }
        size = symbol_size(tokens, rest, end);
    }
    return end;
}

static bool piece_is_at(const vocabulary *tokens, tl_token token, fragment text, size_t at) {
    size_t size = 0;
    const char *piece = vocabulary_piece(tokens, token, &size);
    return size <= text.size - at && memcmp(piece, text.data + at, size) == 0;
}

// How much of `rest`, which is not empty, `token` stands for.
static size_t measure(const bpe_model *model, const vocabulary *tokens, tl_token token,
                      fragment rest) {
    const size_t size = tokens->entries[token].piece_size;
    if (piece_is_at(tokens, token, rest, 0)) {
        return size;
    }
    if (token == model->fallback_bytes[(uint8_t)rest.data[0]]) {
        return 1;
    }
    return token == model->unknown ? unknown_size(model, tokens, rest)
                                   : size_with_gaps(model, tokens, rest, size);
}

static tl_status push_symbol(const bpe_model *model, fragment symbol, token_sink *out) {
    const tl_token token = vocabulary_find(out->vocabulary, symbol.data, symbol.size);
    if (token != NO_TOKEN && !sink_forbids(out, token, symbol)) {
        return sink_push(out, token, symbol);
    }
    if (!has_fallback(model, symbol.data, symbol.size)) {
        return model->unknown == NO_TOKEN ? TL_OK : sink_push(out, model->unknown, symbol);
    }
    for (size_t i = 0; i < symbol.size; i++) {
        TRY(sink_push(out, model->fallback_bytes[(uint8_t)symbol.data[i]], symbol));
    }
    return TL_OK;
}

static tl_status push_token(const bpe_model *model, tl_token token, fragment text,
                            token_sink *out) {
    if (text.size == 0 || !sink_forbids(out, token, text) ||
        (token == model->unknown &&
         vocabulary_find(out->vocabulary, text.data, text.size) != token)) {
        return sink_push(out, token, text);
    }
    for (size_t start = 0, end = 0; start < text.size; start = end) {
        end = start + symbol_size(out->vocabulary, text, start);
        TRY(push_symbol(model, fragment_part(text, start, end), out));
    }
    return TL_OK;
}

tl_status bpe_encode_parts(const bpe_model *model, bpe_scratch *scratch, token_list *merged,
                           fragment word, token_sink *out) {
    merged->count = 0;
    TRY(bpe_encode(model, out->vocabulary, scratch, word, merged, out->error));
    size_t start = 0;
    for (size_t i = 0; i < merged->count; i++) {
        if (model->unknown == NO_TOKEN &&
            !piece_is_at(out->vocabulary, merged->items[i], word, start)) {
            start = skip_unknown(model, out->vocabulary, word, start);
        }
        start = MIN(start, word.size - 1);
        const fragment rest = fragment_part(word, start, word.size);
        const size_t size = measure(model, out->vocabulary, merged->items[i], rest);
        TRY(push_token(model, merged->items[i], fragment_part(rest, 0, size), out));
        start += size;
    }
    return TL_OK;
}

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

static size_t unknown_size(const bpe_model *model, const vocabulary *tokens, fragment rest) {
    size_t end = symbol_size(tokens, rest, 0);
    while (model->fuse_unknown && end < rest.size) {
        const size_t size = symbol_size(tokens, rest, end);
        if (vocabulary_find(tokens, rest.data + end, size) != NO_TOKEN ||
            has_fallback(model, rest.data + end, size)) {
            break;
        }
        end += size;
    }
    return end;
}

// How much of `rest`, which is not empty, `token` stands for.
static size_t measure(const bpe_model *model, const vocabulary *tokens, tl_token token,
                      fragment rest) {
    size_t size = 0;
    const char *piece = vocabulary_piece(tokens, token, &size);
    if (size <= rest.size && memcmp(piece, rest.data, size) == 0) {
        return size;
    }
    if (token == model->fallback_bytes[(uint8_t)rest.data[0]]) {
        return 1;
    }
    return token == model->unknown ? unknown_size(model, tokens, rest) : MIN(size, rest.size);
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
        start = MIN(start, word.size - 1);
        const fragment rest = fragment_part(word, start, word.size);
        const size_t size = measure(model, out->vocabulary, merged->items[i], rest);
        TRY(push_token(model, merged->items[i], fragment_part(rest, 0, size), out));
        start += size;
    }
    return TL_OK;
}

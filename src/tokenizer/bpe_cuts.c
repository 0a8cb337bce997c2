// A bitmap of the neighbours that no piece holds. Characters beyond ASCII share 128 classes, which
// can only hide a cut.
#include "tokenizer/bpe_cuts.h"

#include "tokenizer/characters.h"

static bool continues_character(uint8_t byte) {
    return (byte & 0xC0) == 0x80;
}

static unsigned class_of(const uint8_t *character, size_t size) {
    if (character[0] < 0x80) {
        return character[0];
    }
    const unsigned second = size > 1 ? character[1] : 0;
    const unsigned third = size > 2 && character[0] >= 0xE0 ? character[2] : 0;
    return 0x80 | ((character[0] * 31U + second * 7 + third) & 0x7F);
}

static bool join_neighbours(cut_table *self, const char *piece, size_t size) {
    const uint8_t *bytes = (const uint8_t *)piece;
    for (size_t at = 1; at < size; at++) {
        if (!continues_character(bytes[at])) {
            const unsigned after = class_of(bytes + at, size - at);
            self->apart[bytes[at - 1]][after / 64] &= ~((uint64_t)1 << after % 64);
        }
    }
    return size < 2 || valid_prefix(piece, size) == size;
}

void cuts_find(cut_table *self, const vocabulary *tokens, const bool plain[256]) {
    cut_table found = {0};
    for (unsigned before = 0; before < 256; before++) {
        for (unsigned after = 0; after < 256; after++) {
            found.apart[before][after / 64] |= (uint64_t)(plain[before] && plain[after])
                                               << after % 64;
        }
    }
    for (tl_token token = 0; (size_t)token < tokens->size; token++) {
        size_t size = 0;
        const char *piece = vocabulary_piece(tokens, token, &size);
        if (tokens->entries[token].flags & TOKEN_INDEXED && !join_neighbours(&found, piece, size)) {
            return;
        }
    }
    *self = found;
}

size_t cuts_first(const cut_table *self, const char *word, size_t size) {
    const uint8_t *bytes = (const uint8_t *)word;
    for (size_t at = 1; at < size; at++) {
        if (continues_character(bytes[at])) {
            continue;
        }
        const unsigned after = class_of(bytes + at, size - at);
        if (self->apart[bytes[at - 1]][after / 64] >> after % 64 & 1) {
            return at;
        }
    }
    return size;
}

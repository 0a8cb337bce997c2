// Spells ranges of code points in UTF-8 and in JSON's escapes.
#include "guide/term/characters.h"

#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/term/nodes.h"

// Writes the escape that SPELLING_JSON has for `byte` and returns its size, or 0 if it has none.
static size_t json_escape(uint8_t byte, char escape[8]) {
    static const char MEANT[] = "\"\\\b\f\n\r\t";
    const char *found = memchr(MEANT, byte, sizeof MEANT - 1);
    if (found) {
        return (size_t)snprintf(escape, 8, "\\%c", "\"\\bfnrt"[found - MEANT]);
    }
    return byte < 0x20 ? (size_t)snprintf(escape, 8, "\\u%04x", byte) : 0;
}

bool append_json_spelling(buffer *out, const char *text, size_t size) {
    size_t done = 0;
    for (size_t i = 0; i < size; i++) {
        char escape[8];
        const size_t length = json_escape((uint8_t)text[i], escape);
        if (length > 0) {
            if (!buffer_append(out, text + done, i - done) || !buffer_append(out, escape, length)) {
                return false;
            }
            done = i + 1;
        }
    }
    return buffer_append(out, text + done, size - done);
}

// Pushes the sequences for `first` to `last`, which all have `size` bytes. The range is cut until
// each byte varies independently of the others.
static void push_sequences(terms *self, uint32_t first, uint32_t last, int size) {
    for (int tail = 1; tail < size && first <= last; tail++) {
        const uint32_t low = (1U << (6 * tail)) - 1;
        if ((first & ~low) != (last & ~low) && ((first & low) != 0 || (last & low) != low)) {
            const uint32_t cut = (first & low) != 0 ? (first | low) + 1 : last & ~low;
            push_sequences(self, first, cut - 1, size);
            push_sequences(self, cut, last, size);
            return;
        }
    }
    term sequence = first <= last ? TERM_EMPTY : TERM_NOTHING;
    for (int i = 0; i < size && sequence; i++, first >>= 6, last >>= 6) {
        const uint32_t mark = i + 1 < size ? 0x80 : 0xFF00U >> size;
        const term byte = term_byte_range(self, (uint8_t)(mark | (first & 0x3F)),
                                          (uint8_t)(mark | (last & 0x3F)));
        sequence = term_concat(self, byte, sequence);
    }
    terms_push(self, sequence);
}

term term_characters(terms *self, const code_range *ranges, size_t count, spelling how) {
    static const struct {
        code_range codes;
        int size;
    } FORMS[] = {
        {{0x80, 0x7FF}, 2}, {{0x800, 0xD7FF}, 3}, {{0xE000, 0xFFFF}, 3}, {{0x10000, 0x10FFFF}, 4}};
    const size_t start = self->stack_size;
    byte_bits ascii = {{0}};
    for (const code_range *range = ranges; range != END_OF(ranges, count); range++) {
        for (uint32_t code = range->first; code <= MIN(range->last, 0x7F); code++) {
            char escape[8];
            const size_t size = how == SPELLING_JSON ? json_escape((uint8_t)code, escape) : 0;
            if (size > 0) {
                terms_push(self, term_prefix(self, escape, size, TERM_EMPTY));
            } else {
                byte_bits_add(&ascii, (uint8_t)code);
            }
        }
        for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
            push_sequences(self, MAX(range->first, FORMS[i].codes.first),
                           MIN(range->last, FORMS[i].codes.last), FORMS[i].size);
        }
    }
    terms_push(self, term_bytes(self, &ascii));
    return union_of_stack(self, start);
}

term term_any_character(terms *self, spelling how) {
    if (!self->any_character[how]) {
        self->any_character[how] = term_characters(self, &(code_range){0, LAST_CODE_POINT}, 1, how);
    }
    return self->any_character[how];
}

// One byte from each of `count` sets, given as strings of their members.
static term sets_in_turn(terms *self, const char *const *sets, size_t count) {
    term result = TERM_EMPTY;
    while (count-- > 0) {
        byte_bits bits = {{0}};
        for (const char *member = sets[count]; *member; member++) {
            byte_bits_add(&bits, (uint8_t)*member);
        }
        result = term_concat(self, term_bytes(self, &bits), result);
    }
    return result;
}

term term_any_json_spelling(terms *self) {
#define HEX "0123456789abcdefABCDEF"
    static const char *const ESCAPES[][12] = {
        {"\\", "\"\\/bfnrt"},
        {"\\", "u", "0123456789abcefABCEF", HEX, HEX, HEX},
        {"\\", "u", "dD", "01234567", HEX, HEX},
        {"\\", "u", "dD", "89abAB", HEX, HEX, "\\", "u", "dD", "cdefCDEF", HEX, HEX},
    };
    static const size_t SIZES[] = {2, 6, 6, 12};
    static const code_range UNESCAPED[] = {{0x20, 0x21}, {0x23, 0x5B}, {0x5D, LAST_CODE_POINT}};
    if (!self->any_json_spelling) {
        term forms[COUNT_OF(ESCAPES) + 1];
        for (size_t i = 0; i < COUNT_OF(ESCAPES); i++) {
            forms[i] = sets_in_turn(self, ESCAPES[i], SIZES[i]);
        }
        forms[COUNT_OF(ESCAPES)] =
            term_characters(self, UNESCAPED, COUNT_OF(UNESCAPED), SPELLING_UTF8);
        self->any_json_spelling = term_union(self, forms, COUNT_OF(forms));
    }
    return self->any_json_spelling;
}

// Characters, through utf8proc, and GPT-2's alphabet for bytes.
#include "tokenizer/characters.h"

#include <string.h>
#include <utf8proc.h>

#include "base/sizes.h"

enum { LONGEST_CHARACTER = 4 };

size_t character_first(const char *text, size_t size, int32_t *code) {
    const utf8proc_ssize_t used = utf8proc_iterate(
        (const uint8_t *)text, (utf8proc_ssize_t)MIN(size, LONGEST_CHARACTER), code);
    if (used <= 0) {
        *code = BROKEN_CHARACTER;
        return 1;
    }
    return (size_t)used;
}

size_t character_last(const char *text, size_t size, int32_t *code) {
    for (size_t back = 1; back <= MIN(size, LONGEST_CHARACTER); back++) {
        if (character_first(text + size - back, back, code) == back && *code != BROKEN_CHARACTER) {
            return back;
        }
    }
    *code = BROKEN_CHARACTER;
    return 1;
}

bool character_within(int32_t code, const int32_t *bounds, size_t count) {
    if (code < bounds[0]) {
        return false;
    }
    size_t last = 0;  // of the bounds that are not above `code`
    for (; count > 1; count -= count / 2) {
        last += bounds[last + count / 2] <= code ? count / 2 : 0;
    }
    return last % 2 == 0;
}

static bool has_category(int32_t code, utf8proc_category_t first, utf8proc_category_t last) {
    const utf8proc_category_t category = utf8proc_category(code);
    return category >= first && category <= last;
}

bool character_is_space(int32_t code) {
    if (code < 0x80) {
        return code == ' ' || (code >= '\t' && code <= '\r');
    }
    return code == 0x85 || has_category(code, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

// Letters, marks, digits, connectors and the two joiners.
bool character_is_word(int32_t code) {
    return has_category(code, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
           utf8proc_category(code) == UTF8PROC_CATEGORY_PC || code == 0x200C || code == 0x200D;
}

size_t leading_spaces(const char *text, size_t size) {
    size_t at = 0;
    while (at < size) {
        int32_t code = 0;
        const size_t used = character_next(text + at, size - at, &code);
        if (!character_is_space(code)) {
            break;
        }
        at += used;
    }
    return at;
}

size_t size_without_end_spaces(const char *text, size_t size) {
    while (size > 0) {
        int32_t code = 0;
        const size_t used = character_last(text, size, &code);
        if (!character_is_space(code)) {
            break;
        }
        size -= used;
    }
    return size;
}

size_t valid_prefix(const char *text, size_t size) {
    size_t at = 0;
    while (at < size) {
        uint64_t eight = 0x80;
        if (size - at >= sizeof eight) {
            memcpy(&eight, text + at, sizeof eight);
        }
        if ((eight & 0x8080808080808080U) == 0) {
            at += sizeof eight;
            continue;
        }
        int32_t code = 0;
        const size_t used =
            (uint8_t)text[at] < 0x80 ? 1 : character_first(text + at, size - at, &code);
        if (code == BROKEN_CHARACTER) {
            break;
        }
        at += used;
    }
    return at;
}

// Printable Latin-1 stands for itself; the other 68 bytes follow U+0100 in order.
static int byte_of_letter(int code) {
    if (code < 0x100) {
        return (code > ' ' && code < 0x7F) || (code > 0xA0 && code != 0xAD) ? code : -1;
    }
    if (code <= 0x120) {
        return code - 0x100;
    }
    if (code <= 0x142) {
        return code - 0x121 + 0x7F;
    }
    return code == 0x143 ? 0xAD : -1;
}

bool bytes_from_spelling(char *bytes, size_t *count, const char *spelling, size_t size) {
    const uint8_t *letters = (const uint8_t *)spelling;
    size_t written = 0;
    for (size_t at = 0; at < size; at++) {
        int code = letters[at];
        if (code >= 0x80) {  // the whole alphabet fits in two bytes
            at++;
            if (code < 0xC2 || code > 0xC5 || at == size || (letters[at] & 0xC0) != 0x80) {
                return false;
            }
            code = (code & 0x1F) << 6 | (letters[at] & 0x3F);
        }
        const int byte = byte_of_letter(code);
        if (byte < 0) {
            return false;
        }
        bytes[written++] = (char)byte;
    }
    *count = written;
    return true;
}

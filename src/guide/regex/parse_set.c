// Reads the parts of a regular expression that stand for one character.
#include <string.h>
#include <utf8proc.h>

#include "base/sizes.h"
#include "guide/regex/syntax.h"

enum { MAX_COSTLY_SETS = 500, MAX_SET_BYTES = 16 << 20 };
enum { NO_CHARACTER = -1 };  // a failure, or a shorthand that has been added already

static bool is_among(char byte, const char *bytes) {
    return byte != '\0' && strchr(bytes, byte);
}

static int32_t fail(regex_syntax *self, tl_status status, const char *at, const char *cause) {
    regex_fail(self, status, at, cause);
    return NO_CHARACTER;
}

// Moves `scratch` into the shorthands.
static int32_t keep_scratch(regex_syntax *self, bool negated) {
    if (negated) {
        code_set_invert(&self->scratch);
    }
    code_set_add_ranges(&self->shorthands, self->scratch.ranges, self->scratch.count);
    self->scratch.count = 0;
    return NO_CHARACTER;
}

// Adds a POSIX class to `scratch`.
static bool add_named_class(regex_syntax *self, const char *name, size_t size) {
    static const struct {
        const char *name;
        char ends[10];  // pairs of first and last
    } CLASSES[] = {
        {"digit", "09"},     {"word", "09AZ__az"},
        {"space", "\t\r  "}, {"alpha", "AZaz"},
        {"alnum", "09AZaz"}, {"upper", "AZ"},
        {"lower", "az"},     {"xdigit", "09AFaf"},
        {"blank", "\t\t  "}, {"punct", "!/:@[`{~"},
        {"graph", "!~"},     {"print", " ~"},
        {"ascii", "\0\x7F"}, {"cntrl", "\0\x1F\x7F\x7F"},
    };
    for (size_t i = 0; i < COUNT_OF(CLASSES); i++) {
        if (strlen(CLASSES[i].name) == size && memcmp(CLASSES[i].name, name, size) == 0) {
            for (const char *ends = CLASSES[i].ends; ends[1]; ends += 2) {
                code_set_add(&self->scratch, (uint8_t)ends[0], (uint8_t)ends[1]);
            }
            return true;
        }
    }
    return false;
}

static int32_t add_shorthand(regex_syntax *self, char letter) {
    static const code_range WIDE_SPACES[] = {{0xA0, 0xA0},     {0x1680, 0x1680}, {0x2000, 0x200A},
                                             {0x2028, 0x2029}, {0x202F, 0x202F}, {0x205F, 0x205F},
                                             {0x3000, 0x3000}, {0xFEFF, 0xFEFF}};
    static const code_range LINE_ENDS[] = {{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}};
    const bool ecma = self->use == REGEX_SCHEMA;
    const char lower = (char)(letter | 0x20);
    if (letter == 'N') {
        code_set_add_ranges(&self->scratch, LINE_ENDS, ecma ? COUNT_OF(LINE_ENDS) : 1);
    } else if (letter != '*') {
        const char *name = lower == 'd' ? "digit" : lower == 'w' ? "word" : "space";
        add_named_class(self, name, strlen(name));
    }
    if (lower == 's' && ecma) {
        code_set_add_ranges(&self->scratch, WIDE_SPACES, COUNT_OF(WIDE_SPACES));
    }
    return keep_scratch(self, letter < 'a');
}

// After \p or \P.
static int32_t read_property(regex_syntax *self, const char *at, bool negated) {
    const bool braced = regex_take(self, "{");
    negated ^= braced && regex_take(self, "^");
    const char *name = self->at;
    const char *end = braced ? memchr(name, '}', (size_t)(self->end - name)) : name + 1;
    if (!end || name == self->end) {
        return fail(self, TL_ERR_FORMAT, at, "an unfinished \\p");
    }
    self->at = end + braced;
    if (++self->costly_sets > MAX_COSTLY_SETS) {
        return fail(self, TL_ERR_LIMIT, at, "more than 500 uses of \\p");
    }
    if (!code_set_add_property(&self->scratch, name, (size_t)(end - name))) {
        return fail(self, TL_ERR_UNSUPPORTED, at, "an unknown Unicode property");
    }
    return keep_scratch(self, negated);
}

// After \x, \u or \U.
static int32_t read_hexadecimal(regex_syntax *self, const char *at, size_t count) {
    const bool braced = regex_take(self, "{");
    if (braced) {
        const char *close = memchr(self->at, '}', (size_t)(self->end - self->at));
        count = close ? (size_t)(close - self->at) : 0;
    }
    const int64_t code = hexadecimal_value(self->at, self->end, count);
    if (code < 0 || code > LAST_CODE_POINT) {
        return fail(self, TL_ERR_FORMAT, at, "a malformed hexadecimal escape");
    }
    self->at += count + braced;
    const char *after = self->at;
    if (code >> 10 == 0xD800 >> 10 && regex_take(self, "\\u")) {
        const int64_t low = hexadecimal_value(self->at, self->end, 4);
        if (low >= 0xDC00 && low <= 0xDFFF) {
            self->at += 4;
            return (int32_t)(0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF));
        }
        self->at = after;
    }
    return (int32_t)code;
}

static int32_t read_literal(regex_syntax *self) {
    int32_t code = 0;
    const utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)self->at, self->end - self->at, &code);
    if (size <= 0) {
        return fail(self, TL_ERR_FORMAT, self->at, "invalid UTF-8");
    }
    self->at += size;
    return code;
}

static int32_t read_octal(regex_syntax *self) {
    int32_t code = 0;
    for (int i = 0; i < 2 && self->at < self->end && is_among(*self->at, "01234567"); i++) {
        code = code * 8 + *self->at++ - '0';
    }
    return code;
}

static bool is_letter(char byte) {
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static int32_t read_character(regex_syntax *self) {
    static const char CONTROLS[] = "tnvfrbae";
    const char *at = self->at;
    if (!regex_take(self, "\\")) {
        return read_literal(self);
    }
    if (self->at == self->end) {
        return fail(self, TL_ERR_FORMAT, at, "a backslash with nothing after it");
    }
    const char letter = *self->at;
    if (!is_letter(letter) && !is_among(letter, "0123456789")) {
        return read_literal(self);
    }
    self->at++;
    if (is_among(letter, CONTROLS)) {
        return "\t\n\v\f\r\b\a\x1B"[strchr(CONTROLS, letter) - CONTROLS];
    }
    if (is_among(letter, "dDwWsS")) {
        return add_shorthand(self, letter);
    }
    if (is_among(letter, "pP")) {
        return read_property(self, at, letter == 'P');
    }
    if (is_among(letter, "xuU")) {
        return read_hexadecimal(self, at, letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
    }
    if (letter == '0') {
        return read_octal(self);
    }
    if (letter == 'c' && self->at < self->end && is_letter(*self->at)) {
        return *self->at++ % 32;
    }
    if (is_among(letter, "123456789kg")) {
        return fail(self, TL_ERR_UNSUPPORTED, at, "a back-reference cannot be enforced");
    }
    char cause[] = "the escape \\? is not supported";
    *strchr(cause, '?') = letter;
    return fail(self, TL_ERR_UNSUPPORTED, at, cause);
}

// One character, shorthand or POSIX class between brackets.
static int32_t read_member(regex_syntax *self) {
    const char *at = self->at;
    if (regex_take(self, "[:")) {
        const bool negated = regex_take(self, "^");
        const char *name = self->at;
        while (self->at < self->end && is_letter(*self->at)) {
            self->at++;
        }
        const size_t size = (size_t)(self->at - name);
        if (size > 0 && regex_take(self, ":]")) {
            if (!add_named_class(self, name, size)) {
                return fail(self, TL_ERR_FORMAT, at, "an unknown POSIX class");
            }
            if (self->flags & FLAG_CASELESS) {
                code_set_add_cases(&self->scratch, &self->folds);
            }
            return keep_scratch(self, negated);
        }
        self->at = at;
    }
    return read_character(self);
}

static void add_member(regex_syntax *self, int32_t code) {
    if (code != NO_CHARACTER) {
        code_set_add(&self->members, (uint32_t)code, (uint32_t)code);
    }
}

// A first ] closes the class in ECMA-262, and is a member of it in Python and PCRE.
static void read_members(regex_syntax *self, const char *open) {
    const char *literal = self->use == REGEX_OUTPUT ? self->at : NULL;
    while (self->status == TL_OK && (self->at == literal || !regex_take(self, "]"))) {
        const char *at = self->at;
        if (at == self->end) {
            regex_fail(self, TL_ERR_FORMAT, open, "an unclosed [");
            return;
        }
        const int32_t first = read_member(self);
        if (self->end - self->at < 2 || self->at[1] == ']' || !regex_take(self, "-")) {
            add_member(self, first);
            continue;
        }
        const int32_t last = read_member(self);
        if (first == NO_CHARACTER || last == NO_CHARACTER) {
            add_member(self, first);
            add_member(self, '-');
            add_member(self, last);
        } else if (first > last) {
            regex_fail(self, TL_ERR_FORMAT, at, "a range that runs backwards");
        } else {
            code_set_add(&self->members, (uint32_t)first, (uint32_t)last);
        }
    }
}

static piece *finish_set(regex_syntax *self, const char *at, bool negated) {
    code_set *set = &self->members;
    if (self->flags & FLAG_CASELESS) {
        code_set_add_cases(set, &self->folds);
    }
    code_set_add_ranges(set, self->shorthands.ranges, self->shorthands.count);
    (negated ? code_set_invert : code_set_normalize)(set);
    const void *key = set->count > 0 ? (const void *)set->ranges : "";
    const uint32_t number = interner_add(&self->sets, key, set->count * sizeof *set->ranges);
    set->count = 0;
    self->shorthands.count = 0;
    if (number == MAP_NONE || set->failed || self->shorthands.failed || self->scratch.failed) {
        return regex_fail_memory(self);
    }
    if (interner_bytes(&self->sets) > MAX_SET_BYTES) {
        return regex_fail(self, TL_ERR_LIMIT, at, "more than 16 MiB of character classes");
    }
    return regex_piece(self, &(piece){PIECE_SET, .set = number, .at = at});
}

piece *regex_shorthand(regex_syntax *self, char letter) {
    add_shorthand(self, letter);
    return finish_set(self, self->at, false);
}

piece *regex_parse_set(regex_syntax *self) {
    const char *at = self->at;
    if (regex_take(self, ".")) {
        return regex_shorthand(self, self->flags & FLAG_DOT_ALL ? '*' : 'N');
    }
    if (regex_take(self, "[")) {
        const bool negated = regex_take(self, "^");
        read_members(self, at);
        return finish_set(self, at, negated);
    }
    add_member(self, read_character(self));
    return finish_set(self, at, false);
}

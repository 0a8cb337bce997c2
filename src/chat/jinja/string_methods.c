// Python's methods of strings.
#include <utf8proc.h>

#include "chat/jinja/builtins.h"

enum { FROM_END = 1, MUST_FIND = 2 };

static value recase(machine *m, const call *c) {
    return string_recase(m, c->self, c->variant);
}

static value has_case(machine *m, const call *c) {
    return python_boolean(string_has_case(m, c->self, c->variant));
}

static value strip(machine *m, const call *c) {
    return string_strip(m, c->self, c->at[0], c->variant);
}

static value replace(machine *m, const call *c) {
    return string_replace(m, c->self, expect_string(m, c->at[0]), expect_string(m, c->at[1]),
                          optional_integer(m, c->at[2], -1));
}

static value join(machine *m, const call *c) {
    return string_join(m, c->self, access_items(m, c->at[0]));
}

static value split_lines(machine *m, const call *c) {
    return string_lines(m, c->self, python_truth(c->at[0]));
}

static value format(machine *m, const call *c) {
    return python_format(m, c->self, c->rest.positional, c->rest.keywords);
}

static size_t search(machine *m, value text, value needle, bool from_end) {
    return from_end ? string_find_last(m, text, needle) : string_find(m, text, needle, 0);
}

// The first or last white space character of `text`; absent if it has none.
static value search_space(machine *m, value text, bool from_end) {
    for (size_t at = from_end ? text.size : 0; at != (from_end ? 0 : text.size);) {
        const size_t edge = at;
        machine_spend(m, 1);
        if (python_is_space(from_end ? string_previous(text, &at) : string_next(text, &at))) {
            return from_end ? string_part(text, at, edge) : string_part(text, edge, at);
        }
    }
    return (value){0};
}

static value search_separator(machine *m, value text, value separator, bool from_end) {
    if (expect_string(m, separator).size == 0) {
        RAISE(m, "a separator cannot be empty");
    }
    const size_t found = search(m, text, separator, from_end);
    return found == NOWHERE ? (value){0} : string_part(text, found, found + separator.size);
}

// What lies on either side of `gap`, which is a part of `text`.
static value beside(value text, value gap, bool after) {
    const size_t start = (size_t)(gap.bytes - text.bytes);
    return after ? string_part(text, start + gap.size, text.size) : string_part(text, 0, start);
}

static value split(machine *m, const call *c) {
    const bool from_end = c->variant;
    const bool spaces = !is_given(c->at[0]);
    const int64_t limit = optional_integer(m, c->at[1], -1);
    value parts = list_empty(IS_LIST);
    for (value rest = c->self;;) {
        if (spaces) {
            rest = string_strip(m, rest, python_none(), from_end ? SIDE_RIGHT : SIDE_LEFT);
        }
        const value gap = spaces ? search_space(m, rest, from_end)
                                 : search_separator(m, rest, c->at[0], from_end);
        if (gap.kind == IS_ABSENT || (int64_t)parts.size == limit) {
            if (!spaces || rest.size > 0) {
                list_push(m, &parts, rest);
            }
            return from_end ? list_reverse(m, parts) : parts;
        }
        list_push(m, &parts, beside(rest, gap, from_end));
        rest = beside(rest, gap, !from_end);
    }
}

static value partition(machine *m, const call *c) {
    value gap = search_separator(m, c->self, c->at[0], c->variant);
    if (gap.kind == IS_ABSENT) {
        const size_t edge = c->variant ? 0 : c->self.size;
        gap = string_part(c->self, edge, edge);
    }
    value parts = list_pair(m, beside(c->self, gap, false), gap);
    list_push(m, &parts, beside(c->self, gap, true));
    return parts;
}

// The part that the arguments `start` and `end` choose; absent if it would start after its end.
static value chosen_part(machine *m, const call *c) {
    const value none = python_none();
    const value part = access_slice(m, c->self, c->at[1], c->at[2], none);
    const value head = access_slice(m, c->self, none, c->at[2], none);
    const int64_t start = optional_integer(m, c->at[1], 0);
    const bool beyond = start > 0 && string_offset(m, c->self, start) == NOWHERE;
    return beyond || part.bytes > head.bytes + head.size ? (value){0} : part;
}

static value find(machine *m, const call *c) {
    const value needle = expect_string(m, c->at[0]);
    const value part = chosen_part(m, c);
    const size_t found =
        part.kind == IS_ABSENT ? NOWHERE : search(m, part, needle, c->variant & FROM_END);
    if (found != NOWHERE) {
        const value before = beside(c->self, string_part(part, found, found), false);
        return python_integer((int64_t)string_length(m, before));
    }
    if (c->variant & MUST_FIND) {
        RAISE(m, "'index' did not find '%.*s'", SHOWN(needle));
    }
    return python_integer(-1);
}

static value count_matches(machine *m, const call *c) {
    const value needle = expect_string(m, c->at[0]);
    const value part = chosen_part(m, c);
    if (part.kind == IS_ABSENT || needle.size == 0) {
        return python_integer(part.kind == IS_ABSENT ? 0 : (int64_t)string_length(m, part) + 1);
    }
    int64_t count = 0;
    for (size_t at = 0; (at = string_find(m, part, needle, at)) != NOWHERE; at += needle.size) {
        count++;
    }
    return python_integer(count);
}

static bool has_affix(machine *m, value text, value affix, bool at_end) {
    if (expect_string(m, affix).size > text.size || text.kind == IS_ABSENT) {
        return false;
    }
    machine_spend(m, 1 + affix.size / BYTES_PER_STEP);
    return memcmp(text.bytes + (at_end ? text.size - affix.size : 0), affix.bytes, affix.size) == 0;
}

static value has_any_affix(machine *m, const call *c) {
    const value affixes = c->at[0].kind == IS_TUPLE ? c->at[0] : list_over(IS_TUPLE, c->at, 1);
    const value part = chosen_part(m, c);
    bool found = false;
    for (size_t i = 0; i < affixes.size && !found; i++) {
        found = has_affix(m, part, list_at(affixes, i), c->variant);
    }
    return python_boolean(found);
}

static value remove_affix(machine *m, const call *c) {
    const size_t size = has_affix(m, c->self, c->at[0], c->variant) ? c->at[0].size : 0;
    return c->variant ? string_part(c->self, 0, c->self.size - size)
                      : string_part(c->self, size, c->self.size);
}

static value justify(machine *m, const call *c) {
    const int64_t width = expect_integer(m, c->at[0]);
    const value fill = c->at[1].kind == IS_ABSENT ? string_of(" ") : expect_string(m, c->at[1]);
    const int64_t length = (int64_t)string_length(m, c->self);
    value text = c->self;
    if (string_length(m, fill) != 1) {
        RAISE(m, "the fill must be one character");
    }
    if (c->variant == SIDE_BOTH && width > length && width % 2 == 1 && length % 2 == 0) {
        text = string_pad(m, text, length + 1, fill, SIDE_LEFT);  // where Python puts the odd one
    }
    return string_pad(m, text, width, fill, c->variant);
}

static value zero_fill(machine *m, const call *c) {
    const value self = c->self;
    const int64_t width = expect_integer(m, c->at[0]);
    const bool sign = width > 0 && self.size > 0 && (self.bytes[0] == '-' || self.bytes[0] == '+');
    value result = string_part(self, 0, sign);
    const value digits = string_part(self, sign, self.size);
    string_append(m, &result, string_pad(m, digits, width - sign, string_of("0"), SIDE_LEFT));
    return result;
}

enum { LETTERS = 1, DECIMALS = 2, DIGITS = 4, NUMERALS = 8, SPACES = 16, ASCII = 32, VISIBLE = 64 };

static int classes_of(int32_t code) {
    const char *category = utf8proc_category_string(code);
    const bool decimal = strcmp(category, "Nd") == 0;
    const bool raised_or_lowered = code == 0xB2 || code == 0xB3 || code == 0xB9 ||
                                   (category[0] == 'N' && code >= 0x2070 && code <= 0x2089);
    return (category[0] == 'L' ? LETTERS : 0) | (category[0] == 'N' ? NUMERALS : 0) |
           (decimal ? DECIMALS : 0) | (decimal || raised_or_lowered ? DIGITS : 0) |
           (python_is_space(code) ? SPACES : 0) | (code < 0x80 ? ASCII : 0) |
           (python_is_printable(code) ? VISIBLE : 0);
}

static value consists_of(machine *m, const call *c) {
    for (size_t at = 0; at < c->self.size;) {
        machine_spend(m, 2);
        if (!(classes_of(string_next(c->self, &at)) & c->variant)) {
            return python_boolean(false);
        }
    }
    return python_boolean(c->self.size > 0 || (c->variant & (ASCII | VISIBLE)));
}

const builtin JINJA_STRING_METHODS[] = {
    {"split", "sep? maxsplit?", split, 0},
    {"rsplit", "sep? maxsplit?", split, FROM_END},
    {"splitlines", "keepends?", split_lines, 0},
    {"partition", "sep", partition, 0},
    {"rpartition", "sep", partition, FROM_END},
    {"strip", "chars?", strip, SIDE_BOTH},
    {"lstrip", "chars?", strip, SIDE_LEFT},
    {"rstrip", "chars?", strip, SIDE_RIGHT},
    {"startswith", "prefix start? end?", has_any_affix, 0},
    {"endswith", "suffix start? end?", has_any_affix, FROM_END},
    {"removeprefix", "prefix", remove_affix, 0},
    {"removesuffix", "suffix", remove_affix, FROM_END},
    {"find", "sub start? end?", find, 0},
    {"rfind", "sub start? end?", find, FROM_END},
    {"index", "sub start? end?", find, MUST_FIND},
    {"rindex", "sub start? end?", find, MUST_FIND | FROM_END},
    {"count", "sub start? end?", count_matches, 0},
    {"replace", "old new count?", replace, 0},
    {"join", "iterable", join, 0},
    {"format", "**", format, 0},
    {"lower", "", recase, CASE_LOWER},
    {"upper", "", recase, CASE_UPPER},
    {"casefold", "", recase, CASE_FOLDED},
    {"swapcase", "", recase, CASE_SWAPPED},
    {"capitalize", "", recase, CASE_CAPITALIZED},
    {"title", "", recase, CASE_TITLE},
    {"center", "width fillchar?", justify, SIDE_BOTH},
    {"ljust", "width fillchar?", justify, SIDE_RIGHT},
    {"rjust", "width fillchar?", justify, SIDE_LEFT},
    {"zfill", "width", zero_fill, 0},
    {"islower", "", has_case, CASE_LOWER},
    {"isupper", "", has_case, CASE_UPPER},
    {"istitle", "", has_case, CASE_TITLE},
    {"isalpha", "", consists_of, LETTERS},
    {"isalnum", "", consists_of, LETTERS | NUMERALS},
    {"isdecimal", "", consists_of, DECIMALS},
    {"isdigit", "", consists_of, DIGITS},
    {"isnumeric", "", consists_of, NUMERALS},
    {"isspace", "", consists_of, SPACES},
    {"isascii", "", consists_of, ASCII},
    {"isprintable", "", consists_of, VISIBLE},
    {0},
};

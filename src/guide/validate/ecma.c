// Reads the structure of an ECMA-262 pattern, and spells it for PCRE2. It follows the Unicode
// mode, but as browsers do without that mode, takes a stray brace, bracket or hyphen as itself.
#include "guide/validate/ecma.h"

#include <stdlib.h>
#include <string.h>

#include "guide/validate/ecma_escapes.h"

#define DIGITS "0123456789"

enum { MOST_NESTING = 200, MOST_COPIES = 8 };

typedef struct pattern_reader {
    ecma_reader text;
    size_t groups;
    size_t highest_backreference;
} pattern_reader;

typedef struct quantifier {
    size_t size;  // 0 if there is none
    size_t least;
    size_t most;  // SIZE_MAX for no bound
} quantifier;

static void read_alternatives(pattern_reader *self, int depth);

static quantifier peek_quantifier(const char *at) {
    if (*at == '*' || *at == '+' || *at == '?') {
        return (quantifier){1, *at == '+', *at == '?' ? 1 : SIZE_MAX};
    }
    if (*at != '{' || strspn(at + 1, DIGITS) == 0) {
        return (quantifier){0};
    }
    char *end = NULL;
    const size_t least = strtoull(at + 1, &end, 10);
    size_t most = least;
    if (*end == ',') {
        end++;
        most = strspn(end, DIGITS) > 0 ? strtoull(end, &end, 10) : SIZE_MAX;
    }
    return *end == '}' ? (quantifier){(size_t)(end + 1 - at), least, most} : (quantifier){0};
}

static bool starts_set(const char *at) {
    return at[0] == '\\' && at[1] && strchr("dDwWsSpP", at[1]);
}

static void read_class(ecma_reader *text) {
    ecma_write_text(text, ecma_take(text, "^") ? "[^" : "[");
    while (text->at < text->end && *text->at != ']') {
        const int32_t first = ecma_character(text);
        if (text->end - text->at < 2 || *text->at != '-' || text->at[1] == ']') {
            continue;
        }
        text->at++;
        const bool is_range = first != ECMA_SET && !starts_set(text->at);
        ecma_write_text(text, is_range ? "-" : "\\-");
        if (ecma_character(text) < first && is_range) {
            ecma_fail(text, "a range is out of order");
        }
    }
    if (!ecma_take(text, "]")) {
        ecma_fail(text, "a [ is not closed");
    }
    ecma_write_text(text, "]");
}

// After the '<'.
static void read_group_name(ecma_reader *text) {
    const char *name = text->at;
    while ((unsigned char)*text->at >= 0x80 || *text->at == '_' || *text->at == '$' ||
           ((*text->at | 0x20) >= 'a' && (*text->at | 0x20) <= 'z') ||
           (text->at > name && *text->at >= '0' && *text->at <= '9')) {
        text->at++;
    }
    if (text->at == name || !ecma_take(text, ">")) {
        ecma_fail(text, "a group's name is malformed");
    }
    ecma_write(text, name, (size_t)(text->at - name));
}

// After the '('. Gives whether a quantifier may follow.
static bool read_group(pattern_reader *self, int depth) {
    ecma_reader *text = &self->text;
    const char *start = text->at - 1;
    const bool behind = ecma_take(text, "?<=") || ecma_take(text, "?<!");
    const bool captures =
        !behind && !ecma_take(text, "?:") && !ecma_take(text, "?=") && !ecma_take(text, "?!");
    const bool named = captures && ecma_take(text, "?<");
    ecma_write(text, start, (size_t)(text->at - start));
    self->groups += captures;
    if (named) {
        read_group_name(text);
    } else if (captures && *text->at == '?') {
        ecma_fail(text, "it has a kind of group that ECMA-262 does not define");
    }
    if (depth >= MOST_NESTING) {
        ecma_fail(text, "its groups nest more than 200 deep");
    }
    read_alternatives(self, depth + 1);
    if (!ecma_take(text, ")")) {
        ecma_fail(text, "a ( is not closed");
    }
    ecma_write_text(text, ")");
    return !behind;
}

static bool read_backreference(pattern_reader *self) {
    ecma_reader *text = &self->text;
    size_t number = 1;
    if (ecma_take(text, "\\k<")) {
        ecma_write_text(text, "\\k<");
        read_group_name(text);
    } else if (text->at[0] == '\\' && text->at[1] >= '1' && text->at[1] <= '9') {
        char *end = NULL;
        number = strtoull(text->at + 1, &end, 10);
        text->at = end;
        text->out_of_memory |= !buffer_printf(text->out, "\\g{%zu}", number);
    } else {
        return false;
    }
    if (number > self->highest_backreference) {
        self->highest_backreference = number;
    }
    return true;
}

// When PCRE2 follows all paths at once, it counts the repeats of a lone x+, so that paths never
// merge and time grows with the cube of the length. It does not count those of (?:x)+.
static void read_single(ecma_reader *text) {
    const size_t start = text->out->size;
    ecma_write_text(text, "(?:");
    if (ecma_take(text, ".")) {
        ecma_write_text(text, "[^\\n\\r\\x{2028}\\x{2029}]");
    } else if (ecma_take(text, "[")) {
        read_class(text);
    } else {
        ecma_write_text(text, "[");
        ecma_character(text);
        ecma_write_text(text, "]");
    }
    const quantifier next = peek_quantifier(text->at);
    if (next.most == SIZE_MAX && next.least > 0 && next.least <= MOST_COPIES) {
        ecma_write_text(text, ")");
    } else if (!text->out_of_memory) {
        const size_t size = text->out->size - start - 3;
        memmove(text->out->data + start, text->out->data + start + 3, size);
        buffer_truncate(text->out, start + size);
    }
}

static void read_term(pattern_reader *self, int depth) {
    ecma_reader *text = &self->text;
    const char *start = text->at;
    bool repeatable = false;
    if (ecma_take(text, "^") || ecma_take(text, "\\b") || ecma_take(text, "\\B")) {
        ecma_write(text, start, (size_t)(text->at - start));
    } else if (ecma_take(text, "$")) {
        ecma_write_text(text, "\\z");
    } else if (ecma_take(text, "(")) {
        repeatable = read_group(self, depth);
    } else if (peek_quantifier(start).size == 0) {
        repeatable = true;
        if (!read_backreference(self)) {
            read_single(text);
        }
    }
    const quantifier next = peek_quantifier(text->at);
    if (next.size > 0 && !repeatable) {
        ecma_fail(text, "a quantifier has nothing to repeat");
    } else if (next.least > next.most) {
        ecma_fail(text, "a quantifier's numbers are out of order");
    } else if (next.size > 0) {
        const size_t size = next.size + (text->at[next.size] == '?');
        ecma_write(text, text->at, size);
        text->at += size;
    }
}

static void read_alternatives(pattern_reader *self, int depth) {
    ecma_reader *text = &self->text;
    while (text->at < text->end && *text->at != ')') {
        if (ecma_take(text, "|")) {
            ecma_write_text(text, "|");
        } else {
            read_term(self, depth);
        }
    }
}

tl_status ecma_translate(buffer *out, const char *text, size_t size, tl_error *error) {
    pattern_reader self = {.text = {.at = text, .end = text + size, .out = out}};
    // With the search in the pattern, one limit holds for all starting points together.
    ecma_write_text(&self.text, *text == '^' && !memchr(text, '|', size) ? "(?:" : "(?s:.*?)(?:");
    read_alternatives(&self, 0);
    ecma_write_text(&self.text, ")");
    if (self.text.at < self.text.end) {
        ecma_fail(&self.text, "a ) closes nothing");
    }
    if (self.highest_backreference > self.groups) {
        ecma_fail(&self.text, "a backreference names no group");
    }
    if (self.text.out_of_memory) {
        return FAIL_MEMORY(error);
    }
    return self.text.fault ? FAIL(error, TL_ERR_FORMAT, "%s", self.text.fault) : TL_OK;
}

// Reads the text of a GBNF grammar.
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/map.h"
#include "base/sizes.h"
#include "guide/grammar/parts.h"
#include "guide/regex/code_set.h"
#include "tokenizer/characters.h"

enum { MAX_NESTING = 256, MAX_COUNT = 1000000000, MAX_QUOTED_NAME = 80 };

typedef struct parser {
    grammar *out;
    uint32_t at;
    uint32_t size;
    int depth;  // of parentheses
    interner names;
    number_list rules;    // by the number of their name
    number_list pending;  // the children of the parts being read
    code_set members;
} parser;

// 0 at the end, and after a failure.
static char peek(const parser *self) {
    return self->at < self->size && self->out->status == TL_OK ? self->out->source[self->at] : '\0';
}

static bool next_is(const parser *self, const char *bytes) {
    return peek(self) != '\0' && strchr(bytes, peek(self));
}

static bool take(parser *self, const char *text) {
    const size_t size = strlen(text);
    const bool found = peek(self) == text[0] && size <= self->size - self->at &&
                       memcmp(self->out->source + self->at, text, size) == 0;
    self->at += found ? size : 0;
    return found;
}

static bool fail(parser *self, uint32_t at, const char *cause) {
    return grammar_fail(self->out, TL_ERR_FORMAT, at, "%s", cause);
}

static void skip_space(parser *self, bool across_lines) {
    for (bool comment = false; peek(self) != '\0'; self->at++) {
        const bool line_end = next_is(self, "\r\n");
        comment = !line_end && (comment || peek(self) == '#');
        if (line_end ? !across_lines : !comment && !next_is(self, " \t")) {
            return;
        }
    }
}

static void skip_between_items(parser *self) {
    skip_space(self, self->depth > 0);
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_in_name(char byte) {
    const int lower = byte | 0x20;
    return (lower >= 'a' && lower <= 'z') || is_digit(byte) || byte == '-' || byte == '_';
}

static uint32_t read_rule_name(parser *self) {
    const uint32_t at = self->at;
    while (is_in_name(peek(self))) {
        self->at++;
    }
    const uint32_t number = interner_add(&self->names, self->out->source + at, self->at - at);
    if (number == self->rules.count) {
        grammar_push(self->out, &self->rules,
                     grammar_add(self->out, &(part){PART_RULE, .at = at}, NULL));
    }
    return number < self->rules.count ? self->rules.items[number] : grammar_fail_memory(self->out);
}

// After a backslash.
static uint32_t read_escape(parser *self) {
    static const char LETTERS[] = "tnr\\\"[]-";
    const uint32_t at = self->at - 1;
    const char letter = peek(self);
    if (next_is(self, LETTERS)) {
        self->at++;
        return (uint8_t) "\t\n\r\\\"[]-"[strchr(LETTERS, letter) - LETTERS];
    }
    if (!next_is(self, "xuU")) {
        return fail(
            self, at,
            "an unknown escape; there are \\t \\n \\r \\\\ \\\" \\[ \\] \\- \\x \\u and \\U");
    }
    const size_t digits = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    const char *source = self->out->source;
    const int64_t code = hexadecimal_value(source + self->at + 1, source + self->size, digits);
    if (code < 0) {
        return grammar_fail(self->out, TL_ERR_FORMAT, at, "\\%c needs %zu hexadecimal digits",
                            letter, digits);
    }
    self->at += 1 + digits;
    return (uint32_t)code;
}

static uint32_t read_character(parser *self) {
    if (take(self, "\\")) {
        return read_escape(self);
    }
    if (take(self, "\r\n")) {
        return '\n';
    }
    int32_t code = 0;
    const uint32_t at = self->at;
    self->at += character_next(self->out->source + at, self->size - at, &code);
    return code == BROKEN_CHARACTER ? fail(self, at, "invalid UTF-8") : (uint32_t)code;
}

// After the quote at `open`.
static uint32_t read_text(parser *self, uint32_t open) {
    buffer *texts = &self->out->texts;
    const uint32_t start = (uint32_t)texts->size;
    while (!take(self, "\"")) {
        if (peek(self) == '\0') {
            return fail(self, open, "an unclosed \"");
        }
        const uint32_t at = self->at;
        const uint32_t code = read_character(self);
        if (code > LAST_CODE_POINT || !utf8proc_codepoint_valid((int32_t)code)) {
            return fail(self, at, "a surrogate or a code above 10FFFF is no character");
        }
        uint8_t bytes[4];
        if (!buffer_append(texts, bytes, (size_t)utf8proc_encode_char((int32_t)code, bytes))) {
            return grammar_fail_memory(self->out);
        }
    }
    const part made = {PART_TEXT, open, .text = start, .text_size = (uint32_t)texts->size - start};
    return grammar_add(self->out, &made, NULL);
}

static uint32_t add_class(parser *self, uint32_t at, term characters) {
    return grammar_add(self->out, &(part){PART_CLASS, at, .known = characters + 1}, NULL);
}

// After the bracket at `open`.
static uint32_t read_class(parser *self, uint32_t open) {
    code_set *set = &self->members;
    const bool negated = take(self, "^");
    if (peek(self) == ']') {
        return fail(self, open,
                    "an empty class; write \\] for the bracket, or . for any character");
    }
    set->count = 0;
    while (!take(self, "]")) {
        if (peek(self) == '\0') {
            return fail(self, open, "an unclosed [");
        }
        const uint32_t at = self->at;
        const uint32_t first = read_character(self);
        const bool range =
            self->at + 1 < self->size && self->out->source[self->at + 1] != ']' && take(self, "-");
        const uint32_t last = range ? read_character(self) : first;
        if (first > last) {
            return fail(self, at, "a range that runs backwards");
        }
        if (first <= LAST_CODE_POINT) {
            code_set_add(set, first, MIN(last, LAST_CODE_POINT));
        }
    }
    (negated ? code_set_invert : code_set_normalize)(set);
    if (set->failed) {
        return grammar_fail_memory(self->out);
    }
    return add_class(self, open,
                     term_characters(self->out->pool, set->ranges, set->count, SPELLING_UTF8));
}

static uint32_t read_count(parser *self) {
    const uint32_t at = self->at;
    uint64_t count = 0;
    for (; is_digit(peek(self)); self->at++) {
        count = count * 10 + (uint64_t)(peek(self) - '0');
        if (count > MAX_COUNT) {
            return grammar_fail(self->out, TL_ERR_LIMIT, at, "a count above 1,000,000,000");
        }
    }
    skip_between_items(self);
    return (uint32_t)count;
}

static part read_quantifier(parser *self) {
    const char sign = peek(self);
    part repeat = {PART_REPEAT, self->at++, .count = 1, .least = sign == '+',
                   .most = sign == '?' ? 1 : TERM_UNBOUNDED};
    if (sign != '{') {
        return repeat;
    }
    skip_between_items(self);
    const bool has_least = is_digit(peek(self));
    repeat.least = read_count(self);
    if (take(self, ",")) {
        skip_between_items(self);
        repeat.most = is_digit(peek(self)) ? read_count(self) : TERM_UNBOUNDED;
    } else {
        repeat.most = repeat.least;
    }
    if (!has_least || !take(self, "}")) {
        fail(self, repeat.at, "a count must be {m}, {m,} or {m,n}");
    } else if (repeat.least > repeat.most) {
        fail(self, repeat.at, "a count that runs backwards");
    }
    return repeat;
}

// What stands here cannot go on the rule.
static bool fail_unexpected(parser *self) {
    const uint32_t at = self->at;
    if (take(self, "::=")) {
        return fail(self, at, "::= within a rule; is a ( open, or does a line end in | or ::=?");
    }
    if (next_is(self, "<!")) {
        return grammar_fail(self->out, TL_ERR_UNSUPPORTED, at,
                            "a token reference such as <think>, <[7]> or !<[7]> cannot be "
                            "enforced; write the text in quotes");
    }
    if (next_is(self, "*+?{")) {
        return fail(self, at, "a quantifier with nothing to repeat");
    }
    int32_t code = 0;
    const char *here = self->out->source + at;
    const int size = (int)character_next(here, self->size - at, &code);
    return code == BROKEN_CHARACTER ? fail(self, at, "invalid UTF-8")
                                    : grammar_fail(self->out, TL_ERR_FORMAT, at,
                                                   "an unexpected %.*s (U+%04X)", size, here, code);
}

static bool fail_nesting(parser *self, uint32_t at) {
    return grammar_fail(self->out, TL_ERR_LIMIT, at,
                        "parentheses or quantifiers nested more than 256 deep");
}

static uint32_t read_choice(parser *self, int *stacked);

// After the parenthesis at `open`.
static uint32_t read_group(parser *self, uint32_t open, int *stacked) {
    if (++self->depth > MAX_NESTING) {
        return fail_nesting(self, open);
    }
    const uint32_t group = read_choice(self, stacked);
    self->depth--;
    if (self->at == self->size) {
        return fail(self, open, "an unclosed (");
    }
    return take(self, ")") ? group : fail_unexpected(self);
}

// Raises `stacked` to the most quantifiers that apply to anything within the item.
static uint32_t read_item(parser *self, int *stacked) {
    const uint32_t at = self->at;
    int quantifiers = 0;
    uint32_t item = 0;
    if (take(self, "\"")) {
        item = read_text(self, at);
    } else if (take(self, "[")) {
        item = read_class(self, at);
    } else if (take(self, ".")) {
        item = add_class(self, at, term_any_character(self->out->pool, SPELLING_UTF8));
    } else if (take(self, "(")) {
        item = read_group(self, at, &quantifiers);
    } else {
        item = read_rule_name(self);
    }
    for (skip_between_items(self); next_is(self, "*+?{"); skip_between_items(self)) {
        const part repeat = read_quantifier(self);
        item = ++quantifiers > MAX_NESTING ? fail_nesting(self, repeat.at)
                                           : grammar_add(self->out, &repeat, &item);
    }
    *stacked = MAX(*stacked, quantifiers);
    return item;
}

// Makes one part of the pending ones from `start`.
static uint32_t join(parser *self, part_kind kind, uint32_t at, size_t start) {
    const uint32_t count = (uint32_t)(self->pending.count - start);
    const uint32_t *children = count > 0 ? self->pending.items + start : NULL;
    self->pending.count = start;
    return count == 1 ? *children
                      : grammar_add(self->out, &(part){kind, at, .count = count}, children);
}

// A bar may also start the next line.
static bool take_bar(parser *self) {
    const uint32_t at = self->at;
    skip_space(self, true);
    const bool found = take(self, "|");
    self->at = found ? self->at : at;
    return found;
}

static uint32_t read_choice(parser *self, int *stacked) {
    const uint32_t choice_at = self->at;
    const size_t alternatives = self->pending.count;
    do {
        skip_space(self, true);
        const uint32_t at = self->at;
        const size_t items = self->pending.count;
        while (next_is(self, "\"[.(") || is_in_name(peek(self))) {
            grammar_push(self->out, &self->pending, read_item(self, stacked));
        }
        grammar_push(self->out, &self->pending, join(self, PART_SEQUENCE, at, items));
    } while (take_bar(self));
    return join(self, PART_CHOICE, choice_at, alternatives);
}

static bool read_rule(parser *self) {
    grammar *out = self->out;
    const uint32_t at = self->at;
    const uint32_t rule = read_rule_name(self);
    const int name_size = (int)MIN(self->at - at, MAX_QUOTED_NAME);
    skip_space(self, false);
    if (name_size == 0 || !take(self, "::=")) {
        return fail(self, at, "expected a rule, NAME ::= ...; to go on in a new line, use ( )");
    }
    if (out->parts[rule].count > 0) {
        return grammar_fail(out, TL_ERR_FORMAT, at, "the rule %.*s is already defined, in line %zu",
                            name_size, out->source + at, grammar_line(out, out->parts[rule].at));
    }
    const uint32_t body = read_choice(self, &(int){0});
    if (self->at < self->size && !next_is(self, "\r\n")) {
        return fail_unexpected(self);
    }
    out->parts[rule] = (part){PART_RULE, at, (uint32_t)out->links.count, .count = 1};
    return grammar_push(out, &out->links, body) && out->status == TL_OK;
}

static bool read_rules(parser *self) {
    grammar *out = self->out;
    for (skip_space(self, true); self->at < self->size; skip_space(self, true)) {
        if (!read_rule(self)) {
            return false;
        }
    }
    for (uint32_t number = 0; number < self->rules.count; number++) {
        const part *rule = &out->parts[self->rules.items[number]];
        if (rule->count == 0) {
            size_t size = 0;
            const char *name = interner_key(&self->names, number, &size);
            return grammar_fail(out, TL_ERR_FORMAT, rule->at, "the rule %.*s is not defined",
                                (int)MIN(size, MAX_QUOTED_NAME), name);
        }
    }
    const uint32_t root = interner_find(&self->names, "root", strlen("root"));
    if (root >= self->rules.count) {
        return fail(self, 0, "there is no rule named root, where a grammar starts");
    }
    out->root = self->rules.items[root];
    return true;
}

bool grammar_parse(grammar *self, size_t size) {
    const char *zero = memchr(self->source, '\0', size);
    if (zero) {
        return grammar_fail(self, TL_ERR_FORMAT, (size_t)(zero - self->source),
                            "a NUL byte; a grammar is UTF-8, and writes that character as \\x00");
    }
    parser reader = {self, .size = (uint32_t)size};
    const bool read = read_rules(&reader);
    interner_free(&reader.names);
    free(reader.rules.items);
    free(reader.pending.items);
    code_set_free(&reader.members);
    return read;
}

// Splits a template into tokens, with Jinja's trim_blocks and lstrip_blocks on.
#include "chat/jinja/lexer.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "base/bom.h"
#include "chat/jinja/strings.h"
#include "tokenizer/characters.h"

typedef struct lexer {
    machine *m;
    value source;  // ends with a NUL, so looking ahead needs no bound
    size_t at;
    size_t counted;  // m->line is the line of this offset
    lexeme **tail;
} lexer;

static void count_lines(lexer *self) {
    for (; self->counted < self->at; self->counted++) {
        self->m->line += self->source.bytes[self->counted] == '\n';
    }
}

static lexeme *emit(lexer *self, lexeme_kind kind, value content) {
    lexeme *added = NEW(self->m, lexeme);
    *added = (lexeme){.kind = kind, .line = self->m->line, .content = content};
    *self->tail = added;
    self->tail = &added->next;
    count_lines(self);
    return added;
}

static bool skip(lexer *self, const char *text) {
    const bool found = strncmp(self->source.bytes + self->at, text, strlen(text)) == 0;
    self->at += found ? strlen(text) : 0;
    return found;
}

static void skip_while(lexer *self, bool (*fits)(int32_t code)) {
    for (size_t at = self->at; at < self->source.size && fits(string_next(self->source, &at));) {
        self->at = at;
    }
}

// Skips "%}", "#}" or "}}" with its sign, and the white space that it swallows.
static bool skip_closer(lexer *self, const char *closer) {
    const size_t start = self->at;
    const bool block = closer[0] != '}';
    const bool strips = skip(self, "-");
    const bool keeps = !strips && block && skip(self, "+");
    if (!skip(self, closer)) {
        self->at = start;
        return false;
    }
    if (strips) {
        skip_while(self, python_is_space);
    } else if (block && !keeps) {
        skip(self, "\n");
    }
    return true;
}

// Emits the text from `start` up to the tag at `tag`, less the white space that the tag swallows.
static void emit_text(lexer *self, size_t start, size_t tag) {
    const char *bytes = self->source.bytes;
    value text = string_part(self->source, start, tag);
    if (tag < self->source.size && bytes[tag + 2] != '+') {
        const value stripped = string_strip(self->m, text, python_none(), SIDE_RIGHT);
        const char *newline = memrchr(text.bytes, '\n', text.size);
        const size_t line = newline ? (size_t)(newline - text.bytes) + 1 : 0;
        const bool starts_line = newline || start == 0 || bytes[start - 1] == '\n';
        if (bytes[tag + 2] == '-') {
            text = stripped;
        } else if (bytes[tag + 1] != '{' && starts_line && stripped.size <= line) {
            text.size = line;
        }
    }
    if (text.size > 0) {
        emit(self, LEXEME_TEXT, string_over(text.bytes, text.size));
    }
    count_lines(self);
}

static int32_t read_digits(lexer *self, int base, int least, int most) {
    char digits[9] = {0};
    for (int i = 0; i < most; i++) {
        const int next = (uint8_t)self->source.bytes[self->at];
        if (base == 16 ? isxdigit(next) : next >= '0' && next <= '7') {
            digits[i] = self->source.bytes[self->at++];
        } else if (i < least) {
            BAD_SYNTAX(self->m, "an escape in a string needs %d hexadecimal digits", least);
        }
    }
    return (int32_t)strtoul(digits, NULL, base);
}

// After the backslash.
static void read_escape(lexer *self, value *out) {
    static const char LETTERS[] = "\\'\"abfnrtv";
    static const char MEANINGS[] = "\\'\"\a\b\f\n\r\t\v";
    const char letter = self->source.bytes[self->at];
    const char *simple = memchr(LETTERS, letter, sizeof LETTERS - 1);
    const int width = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (simple || width > 0) {
        self->at++;
        const int32_t code =
            simple ? MEANINGS[simple - LETTERS] : read_digits(self, 16, width, width);
        string_append_code(self->m, out, code, false);
    } else if (letter >= '0' && letter <= '7') {
        string_append_code(self->m, out, read_digits(self, 8, 1, 3), false);
    } else if (letter == 'N') {
        REFUSE(self->m, "the escape \\N is not supported");
    } else if (!skip(self, "\n")) {
        string_append_text(self->m, out, "\\");
    }
}

static void read_string(lexer *self) {
    const char *bytes = self->source.bytes;
    const char quote = bytes[self->at++];
    value text = string_of("");
    for (size_t start = self->at;;) {
        if (self->at == self->source.size) {
            BAD_SYNTAX(self->m, "a string is not closed");
        }
        const char next = bytes[self->at++];
        if (next == quote || next == '\\') {
            string_append(self->m, &text, string_over(bytes + start, self->at - 1 - start));
            if (next == quote) {
                break;
            }
            read_escape(self, &text);
            start = self->at;
        }
    }
    // Without its store, so that no rendering grows it in place.
    emit(self, LEXEME_STRING, string_over(text.bytes, text.size));
}

// Moves over digits, which single underscores may separate.
static void skip_digits(lexer *self, int base) {
    for (;;) {
        const size_t at = self->at + (self->source.bytes[self->at] == '_');
        const int next = (uint8_t)self->source.bytes[at];
        if (base == 16 ? !isxdigit(next) : next < '0' || next >= '0' + base) {
            return;
        }
        self->at = at + 1;
    }
}

static bool skip_fraction(lexer *self) {
    const char *bytes = self->source.bytes;
    const size_t start = self->at;
    if (bytes[self->at] == '.' && isdigit((uint8_t)bytes[self->at + 1])) {
        self->at++;
        skip_digits(self, 10);
    }
    if (tolower((uint8_t)bytes[self->at]) == 'e') {
        const size_t digit =
            self->at + 1 + (bytes[self->at + 1] == '+' || bytes[self->at + 1] == '-');
        if (isdigit((uint8_t)bytes[digit])) {
            self->at = digit;
            skip_digits(self, 10);
        }
    }
    return self->at > start;
}

static void read_number(lexer *self) {
    const char *bytes = self->source.bytes;
    const int prefix = bytes[self->at] == '0' ? tolower((uint8_t)bytes[self->at + 1]) : 0;
    const int base = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 10;
    self->at += base == 10 ? 0 : 2;
    const size_t start = self->at;
    skip_digits(self, base);
    const bool real = base == 10 && bytes[start - 1] != '.' && skip_fraction(self);
    char *digits = machine_allocate(self->m, self->at - start + 1, 1);
    for (size_t at = start, count = 0; at < self->at; at++) {
        if (bytes[at] != '_') {
            digits[count++] = bytes[at];
        }
    }
    errno = 0;
    const value number =
        real ? python_float(strtod(digits, NULL)) : python_integer(strtoll(digits, NULL, base));
    if (!real && errno == ERANGE) {
        REFUSE(self->m, "an integer needs more than 64 bits");
    }
    if (!digits[0] || (!real && base == 10 && digits[0] == '0' && number.integer != 0)) {
        BAD_SYNTAX(self->m, "a malformed number");
    }
    emit(self, LEXEME_NUMBER, number);
}

// Gives by how much it changes the number of open brackets.
static int read_word_or_symbol(lexer *self) {
    static const char *const PAIRS[] = {"//", "**", "==", "!=", "<=", ">="};
    const size_t start = self->at;
    const char first = self->source.bytes[start];
    skip_while(self, character_is_word);
    const bool word = self->at > start;
    if (self->at - start > LONGEST_NAME) {
        REFUSE(self->m, "a name is longer than %d bytes", LONGEST_NAME);
    }
    for (size_t i = 0; i < COUNT_OF(PAIRS) && self->at == start; i++) {
        skip(self, PAIRS[i]);
    }
    if (self->at == start) {
        string_next(self->source, &self->at);  // the parser refuses those that it does not know
    }
    emit(self, word ? LEXEME_WORD : LEXEME_SYMBOL,
         string_over(self->source.bytes + start, self->at - start));
    return (first == '(' || first == '[' || first == '{') -
           (first == ')' || first == ']' || first == '}');
}

static void read_tag(lexer *self, const char *opener, const char *closer) {
    const int line = emit(self, LEXEME_SYMBOL, string_of(opener))->line;
    for (int brackets = 0;;) {
        skip_while(self, python_is_space);
        count_lines(self);
        const char next = self->source.bytes[self->at];
        if (self->at == self->source.size) {
            emit(self, LEXEME_END, string_of(""))->line = line;
            return;
        }
        if (brackets <= 0 && skip_closer(self, closer)) {
            emit(self, LEXEME_SYMBOL, string_of(closer));
            return;
        }
        if (next == '"' || next == '\'') {
            read_string(self);
        } else if (isdigit((uint8_t)next)) {
            read_number(self);
        } else {
            brackets += read_word_or_symbol(self);
        }
    }
}

// Goes to just after the opener at `tag` and its sign.
static void enter_tag(lexer *self, size_t tag) {
    const char sign = self->source.bytes[tag + 2];
    self->at = tag + 2 + (sign == '-' || sign == '+');
}

static bool skip_word(lexer *self, const char *word) {
    skip_while(self, python_is_space);
    const bool found = skip(self, word);
    skip_while(self, python_is_space);
    return found;
}

// False, having moved nowhere, unless the tag is {% raw %}.
static bool read_raw(lexer *self) {
    const size_t inside = self->at;
    if (!skip_word(self, "raw") || !(skip(self, "%}") || skip_closer(self, "%}"))) {
        self->at = inside;
        return false;
    }
    for (const size_t start = self->at;;) {
        const size_t tag = string_find(self->m, self->source, string_of("{%"), self->at);
        if (tag == NOWHERE) {
            BAD_SYNTAX(self->m, "'raw' has no 'endraw'");
        }
        enter_tag(self, tag);
        if (skip_word(self, "endraw") && skip_closer(self, "%}")) {
            emit_text(self, start, tag);
            return true;
        }
    }
}

static void skip_comment(lexer *self) {
    while (!skip_closer(self, "#}")) {
        if (self->at++ == self->source.size) {
            BAD_SYNTAX(self->m, "a comment is not closed");
        }
    }
}

// A copy without a BOM or the last line end, and with LF for CRLF and CR.
static value normalize(machine *m, const char *source, size_t size) {
    if (size > LONGEST_SOURCE) {
        REFUSE(m, "the template is longer than %d MiB", LONGEST_SOURCE >> 20);
    }
    const size_t valid = valid_prefix(source, size);
    char *copy = machine_allocate(m, size + 4, 1);
    size_t count = 0;
    for (size_t at = bom_size(source, size); at < valid; at++) {
        copy[count] = source[at];
        if (source[at] == '\r') {
            copy[count] = '\n';
            at += at + 1 < valid && source[at + 1] == '\n';
        }
        m->line += copy[count++] == '\n';
    }
    if (valid < size) {
        BAD_SYNTAX(m, "the template is not valid UTF-8");
    }
    if (count > 0 && copy[count - 1] == '\n') {
        copy[--count] = '\0';
    }
    return string_over(copy, count);
}

const lexeme *lexer_split(machine *m, const char *source, size_t size) {
    lexeme *first = NULL;
    m->line = 1;
    lexer self = {.m = m, .source = normalize(m, source, size), .tail = &first};
    const char *bytes = self.source.bytes;
    m->line = 1;
    while (self.at < self.source.size) {
        const size_t start = self.at;
        while (self.at < self.source.size && !(bytes[self.at] == '{' && bytes[self.at + 1] &&
                                               strchr("{%#", bytes[self.at + 1]))) {
            self.at++;
        }
        const size_t tag = self.at;
        emit_text(&self, start, tag);
        if (tag == self.source.size) {
            break;
        }
        enter_tag(&self, tag);
        if (bytes[tag + 1] == '#') {
            skip_comment(&self);
        } else if (bytes[tag + 1] == '{') {
            read_tag(&self, "{{", "}}");
        } else if (!read_raw(&self)) {
            read_tag(&self, "{%", "%}");
        }
    }
    lexeme *end = emit(&self, LEXEME_END, string_of(""));
    end->next = end;
    return first;
}

// Reads the characters and escapes of ECMA-262 patterns, and spells them for PCRE2.
#include "guide/validate/ecma_escapes.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

#include "guide/validate/matcher.h"

#define SPACES                                                                               \
    "\\t-\\r \\xA0\\x{1680}\\x{2000}-\\x{200A}\\x{2028}\\x{2029}\\x{202F}\\x{205F}\\x{3000}" \
    "\\x{FEFF}"
#define NOT_SPACES                                                                           \
    "\\x00-\\x08\\x0E-\\x1F!-\\x9F\\xA1-\\x{167F}\\x{1681}-\\x{1FFF}\\x{200B}-\\x{2027}"     \
    "\\x{202A}-\\x{202E}\\x{2030}-\\x{205E}\\x{2060}-\\x{2FFF}\\x{3001}-\\x{FEFE}\\x{FF00}-" \
    "\\x{10FFFF}"

// PCRE2 knows general categories only by their short names, which follow the colons.
static const char CATEGORIES[] =
    " Letter:L Cased_Letter:L& LC:L& Uppercase_Letter:Lu Lowercase_Letter:Ll Titlecase_Letter:Lt"
    " Modifier_Letter:Lm Other_Letter:Lo Mark:M Combining_Mark:M Nonspacing_Mark:Mn"
    " Spacing_Mark:Mc Enclosing_Mark:Me Number:N Decimal_Number:Nd digit:Nd Letter_Number:Nl"
    " Other_Number:No Punctuation:P punct:P Connector_Punctuation:Pc Dash_Punctuation:Pd"
    " Open_Punctuation:Ps Close_Punctuation:Pe Initial_Punctuation:Pi Final_Punctuation:Pf"
    " Other_Punctuation:Po Symbol:S Math_Symbol:Sm Currency_Symbol:Sc Modifier_Symbol:Sk"
    " Other_Symbol:So Separator:Z Space_Separator:Zs Line_Separator:Zl Paragraph_Separator:Zp"
    " Other:C Control:Cc cntrl:Cc Format:Cf Surrogate:Cs Private_Use:Co Unassigned:Cn"
    " Assigned:^Cn ";

void ecma_fail(ecma_reader *self, const char *fault) {
    self->fault = self->fault ? self->fault : fault;
    self->at = self->end;
}

void ecma_write(ecma_reader *self, const char *text, size_t size) {
    self->out_of_memory |= !buffer_append(self->out, text, size);
}

void ecma_write_text(ecma_reader *self, const char *text) {
    ecma_write(self, text, strlen(text));
}

bool ecma_take(ecma_reader *self, const char *text) {
    const bool found = strncmp(self->at, text, strlen(text)) == 0;
    self->at += found ? strlen(text) : 0;
    return found;
}

static void read_property(ecma_reader *self, char letter) {
    enum { MOST_BYTES = 60 };
    const bool opened = ecma_take(self, "{");
    if (!ecma_take(self, "General_Category=")) {
        ecma_take(self, "gc=");
    }
    const char *name = self->at;
    int size = 0;
    while (size < MOST_BYTES &&
           (isalnum((unsigned char)name[size]) || name[size] == '_' || name[size] == '=')) {
        size++;
    }
    self->at += size;
    if (!opened || !ecma_take(self, "}")) {
        ecma_fail(self, "\\p needs a name in braces");
        return;
    }
    char text[MOST_BYTES + 8];
    snprintf(text, sizeof text, " %.*s:", size, name);
    const char *category = strstr(CATEGORIES, text);
    if (category) {
        name = category + size + 2;
        size = (int)strcspn(name, " ");
    }
    snprintf(text, sizeof text, "\\%c{%.*s}", letter, size, name);
    pcre2_code *code = NULL;
    const tl_status status = string_matcher_compile(&code, text, NULL);
    pcre2_code_free(code);
    self->out_of_memory |= status == TL_ERR_MEMORY;
    if (status != TL_OK) {
        ecma_fail(self, "\\p names no Unicode property");
    }
    ecma_write_text(self, text);
}

// The value of `count` hexadecimal digits, or -1.
static int32_t hexadecimal(const char *digits, size_t count) {
    int32_t value = count > 0 ? 0 : -1;
    for (size_t i = 0; i < count; i++) {
        const int digit = (unsigned char)digits[i];
        if (!isxdigit(digit) || value > 0x10FFF) {
            return -1;
        }
        value = value * 16 + (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return value;
}

static int32_t read_hexadecimal(ecma_reader *self, size_t count) {
    const int32_t value = hexadecimal(self->at, count);
    if (value < 0) {
        ecma_fail(self, "\\x or \\u needs the hexadecimal digits of a character");
        return 0;
    }
    self->at += count;
    return value;
}

static int32_t read_unicode(ecma_reader *self) {
    if (ecma_take(self, "{")) {
        const int32_t value = read_hexadecimal(self, strcspn(self->at, "}"));
        if (!ecma_take(self, "}")) {
            ecma_fail(self, "\\u{ is not closed");
        }
        return value;
    }
    const int32_t high = read_hexadecimal(self, 4);
    const int32_t low = strncmp(self->at, "\\u", 2) == 0 ? hexadecimal(self->at + 2, 4) : -1;
    if (high < 0xD800 || high > 0xDBFF || low < 0xDC00 || low > 0xDFFF) {
        return high;
    }
    self->at += 6;
    return 0x10000 + (high - 0xD800) * 0x400 + (low - 0xDC00);
}

static int32_t read_plain(ecma_reader *self) {
    int32_t point = 0;
    self->at += utf8proc_iterate((const uint8_t *)self->at, self->end - self->at, &point);
    return point;
}

static bool is_letter(int32_t point) {
    return (point | 0x20) >= 'a' && (point | 0x20) <= 'z';
}

// After the backslash. Other dialects give meanings to letters that ECMA-262 leaves unused, such as
// \Z, so those are faults; any other character stands for itself.
static int32_t read_escape(ecma_reader *self) {
    static const char control_names[] = "btnvfr";  // U+0008 and on
    if (self->at == self->end) {
        ecma_fail(self, "it ends with a backslash");
        return 0;
    }
    const int32_t point = read_plain(self);
    if (!is_letter(point) && (point < '0' || point > '9')) {
        return point;
    }
    if (strchr(control_names, point)) {
        return '\b' + (int32_t)(strchr(control_names, point) - control_names);
    }
    if (point == 'u' || point == 'x') {
        return point == 'u' ? read_unicode(self) : read_hexadecimal(self, 2);
    }
    if (point == 'c' && is_letter(*self->at)) {
        return *self->at++ % 32;
    }
    if (point == '0' && !isdigit((unsigned char)*self->at)) {
        return 0;
    }
    if (strchr("dDwW", point)) {
        ecma_write(self, self->at - 2, 2);
    } else if (point == 's' || point == 'S') {
        ecma_write_text(self, point == 's' ? SPACES : NOT_SPACES);
    } else if (point == 'p' || point == 'P') {
        read_property(self, (char)point);
    } else {
        ecma_fail(self, "it has an escape that ECMA-262 does not define");
    }
    return ECMA_SET;
}

int32_t ecma_character(ecma_reader *self) {
    const int32_t point = ecma_take(self, "\\") ? read_escape(self) : read_plain(self);
    if (point != ECMA_SET) {
        self->out_of_memory |= !buffer_printf(self->out, "\\x{%X}", (unsigned)point);
    }
    return point;
}

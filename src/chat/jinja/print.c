// str, repr and JSON.
#include "chat/jinja/print.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "chat/jinja/strings.h"

typedef struct printer {
    machine *m;
    value out;
    const json_style *json;  // NULL for repr
    int level;
} printer;

static void print_value(printer *p, value self);

static void put(printer *p, const char *text) {
    string_append_text(p->m, &p->out, text);
}

// Writes the fewest digits that read back as `real`, with an exponent. Gives their number.
static int shortest_digits(char text[32], double real) {
    int digits = 1;
    for (;; digits++) {
        snprintf(text, 32, "%.*e", digits - 1, real);
        if (digits == DBL_DECIMAL_DIG || strtod(text, NULL) == real) {
            return digits;
        }
        // Above a power of two the floats lie wider apart, so the farther neighbour may still fit.
        char *last = strchr(text, 'e') - 1;
        if (*last != '9') {
            ++*last;
            if (strtod(text, NULL) == real) {
                return digits;
            }
        }
    }
}

static void print_float(printer *p, double real) {
    if (isnan(real)) {
        put(p, p->json ? "NaN" : "nan");
        return;
    }
    if (isinf(real)) {
        put(p, real < 0 ? "-" : "");
        put(p, p->json ? "Infinity" : "inf");
        return;
    }
    char text[32];
    const int digits = shortest_digits(text, real);
    machine_spend(p->m, (uint64_t)digits * 32);
    const int exponent = (int)strtol(strchr(text, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16) {
        string_append_copy(p->m, &p->out, text, strlen(text), false);
    } else {
        string_printf(p->m, &p->out, false, "%.*f", MAX(digits - 1 - exponent, 1), real);
    }
}

static bool needs_escape(const printer *p, int32_t code, char quote) {
    if (code < 0x7F) {
        return code < ' ' || code == quote || code == '\\';
    }
    return p->json ? p->json->ascii : !python_is_printable(code);
}

static void print_escape(printer *p, int32_t code, bool untrusted) {
    static const char PLAIN[] = "\\\"'\n\r\t\b\f";
    static const char LETTERS[] = "\\\"'nrtbf";
    const char *plain = code < 0x80 ? memchr(PLAIN, code, p->json ? 8 : 6) : NULL;
    const unsigned number = (unsigned)code;
    if (plain) {
        const char escape[] = {'\\', LETTERS[plain - PLAIN]};
        string_append_copy(p->m, &p->out, escape, sizeof escape, untrusted);
    } else if (code > 0xFFFF && p->json) {
        string_printf(p->m, &p->out, untrusted, "\\u%04x\\u%04x",
                      0xD800 + ((number - 0x10000) >> 10), 0xDC00 + (number & 0x3FF));
    } else if (code > 0xFFFF) {
        string_printf(p->m, &p->out, untrusted, "\\U%08x", number);
    } else {
        string_printf(p->m, &p->out, untrusted, code > 0xFF || p->json ? "\\u%04x" : "\\x%02x",
                      number);
    }
}

static void print_string(printer *p, value self) {
    const bool doubled =
        p->json || (memchr(self.bytes, '\'', self.size) && !memchr(self.bytes, '"', self.size));
    const char *quote = doubled ? "\"" : "'";
    const bool wrapped = self.markup && !p->json;
    size_t copied = 0;
    machine_spend(p->m, self.size / 4);
    put(p, wrapped ? "Markup(" : "");
    put(p, quote);
    for (size_t at = 0; at < self.size;) {
        const size_t start = at;
        const int32_t code = string_next(self, &at);
        if (needs_escape(p, code, quote[0])) {
            string_append(p->m, &p->out, string_part(self, copied, start));
            print_escape(p, code, string_untrusted(self, start));
            copied = at;
        }
    }
    string_append(p->m, &p->out, string_part(self, copied, self.size));
    put(p, quote);
    put(p, wrapped ? ")" : "");
}

static void start_line(printer *p) {
    if (p->json && p->json->indent.kind == IS_STRING) {
        put(p, "\n");
        for (int i = 0; i < p->level; i++) {
            string_append(p->m, &p->out, p->json->indent);
        }
    }
}

static void print_key(printer *p, value key) {
    const bool quoted = p->json && key.kind != IS_STRING;
    if (quoted && !is_number(key) && key.kind != IS_NONE) {
        RAISE(p->m, "a '%s' cannot be a key in JSON", python_type(key));
    }
    put(p, quoted ? "\"" : "");
    print_value(p, key);
    put(p, quoted ? "\"" : "");
    string_append(p->m, &p->out, p->json ? p->json->colon : string_of(": "));
}

// `keys` is absent for a sequence.
static void print_members(printer *p, const char *open, value keys, value items,
                          const char *close) {
    put(p, open);
    p->level++;
    for (size_t i = 0; i < items.size; i++) {
        if (i > 0) {
            string_append(p->m, &p->out, p->json ? p->json->comma : string_of(", "));
        }
        start_line(p);
        if (keys.kind != IS_ABSENT) {
            print_key(p, list_at(keys, i));
        }
        print_value(p, list_at(items, i));
    }
    p->level--;
    if (items.size > 0) {
        start_line(p);
    }
    put(p, close);
}

static void print_dict(printer *p, const dict *self) {
    if (p->json && p->json->sorted) {
        print_members(p, "{", list_sort(p->m, self->keys, self->keys, false),
                      list_sort(p->m, self->values, self->keys, false), "}");
    } else {
        print_members(p, "{", self->keys, self->values, "}");
    }
}

// The values that JSON lacks.
static void print_object(printer *p, value self) {
    if (p->json) {
        expect_defined(p->m, self);
        RAISE(p->m, "a '%s' cannot be written as JSON", python_type(self));
    }
    if (self.kind == IS_UNDEFINED) {
        put(p, "Undefined");
    } else if (self.kind == IS_TUPLE) {
        print_members(p, "(", (value){0}, self, self.size == 1 ? ",)" : ")");
    } else if (self.kind == IS_RANGE) {
        const value bounds[] = {list_at(self, 0), list_at(self, self.size),
                                python_integer(self.step)};
        print_members(p, "range(", (value){0}, list_over(IS_LIST, bounds, 2 + (self.step != 1)),
                      ")");
    } else if (is_listed(self)) {
        put(p, python_type(self));
        print_members(p, "([", (value){0}, self, "])");
    } else if (self.kind == IS_NAMESPACE) {
        print_members(p, "<Namespace {", self.dict->keys, self.dict->values, "}>");
    } else {
        string_printf(p->m, &p->out, false, "<%s>", python_type(self));
    }
}

static void print_value(printer *p, value self) {
    static const char *const TRUTHS[2][2] = {{"False", "True"}, {"false", "true"}};
    machine_enter(p->m);
    if (self.kind == IS_NONE) {
        put(p, p->json ? "null" : "None");
    } else if (self.kind == IS_BOOLEAN) {
        put(p, TRUTHS[p->json != NULL][self.integer]);
    } else if (self.kind == IS_INTEGER) {
        string_printf(p->m, &p->out, false, "%" PRId64, self.integer);
    } else if (self.kind == IS_FLOAT) {
        print_float(p, self.real);
    } else if (self.kind == IS_STRING) {
        print_string(p, self);
    } else if (self.kind == IS_LIST || (self.kind == IS_TUPLE && p->json)) {
        print_members(p, "[", (value){0}, self, "]");
    } else if (self.kind == IS_DICT) {
        print_dict(p, self.dict);
    } else {
        print_object(p, self);
    }
    machine_leave(p->m);
}

value python_json(machine *m, value self, const json_style *style) {
    printer p = {.m = m, .out = string_of(""), .json = style};
    print_value(&p, self);
    return p.out;
}

value python_repr(machine *m, value self) {
    return python_json(m, self, NULL);
}

value python_str(machine *m, value self) {
    if (self.kind == IS_STRING) {
        return self;
    }
    return self.kind == IS_UNDEFINED ? string_of("") : python_repr(m, self);
}

// The filters that make or change numbers.
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "chat/jinja/builtins.h"

// A C string without the white space around `text` and the underscores between its digits. Empty
// if `text` holds what no number does.
static const char *number_text(machine *m, value text) {
    text = string_strip(m, text, python_none(), SIDE_BOTH);
    char *plain = machine_allocate(m, text.size + 1, 1);
    machine_spend(m, text.size);
    for (size_t at = 0, count = 0; at < text.size; at++) {
        const int next = (uint8_t)text.bytes[at];
        if (isalnum(next) || next == '+' || next == '-' || next == '.') {
            plain[count++] = text.bytes[at];
        } else if (next != '_' || at == 0 || at + 1 == text.size ||
                   !isxdigit((uint8_t)text.bytes[at - 1]) ||
                   !isxdigit((uint8_t)text.bytes[at + 1])) {
            return "";
        }
    }
    return plain;
}

static bool read_float(machine *m, value self, double *out) {
    expect_defined(m, self);
    if (self.kind != IS_STRING) {
        *out = is_number(self) ? expect_number(m, self) : 0;
        return is_number(self);
    }
    const char *text = number_text(m, self);
    char *end = NULL;
    *out = strtod(text, &end);
    return end != text && *end == '\0' && !strpbrk(text, "xX");
}

static bool read_integer(machine *m, value self, int64_t base, int64_t *out) {
    const char *text = number_text(m, self);
    const char *digits = text + (text[0] == '-' || text[0] == '+');
    const int prefix = digits[0] == '0' ? tolower((uint8_t)digits[1]) : 0;
    const int named = prefix == 'x' ? 16 : prefix == 'o' ? 8 : prefix == 'b' ? 2 : 0;
    if (named && (base == 0 || base == named)) {
        base = named;
        digits += 2;
    }
    if (base < 0 || base == 1 || base > 36 || !isalnum((uint8_t)digits[0])) {
        return false;
    }
    char *end = NULL;
    errno = 0;
    *out = strtoll(digits, &end, base == 0 ? 10 : (int)base) * (text[0] == '-' ? -1 : 1);
    if (*end == '\0' && errno == ERANGE) {
        REFUSE(m, "an integer needs more than 64 bits");
    }
    return *end == '\0';
}

static value to_integer(machine *m, const call *c) {
    int64_t integer = 0;
    double real = 0;
    if (is_whole(c->self)) {
        return python_integer(c->self.integer);
    }
    if (c->self.kind == IS_STRING &&
        read_integer(m, c->self, optional_integer(m, c->at[1], 10), &integer)) {
        return python_integer(integer);
    }
    if (read_float(m, c->self, &real) && isfinite(real)) {
        return python_truncate(m, real);
    }
    return c->at[0].kind == IS_ABSENT ? python_integer(0) : c->at[0];
}

static value to_float(machine *m, const call *c) {
    double real = 0;
    if (read_float(m, c->self, &real)) {
        return python_float(real);
    }
    return c->at[0].kind == IS_ABSENT ? python_float(0) : c->at[0];
}

static value absolute(machine *m, const call *c) {
    const double real = expect_number(m, c->self);
    if (!is_whole(c->self)) {
        return python_float(fabs(real));
    }
    return real < 0 ? python_negate(m, c->self) : python_integer(c->self.integer);
}

static value round_number(machine *m, const call *c) {
    enum { MOST_PLACES = 300 };
    const double real = expect_number(m, c->self);
    const int64_t wanted = optional_integer(m, c->at[0], 0);
    const int places = (int)MAX(MIN(wanted, MOST_PLACES), -MOST_PLACES);
    const value method = is_given(c->at[1]) ? expect_string(m, c->at[1]) : string_of("common");
    if (string_is(method, "ceil") || string_is(method, "floor")) {
        const double scale = pow(10, places);
        const double whole = string_is(method, "ceil") ? ceil(real * scale) : floor(real * scale);
        return python_float(whole / scale + 0.0);
    }
    if (!string_is(method, "common")) {
        RAISE(m, "the method of 'round' is common, ceil or floor");
    }
    if (places < 0) {
        const double rounded = nearbyint(real / pow(10, -places)) * pow(10, -places);
        return is_whole(c->self) ? python_truncate(m, rounded) : python_float(rounded);
    }
    char text[2 * MOST_PLACES + 32];  // printf rounds the exact value, as Python does
    machine_spend(m, 64 + (uint64_t)places);
    snprintf(text, sizeof text, "%.*f", places, real);
    return is_whole(c->self) ? python_integer(c->self.integer) : python_float(strtod(text, NULL));
}

const builtin JINJA_NUMBER_FILTERS[] = {
    {"int", "default? base?", to_integer, 0},
    {"float", "default?", to_float, 0},
    {"abs", "", absolute, 0},
    {"round", "precision? method?", round_number, 0},
    {0},
};

// Converts numbers with the calling thread switched to the C locale for the moment.
#include "base/number.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Gives the locale to go back to, or 0 when out of memory.
static locale_t enter_c_locale(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : plain;
}

static void leave_c_locale(locale_t previous) {
    freelocale(uselocale(previous));
}

bool number_parse(const char *text, double *value) {
    if (text[strspn(text, "0123456789+-.eE")] != '\0') {  // strtod also takes "nan" and "0x1"
        return false;
    }
    locale_t previous = enter_c_locale();
    if (!previous) {
        return false;
    }
    char *end = NULL;
    *value = strtod(text, &end);
    leave_c_locale(previous);
    return end != text && *end == '\0' && isfinite(*value);
}

bool number_append(buffer *out, float value) {
    locale_t previous = enter_c_locale();
    if (!previous) {
        return false;
    }
    char text[32];
    // %g drops trailing zeros, so FLT_DIG digits cover every shorter form of a normal float.
    for (int digits = isnormal(value) ? FLT_DIG : 1; digits <= FLT_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, (double)value);
        if (strtof(text, NULL) == value && (float)strtod(text, NULL) == value) {
            break;
        }
    }
    leave_c_locale(previous);
    return buffer_printf(out, "%s%s", text, strpbrk(text, ".e") ? "" : ".0");
}

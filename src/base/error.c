// Formats error messages as one clean line.
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

static void make_printable(char *text) {
    size_t left = strlen(text);
    while (left > 0) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t size = utf8proc_iterate((uint8_t *)text, (utf8proc_ssize_t)left, &code);
        if (size < 1 || utf8proc_category(code) == UTF8PROC_CATEGORY_CC) {
            *text = '?';
            size = 1;
        }
        text += size;
        left -= (size_t)size;
    }
}

void error_set(tl_error *error, tl_status status, const char *format, ...) {
    if (!error) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    make_printable(error->message);
    error->status = status;
}

void error_prefix(tl_error *error, const char *format, ...) {
    if (!error) {
        return;
    }
    char place[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place, sizeof place, format, arguments);
    va_end(arguments);
    const tl_error cause = *error;
    error_set(error, cause.status, "%s: %s", place, cause.message);
}

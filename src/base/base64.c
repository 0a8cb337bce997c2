// Base64, three bytes to four digits.
#include "base/base64.h"

#include <stdint.h>
#include <string.h>

static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

bool base64_read(char *bytes, size_t *count, const char *text, size_t size) {
    if (size % 4 != 0) {
        return false;
    }
    for (int padding = 0; padding < 2 && size > 0 && text[size - 1] == '='; padding++) {
        size--;
    }
    uint32_t bits = 0;
    int held = 0;
    *count = 0;
    for (size_t at = 0; at < size; at++) {
        const char *digit = memchr(DIGITS, text[at], sizeof DIGITS - 1);
        if (!digit) {
            return false;
        }
        bits = bits << 6 | (uint32_t)(digit - DIGITS);
        held += 6;
        if (held >= 8) {
            held -= 8;
            bytes[(*count)++] = (char)(bits >> held);
        }
    }
    return true;
}

bool base64_append(buffer *out, const char *bytes, size_t size) {
    bool fits = true;
    for (size_t at = 0; fits && at < size; at += 3) {
        uint32_t bits = 0;
        for (size_t i = at; i < at + 3; i++) {
            bits = bits << 8 | (i < size ? (uint8_t)bytes[i] : 0);
        }
        char digits[] = "====";
        for (size_t i = 0; i < 4 && at + i <= size; i++) {
            digits[i] = DIGITS[bits >> (18 - 6 * i) & 63];
        }
        fits = buffer_append_text(out, digits);
    }
    return fits;
}

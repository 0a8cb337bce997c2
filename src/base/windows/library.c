// Strings, entropy, locales and an exact fused multiply-add, on Windows.
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

// Where the greatest suffix of `text` starts, in the order of bytes or its reverse.
static size_t greatest_suffix(const uint8_t *text, size_t size, int order, size_t *period) {
    size_t start = 0;
    *period = 1;
    for (size_t rival = 1, same = 0; rival + same < size;) {
        const int difference = (text[rival + same] - text[start + same]) * order;
        if (difference > 0) {
            start = rival++;
            *period = 1;
            same = 0;
        } else if (difference < 0 || ++same == *period) {
            rival += same + (difference < 0);
            *period = difference < 0 ? rival - start : *period;
            same = 0;
        }
    }
    return start;
}

// Crochemore and Perrin's two-way search, whose time is linear whatever a template looks for.
void *memmem(const void *text, size_t size, const void *needle, size_t needle_size) {
    const uint8_t *wanted = needle;
    if (needle_size == 0) {
        return (void *)text;
    }
    size_t periods[2];
    const size_t ascending = greatest_suffix(wanted, needle_size, 1, &periods[0]);
    const size_t descending = greatest_suffix(wanted, needle_size, -1, &periods[1]);
    const size_t cut = MAX(ascending, descending);
    const size_t period = periods[descending > ascending];
    const int repeats = memcmp(wanted, wanted + period, cut) == 0;
    for (size_t start = 0, known = 0; start + needle_size <= size;) {
        const uint8_t *here = (const uint8_t *)text + start;
        size_t end = MAX(cut, known);
        while (end < needle_size && here[end] == wanted[end]) {
            end++;
        }
        if (end < needle_size) {
            start += end - cut + 1;
            known = 0;
        } else if (known >= cut || memcmp(here + known, wanted + known, cut - known) == 0) {
            return (void *)here;
        } else {
            start += repeats ? period : MAX(cut, needle_size - cut) + 1;
            known = repeats ? needle_size - period : 0;
        }
    }
    return NULL;
}

void *memrchr(const void *text, int byte, size_t size) {
    const uint8_t *bytes = text;
    while (size-- > 0) {
        if (bytes[size] == (uint8_t)byte) {
            return (void *)(bytes + size);
        }
    }
    return NULL;
}

char *stpcpy(char *to, const char *from) {
    const size_t size = strlen(from);
    return (char *)memmove(to, from, size + 1) + size;
}

char *strndup(const char *text, size_t most) {
    const size_t size = strnlen(text, most);
    char *copy = calloc(size + 1, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

int getentropy(void *bytes, size_t size) {
    for (size_t done = 0; done < size; done += sizeof(unsigned)) {
        unsigned word = 0;
        if (rand_s(&word) != 0) {
            return -1;
        }
        memcpy((char *)bytes + done, &word, MIN(size - done, sizeof word));
    }
    return 0;
}

locale_t newlocale(int mask, const char *name, locale_t base) {
    (void)mask;
    (void)base;
    return name;
}

locale_t uselocale(locale_t locale) {
    return locale;
}

void freelocale(locale_t locale) {
    (void)locale;
}

// MinGW's own rounds more than once, and would give other logits than the CPU's instruction. The
// product is exact as a double; a sum rounded to odd then rounds to the right float (Boldo and
// Melquiond, 2008).
float fmaf(float left, float right, float addend) {
    const double product = (double)left * right;
    double sum = product + addend;
    const double added = sum - product;
    const double lost = (product - (sum - added)) + (addend - added);
    uint64_t bits = 0;
    memcpy(&bits, &sum, sizeof bits);
    if (isfinite(sum) && lost != 0 && bits % 2 == 0) {
        bits = (lost > 0) == (sum > 0) ? bits + 1 : bits - 1;
        memcpy(&sum, &bits, sizeof sum);
    }
    return (float)sum;
}

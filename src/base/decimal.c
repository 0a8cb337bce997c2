// Ordering exact decimal numbers.
#include "base/decimal.h"

#include <string.h>

static int sign_of(const decimal *number) {
    if (number->count == 0) {
        return 0;
    }
    return number->negative ? -1 : 1;
}

// Neither is zero.
static int compare_magnitudes(const decimal *a, const decimal *b) {
    const int64_t a_top = a->exponent + (int64_t)a->count;
    const int64_t b_top = b->exponent + (int64_t)b->count;
    if (a_top != b_top) {
        return a_top < b_top ? -1 : 1;
    }
    const int order = memcmp(a->digits, b->digits, a->count < b->count ? a->count : b->count);
    if (order != 0) {
        return order < 0 ? -1 : 1;
    }
    return (a->count > b->count) - (a->count < b->count);
}

int decimal_compare(const decimal *a, const decimal *b) {
    const int sign = sign_of(a);
    if (sign == 0 || sign != sign_of(b)) {
        return sign - sign_of(b);
    }
    return sign * compare_magnitudes(a, b);
}

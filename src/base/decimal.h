// Decimal numbers of any size, held exactly.
#ifndef BASE_DECIMAL_H
#define BASE_DECIMAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// digits x 10^exponent. Zero has no digits and exponent 0, and is not negative.
typedef struct decimal {
    const char *digits;  // '0' to '9', the first and the last not '0'
    size_t count;
    int64_t exponent;
    bool negative;
    bool plain;  // it was written without a point or an exponent
} decimal;

// Negative, zero or positive, as `a` is below, equal to or above `b`.
int decimal_compare(const decimal *a, const decimal *b);

static inline bool decimal_is_integer(const decimal *number) {
    return number->exponent >= 0;
}

#endif

// Finds the digits that a file held, which are the fewest that read back to the score.
#include "tokenizer/json_scores.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Doubles hold whole numbers and powers of ten exactly up to these.
#define LAST_EXACT_INTEGER 0x1p53
#define LAST_EXACT_POWER 1e22

// The 16 or 17 digits of `size`. They are picked out, since the locale sets the decimal point.
static uint64_t long_digits(double size) {
    char text[40];
    snprintf(text, sizeof text, "%.*e", DBL_DIG, size);
    if (strtod(text, NULL) != size) {
        snprintf(text, sizeof text, "%.*e", DBL_DIG + 1, size);
    }
    uint64_t digits = 0;
    for (const char *next = text; *next && *next != 'e'; next++) {
        digits = *next >= '0' && *next <= '9' ? digits * 10 + (uint64_t)(*next - '0') : digits;
    }
    return digits;
}

double score_as_tokenizers_reads(double score) {
    const double size = fabs(score);
    double power = 1;
    while (size * power * 10 < LAST_EXACT_INTEGER && power < LAST_EXACT_POWER) {
        power *= 10;
    }
    const double below = floor(size * power);
    if (below / power == size || (below + 1) / power == size || power == 1 ||
        power == LAST_EXACT_POWER) {
        return score;  // its digits fit a double, or it is far from any real score
    }
    const double digits = (double)long_digits(size);
    while (digits / power > 2 * size) {
        power *= 10;
    }
    return copysign(digits / power, score);
}

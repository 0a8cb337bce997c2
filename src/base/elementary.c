// exp, log, sin and cos from the four operations: reduce the argument, then sum a Taylor series.
#include "base/elementary.h"

#include <math.h>  // for its constants only
#include <stdint.h>
#include <string.h>

#include "base/sizes.h"

// ln 2 in two parts; the first has 32 bits, so its product with an exponent is exact.
static const double LN2_HIGH = 0x1.62E42FEEp-1;
static const double LN2_LOW = 0x1.A39EF35793C76p-33;

// pi / 2 in parts of 23 bits, whose products with a count below 2^30 are exact, and the rest.
static const double HALF_PI_PARTS[] = {0x1.921FB4p+0, 0x1.4442Dp-24, 0x1.846988p-48, 0x1.8CC514p-72,
                                       0x1.80DC1CD129025p-95};
static const double LARGEST_ANGLE = 1.6e9;

// (exp(x) - 1 - x) / x^2, in powers of x.
static const double EXP_SERIES[] = {
    1.0 / 2,     1.0 / 6,      1.0 / 24,      1.0 / 120,      1.0 / 720,       1.0 / 5040,
    1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800};

// (2 atanh(x) - 2x) / x^3, in powers of x^2.
static const double ATANH_SERIES[] = {2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9,  2.0 / 11, 2.0 / 13,
                                      2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21, 2.0 / 23};

// (sin(x) - x) / x^3, in powers of x^2.
static const double SINE_SERIES[] = {
    -1.0 / 6,        1.0 / 120,        -1.0 / 5040,          1.0 / 362880,
    -1.0 / 39916800, 1.0 / 6227020800, -1.0 / 1307674368000, 1.0 / 355687428096000};

// (cos(x) - 1 + x^2 / 2) / x^4, in powers of x^2.
static const double COSINE_SERIES[] = {
    1.0 / 24,        -1.0 / 720,         1.0 / 40320,         -1.0 / 3628800,
    1.0 / 479001600, -1.0 / 87178291200, 1.0 / 20922789888000};

// A number held as an unrounded sum, with `low` far smaller than `high`.
typedef struct pair {
    double high;
    double low;
} pair;

// Knuth's two-sum.
static pair exact_sum(double a, double b) {
    const double sum = a + b;
    const double from_b = sum - a;
    return (pair){sum, (a - (sum - from_b)) + (b - from_b)};
}

static double polynomial(const double *coefficients, size_t count, double x) {
    double sum = 0;
    while (count > 0) {
        sum = sum * x + coefficients[--count];
    }
    return sum;
}

static int nearest_integer(double x) {
    return (int)(x < 0 ? x - 0.5 : x + 0.5);
}

static double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double power_of_two(int exponent) {
    return double_from_bits((uint64_t)(exponent + 1023) << 52);
}

double exp_of(double x) {
    if (isnan(x)) {
        return x;
    }
    if (x > 710 || x < -746) {
        return x > 0 ? INFINITY : 0;
    }
    const int exponent = nearest_integer(x * M_LOG2E);
    const pair rest = exact_sum(x - exponent * LN2_HIGH, -exponent * LN2_LOW);
    const double curve =
        rest.high * rest.high * polynomial(EXP_SERIES, COUNT_OF(EXP_SERIES), rest.high);
    const pair line = exact_sum(1, rest.high);
    const double fraction = line.high + (line.low + rest.low + curve);
    // In two factors, because 2^exponent itself may be out of range.
    return fraction * power_of_two(exponent / 2) * power_of_two(exponent - exponent / 2);
}

// Gives m in [sqrt(1/2), sqrt(2)] such that x = m * 2^exponent.
static double split_near_one(double x, int *exponent) {
    const int shift = x < 0x1p-1022 ? 54 : 0;
    const double normal = x * power_of_two(shift);
    uint64_t bits;
    memcpy(&bits, &normal, sizeof bits);
    const double mantissa = double_from_bits((bits & (UINT64_MAX >> 12)) | (UINT64_C(1023) << 52));
    *exponent = (int)(bits >> 52) - 1023 - shift + (mantissa > M_SQRT2);
    return mantissa > M_SQRT2 ? mantissa / 2 : mantissa;
}

double log_of(double x) {
    if (x == 0) {
        return -INFINITY;
    }
    if (x < 0 || !isfinite(x)) {
        return x > 0 ? x : NAN;
    }
    int exponent = 0;
    const double step = split_near_one(x, &exponent) - 1;
    // log(1 + step) = 2 atanh(ratio), arranged so that the exact `step` carries most of it.
    const double ratio = step / (2 + step);
    const double square = ratio * ratio;
    const double series = square * polynomial(ATANH_SERIES, COUNT_OF(ATANH_SERIES), square);
    const double half_square = step * step / 2;
    const pair line = exact_sum(exponent * LN2_HIGH, step);
    const double small = line.low + exponent * LN2_LOW + ratio * (half_square + series);
    return line.high + (small - half_square);
}

static pair minus_quarter_turns(double angle, int turns) {
    pair rest = {angle, 0};
    for (size_t i = 0; i < COUNT_OF(HALF_PI_PARTS); i++) {
        const pair next = exact_sum(rest.high, -turns * HALF_PI_PARTS[i]);
        rest = (pair){next.high, rest.low + next.low};
    }
    return exact_sum(rest.high, rest.low);
}

void sin_cos_of(double angle, double *sine, double *cosine) {
    if (isnan(angle) || angle > LARGEST_ANGLE || angle < -LARGEST_ANGLE) {
        *sine = NAN;
        *cosine = NAN;
        return;
    }
    const int turns = nearest_integer(angle * M_2_PI);
    const pair x = minus_quarter_turns(angle, turns);
    const double square = x.high * x.high;
    const pair parabola = exact_sum(1, -square / 2);
    const double odd = x.high * square * polynomial(SINE_SERIES, COUNT_OF(SINE_SERIES), square);
    const double even =
        square * square * polynomial(COSINE_SERIES, COUNT_OF(COSINE_SERIES), square);
    const double near_sine = x.high + (odd + x.low * parabola.high);
    const double near_cosine = parabola.high + (parabola.low + even - x.low * x.high);
    const double cycle[4] = {near_sine, near_cosine, -near_sine, -near_cosine};
    *sine = cycle[(unsigned)turns % 4];
    *cosine = cycle[((unsigned)turns + 1) % 4];
}

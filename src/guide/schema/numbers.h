// Sets of JSON numbers as terms.
#ifndef GUIDE_SCHEMA_NUMBERS_H
#define GUIDE_SCHEMA_NUMBERS_H

#include "base/decimal.h"
#include "guide/term/term.h"

// JSON's whole syntax of numbers, with exponents of up to three digits.
term numbers_any(terms *pool);

// The rest hold numbers without an exponent, in every such spelling (2, 2.0, 2.00) but for negative
// zero, so that term_and and term_minus on them are exact operations on values.

term numbers_plain(terms *pool);
term numbers_below(terms *pool, const decimal *bound, bool or_equal);
term numbers_above(terms *pool, const decimal *bound, bool or_equal);
term numbers_equal(terms *pool, const decimal *value);

// `step` is positive. False if it has too many digits to be enforced.
bool numbers_multiple(term *out, terms *pool, const decimal *step);

// These two have one spelling for each value, the shortest.
term numbers_integer(terms *pool);
term numbers_shortest(terms *pool);

#endif

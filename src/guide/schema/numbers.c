// Builds the numbers on one side of a bound, digit by digit from the bound's last.
#include "guide/schema/numbers.h"

#include "base/sizes.h"

enum { MAX_PLACES = 10000, MAX_EXPONENT_DIGITS = 3 };

// Which magnitudes are wanted, as they compare with a bound.
enum { LESS = 1, EQUAL = 2, GREATER = 4 };

static term digit_run(terms *pool, char first, char last, uint32_t least, uint32_t most) {
    return term_repeat(pool, term_byte_range(pool, (uint8_t)first, (uint8_t)last), least, most);
}

static term digits(terms *pool, uint32_t least, uint32_t most) {
    return digit_run(pool, '0', '9', least, most);
}

static term zeros(terms *pool, uint32_t least, uint32_t most) {
    return digit_run(pool, '0', '0', least, most);
}

static term optional(terms *pool, term t) {
    return term_or(pool, TERM_EMPTY, t);
}

static term any_fraction(terms *pool) {
    return optional(pool, term_prefix(pool, ".", 1, digits(pool, 1, TERM_UNBOUNDED)));
}

static term zero_fraction(terms *pool) {
    return optional(pool, term_prefix(pool, ".", 1, zeros(pool, 1, TERM_UNBOUNDED)));
}

static term zero(terms *pool) {
    return term_prefix(pool, "0", 1, zero_fraction(pool));
}

// A digit that is not 0, from `least` to `most` more digits, and `rest`.
static term leading(terms *pool, uint32_t least, uint32_t most, term rest) {
    return term_concat(pool, term_byte_range(pool, '1', '9'),
                       term_concat(pool, digits(pool, least, most), rest));
}

// Digits that are not all 0, with at most `most` zeros first.
static term not_all_zeros(terms *pool, uint32_t most) {
    return term_concat(pool, zeros(pool, 0, most), leading(pool, 0, TERM_UNBOUNDED, TERM_EMPTY));
}

static term positive(terms *pool) {
    return term_or(pool, leading(pool, 0, TERM_UNBOUNDED, any_fraction(pool)),
                   term_prefix(pool, "0.", 2, not_all_zeros(pool, TERM_UNBOUNDED)));
}

static term negated(terms *pool, term magnitudes) {
    return term_prefix(pool, "-", 1, magnitudes);
}

static term with_any_sign(terms *pool, term of_zero, term others) {
    return term_union(pool, (term[]){of_zero, others, negated(pool, others)}, 3);
}

// The bound's digit and then `tied`, or a digit that decides the comparison and then `decided`.
static term compare_digit(terms *pool, char digit, char lowest, int wanted, term tied,
                          term decided) {
    term deciding = TERM_NOTHING;
    if (wanted & LESS) {
        deciding = term_byte_range(pool, (uint8_t)lowest, (uint8_t)(digit - 1));
    } else if (wanted & GREATER) {
        deciding = term_byte_range(pool, (uint8_t)(digit + 1), '9');
    }
    return term_or(pool, term_prefix(pool, &digit, 1, tied), term_concat(pool, deciding, decided));
}

// What follows a whole part equal to the bound's. Its fraction is `gap` zeros, then `text`.
static term compare_fraction(terms *pool, uint32_t gap, const char *text, size_t count,
                             int wanted) {
    const int or_same = GREATER | EQUAL;
    const uint32_t least = count == 0;  // a point needs a digit after it
    term rest = wanted & EQUAL ? zeros(pool, least, TERM_UNBOUNDED) : TERM_NOTHING;
    if (wanted & GREATER) {
        rest = wanted == or_same ? digits(pool, least, TERM_UNBOUNDED)
                                 : not_all_zeros(pool, TERM_UNBOUNDED);
    }
    for (size_t i = count; i-- > 0;) {
        rest = compare_digit(pool, text[i], '0', wanted, rest, digits(pool, 0, TERM_UNBOUNDED));
        rest = wanted & LESS && i > 0 ? optional(pool, rest) : rest;
    }
    if (gap > 0) {
        const term early = wanted & LESS      ? zeros(pool, 1, gap)
                           : wanted & GREATER ? not_all_zeros(pool, gap - 1)
                                              : TERM_NOTHING;
        rest = term_or(pool, early, term_concat(pool, zeros(pool, gap, gap), rest));
    }
    rest = term_prefix(pool, ".", 1, rest);
    return wanted & (count > 0 ? LESS : EQUAL) ? optional(pool, rest) : rest;
}

// The last `count` digits of a whole part and its fraction, where the bound has only zeros.
static term compare_zeros(terms *pool, uint32_t count, int wanted) {
    const term same = term_concat(pool, zeros(pool, count, count), zero_fraction(pool));
    if (!(wanted & GREATER)) {
        return wanted & EQUAL ? same : TERM_NOTHING;
    }
    const term all = term_concat(pool, digits(pool, count, count), any_fraction(pool));
    return wanted & EQUAL ? all : term_minus(pool, all, same);
}

// Numbers without a sign. `wanted` does not hold both LESS and GREATER.
static term magnitudes(terms *pool, const decimal *bound, int wanted) {
    if (bound->count > MAX_PLACES || bound->exponent < -MAX_PLACES ||
        bound->exponent > MAX_PLACES - (int64_t)bound->count) {
        return terms_fail(pool, TL_ERR_LIMIT,
                          "a number has more than 10,000 digits when written out");
    }
    const int64_t point = (int64_t)bound->count + bound->exponent;
    const uint32_t whole = (uint32_t)MAX(point, 0);
    const uint32_t written = (uint32_t)MIN(whole, bound->count);
    const term fraction = any_fraction(pool);
    term same_length = bound->exponent > 0
                           ? compare_zeros(pool, (uint32_t)bound->exponent, wanted)
                           : compare_fraction(pool, (uint32_t)MAX(-point, 0),
                                              bound->count > 0 ? bound->digits + written : "",
                                              bound->count - written, wanted);
    for (uint32_t i = written; i-- > 0;) {
        const term decided =
            term_concat(pool, digits(pool, whole - i - 1, whole - i - 1), fraction);
        same_length =
            compare_digit(pool, bound->digits[i], i > 0 ? '0' : '1', wanted, same_length, decided);
    }
    term parts[3] = {whole > 0 ? same_length : term_prefix(pool, "0", 1, same_length)};
    if (wanted & GREATER) {
        parts[1] = leading(pool, whole, TERM_UNBOUNDED, fraction);
    } else if (wanted & LESS && whole > 0) {
        parts[1] = term_prefix(pool, "0", 1, fraction);
        parts[2] = whole > 1 ? leading(pool, 0, whole - 2, fraction) : TERM_NOTHING;
    }
    return term_union(pool, parts, COUNT_OF(parts));
}

term numbers_any(terms *pool) {
    const term sign = optional(pool, term_or(pool, term_text(pool, "+"), term_text(pool, "-")));
    const term letter = term_or(pool, term_text(pool, "e"), term_text(pool, "E"));
    const term power = term_concat(pool, sign, digits(pool, 1, MAX_EXPONENT_DIGITS));
    const term tail =
        term_concat(pool, any_fraction(pool), optional(pool, term_concat(pool, letter, power)));
    const term unsigned_number =
        term_or(pool, term_prefix(pool, "0", 1, tail), leading(pool, 0, TERM_UNBOUNDED, tail));
    return with_any_sign(pool, TERM_NOTHING, unsigned_number);
}

term numbers_plain(terms *pool) {
    const term from_zero = term_or(pool, term_prefix(pool, "0", 1, any_fraction(pool)),
                                   leading(pool, 0, TERM_UNBOUNDED, any_fraction(pool)));
    return term_or(pool, from_zero, negated(pool, positive(pool)));
}

term numbers_below(terms *pool, const decimal *bound, bool or_equal) {
    const int same = or_equal ? EQUAL : 0;
    if (bound->negative) {
        return negated(pool, magnitudes(pool, bound, GREATER | same));
    }
    return term_or(pool, magnitudes(pool, bound, LESS | same), negated(pool, positive(pool)));
}

term numbers_above(terms *pool, const decimal *bound, bool or_equal) {
    const int same = or_equal ? EQUAL : 0;
    if (!bound->negative) {
        return magnitudes(pool, bound, GREATER | same);
    }
    const term nearer = term_minus(pool, magnitudes(pool, bound, LESS | same), zero(pool));
    return term_or(pool, magnitudes(pool, &(decimal){0}, GREATER | EQUAL), negated(pool, nearer));
}

term numbers_equal(terms *pool, const decimal *value) {
    const term spellings = magnitudes(pool, value, EQUAL);
    return value->negative ? negated(pool, spellings) : spellings;
}

bool numbers_multiple(term *out, terms *pool, const decimal *step) {
    uint64_t modulus = 0;
    for (size_t i = 0; i < step->count && modulus <= UINT32_MAX; i++) {
        modulus = modulus * 10 + (uint64_t)(step->digits[i] - '0');
    }
    if (modulus > UINT32_MAX || step->exponent < -MAX_PLACES || step->exponent > MAX_PLACES) {
        return false;
    }
    if (step->exponent <= 0) {
        const term multiples = term_multiple(pool, (uint32_t)modulus, (uint16_t)-step->exponent);
        *out = term_and(pool, numbers_plain(pool), multiples);
        return true;
    }
    // A multiple of the digits, then the step's zeros: those do not count towards the modulus.
    term front = leading(pool, 0, TERM_UNBOUNDED, TERM_EMPTY);
    if (modulus > 1) {
        front = term_and(pool, front, term_multiple(pool, (uint32_t)modulus, 0));
    }
    const term back = compare_zeros(pool, (uint32_t)step->exponent, EQUAL);
    *out = with_any_sign(pool, zero(pool), term_concat(pool, front, back));
    return true;
}

term numbers_integer(terms *pool) {
    return with_any_sign(pool, term_text(pool, "0"), leading(pool, 0, TERM_UNBOUNDED, TERM_EMPTY));
}

term numbers_shortest(terms *pool) {
    const term places =
        term_concat(pool, digits(pool, 0, TERM_UNBOUNDED), term_byte_range(pool, '1', '9'));
    const term fraction = term_prefix(pool, ".", 1, places);
    const term others = term_or(pool, term_prefix(pool, "0", 1, fraction),
                                leading(pool, 0, TERM_UNBOUNDED, optional(pool, fraction)));
    return with_any_sign(pool, term_text(pool, "0"), others);
}

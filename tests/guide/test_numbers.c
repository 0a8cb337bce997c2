// Sets of numbers, against integer arithmetic on millionths.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "guide/schema/numbers.h"
#include "support/testing.h"

enum { PLACES = 6, UNIT = 1000000, TEXT_SIZE = 48 };

// Rich in zeros and nines, where comparisons of digits go wrong.
static int64_t random_value(uint64_t *seed) {
    int64_t value = 0;
    for (uint64_t left = random_next(seed) % 6; left > 0; left--) {
        value = value * 10 + "0001259937"[random_next(seed) % 10] - '0';
    }
    for (uint64_t left = random_next(seed) % 10; left > 0; left--) {
        value *= 10;
    }
    return random_next(seed) % 2 ? value : -value;
}

static decimal decimal_of(int64_t value, char digits[TEXT_SIZE]) {
    decimal result = {digits, .exponent = value ? -PLACES : 0, .negative = value < 0};
    for (; value != 0 && value % 10 == 0; value /= 10) {
        result.exponent++;
    }
    result.count = value ? (size_t)snprintf(digits, TEXT_SIZE, "%" PRId64, imaxabs(value)) : 0;
    return result;
}

// The shortest spelling, with `padding` zeros more.
static void spell(int64_t value, int padding, char text[TEXT_SIZE]) {
    int size = snprintf(text, TEXT_SIZE, "%s%" PRId64 ".%06" PRId64, value < 0 ? "-" : "",
                        imaxabs(value) / UNIT, imaxabs(value) % UNIT);
    while (text[size - 1] == '0') {
        size--;
    }
    memset(text + size, '0', (size_t)padding);
    size += padding;
    text[size - (text[size - 1] == '.')] = '\0';
}

static bool has(terms *pool, term t, const char *text) {
    return term_matches(pool, t, text, strlen(text));
}

TEST(bounds_agree_with_arithmetic) {
    uint64_t seed = random_start(1);
    for (int round = 0; round < 1000; round++) {
        terms *pool = terms_new(NULL);
        char digits[TEXT_SIZE];
        const int64_t limit = random_value(&seed);
        const decimal bound = decimal_of(limit, digits);
        const term sets[] = {numbers_below(pool, &bound, false), numbers_below(pool, &bound, true),
                             numbers_equal(pool, &bound), numbers_above(pool, &bound, true),
                             numbers_above(pool, &bound, false)};
        for (int i = 0; i < 100; i++) {
            const int64_t value = i == 0 ? limit : (i % 2 ? limit : 0) + random_value(&seed);
            const bool expected[] = {value < limit, value <= limit, value == limit, value >= limit,
                                     limit < value};
            char text[TEXT_SIZE];
            spell(value, (int)(random_next(&seed) % 3), text);
            for (size_t set = 0; set < COUNT_OF(sets); set++) {
                if (has(pool, sets[set], text) != expected[set]) {
                    fail_msg("set %zu of %" PRId64 " millionths, on %s", set, limit, text);
                }
            }
        }
        // Each pair of opposites holds all plain numbers between them, and nothing else.
        for (size_t set = 0; set < 2; set++) {
            const term both = term_or(pool, sets[set], sets[set + 3]);
            assert_int_equal(term_and(pool, sets[set], sets[set + 3]), TERM_NOTHING);
            assert_int_equal(term_minus(pool, both, numbers_plain(pool)), TERM_NOTHING);
            assert_int_equal(term_minus(pool, numbers_plain(pool), both), TERM_NOTHING);
        }
        ASSERT_OK(terms_status(pool, &error));
        terms_free(pool);
    }
}

TEST(multiples_and_spellings_agree_with_arithmetic) {
    uint64_t seed = random_start(2);
    for (int round = 0; round < 500; round++) {
        terms *pool = terms_new(NULL);
        char digits[TEXT_SIZE];
        const int64_t drawn = imaxabs(random_value(&seed));
        const int64_t size = MAX(drawn, 1);
        const decimal step = decimal_of(size, digits);
        term multiples;
        assert_true(numbers_multiple(&multiples, pool, &step));
        for (int i = 0; i < 40; i++) {
            const int64_t value =
                size * ((int64_t)(random_next(&seed) % 200) - 100) + i % 2 * random_value(&seed);
            char text[TEXT_SIZE];
            const int padding = i % 3;
            spell(value, padding, text);
            assert_int_equal(has(pool, multiples, text), value % size == 0);
            assert_int_equal(has(pool, numbers_shortest(pool), text), padding == 0);
            assert_int_equal(has(pool, numbers_integer(pool), text), !padding && value % UNIT == 0);
        }
        ASSERT_OK(terms_status(pool, &error));
        terms_free(pool);
    }
}

TEST(only_the_whole_syntax_has_exponents_and_negative_zero) {
    static const char *const UNUSUAL[] = {"-0", "-0.00", "1e5", "0E-07", "-1.50e+3"};
    static const char *const MALFORMED[] = {"", "-", "01", "1.", ".5", "+1", "1e", "1e+", "1.e2"};
    terms *pool = terms_new(NULL);
    for (size_t i = 0; i < COUNT_OF(UNUSUAL); i++) {
        assert_true(has(pool, numbers_any(pool), UNUSUAL[i]));
        assert_false(has(pool, numbers_plain(pool), UNUSUAL[i]));
    }
    for (size_t i = 0; i < COUNT_OF(MALFORMED); i++) {
        assert_false(has(pool, numbers_any(pool), MALFORMED[i]));
    }
    const term narrower[] = {numbers_any(pool), numbers_plain(pool), numbers_shortest(pool),
                             numbers_integer(pool)};
    for (size_t i = 1; i < COUNT_OF(narrower); i++) {
        assert_int_equal(term_minus(pool, narrower[i], narrower[i - 1]), TERM_NOTHING);
    }
    terms_free(pool);
}

TEST(the_ends_of_a_double_combine_and_absurd_numbers_fail) {
    terms *pool = terms_new(NULL);
    const decimal huge = {"1", 1, .exponent = 308};
    const decimal largest = {"17976931348623157", 17, .exponent = 292};
    const decimal tiny = {"5", 1, .exponent = -324};
    const term between =
        term_and(pool, numbers_above(pool, &huge, false), numbers_below(pool, &largest, true));
    assert_int_equal(term_shortest(pool, between), 309);
    const term small = term_and(pool, numbers_above(pool, &(decimal){0}, false),
                                numbers_below(pool, &tiny, false));
    assert_int_equal(term_shortest(pool, small), 2 + 324);
    assert_int_equal(
        term_and(pool, numbers_below(pool, &huge, true), numbers_above(pool, &largest, true)),
        TERM_NOTHING);
    term multiples;
    assert_true(numbers_multiple(&multiples, pool, &huge));
    assert_int_equal(term_shortest(pool, term_and(pool, multiples, between)), DISTANCE_NONE);
    assert_false(numbers_multiple(&multiples, pool, &largest));
    ASSERT_OK(terms_status(pool, &error));
    numbers_below(pool, &(decimal){"1", 1, .exponent = INT64_MAX}, true);
    ASSERT_FAILS(terms_status(pool, &error), TL_ERR_LIMIT, "10,000 digits");
    terms_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_agree_with_arithmetic),
        cmocka_unit_test(multiples_and_spellings_agree_with_arithmetic),
        cmocka_unit_test(only_the_whole_syntax_has_exponents_and_negative_zero),
        cmocka_unit_test(the_ends_of_a_double_combine_and_absurd_numbers_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

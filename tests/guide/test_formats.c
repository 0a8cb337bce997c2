// Formats, against the C library where it knows them, and on cases drawn from their RFCs.
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/random.h"
#include "base/sizes.h"
#include "guide/schema/formats.h"
#include "guide/term/characters.h"
#include "support/testing.h"

static bool has(terms *pool, term t, const char *text) {
    buffer spelt = {0};
    assert_true(append_json_spelling(&spelt, text, strlen(text)));
    const bool result = term_matches(pool, t, spelt.data, spelt.size);
    buffer_free(&spelt);
    return result;
}

TEST(each_format_tells_valid_from_invalid) {
    static const struct {
        const char *name;
        const char *valid[7];
        const char *invalid[8];
    } CASES[] = {
        {"date", {"2024-02-29"}, {"2024-2-09", "2024-02-09T"}},
        {"time",
         {"07:05:09Z", "07:05:09.25z", "23:59:60Z", "05:29:60+05:30", "18:59:60.5-05:00"},
         {"07:05:09", "24:00:00Z", "07:05:09.Z", "22:59:60Z", "23:59:60+01:00", "07:05:09+24:00"}},
        {"date-time",
         {"2031-04-30t07:05:09-03:30", "2015-06-30T23:59:60Z", "2017-01-01T08:59:60+09:00"},
         {"2031-04-31T07:05:09Z", "2031-04-30 07:05:09Z", "2015-06-29T23:59:60Z", "2031-04-30"}},
        {"duration", {"P3Y1M", "PT5M7S", "P6W", "P2DT1H"}, {"P", "P3YT", "P3Y2D", "P6W1D", "P5S"}},
        {"email",
         {"a.b+c@example.org", "\"a \\\"b\"@x", "a@[10.0.0.1]", "a@[IPv6:fe80::2]", "~@a--b.c"},
         {"a", ".a@x", "a..b@x", "a@x-", "a@[10.0.0.256]", "a b@x", "é@x", "a@é"}},
        {"idn-email", {"é@bücher.example", "a@b"}, {"é", "é@", "a@€"}},
        {"hostname",
         {"a", "ab", "a-b", "a--b", "ab-c", "abc--d.e1.2f"},
         {"", "-a", "a-", "a..b", "a_b", "xn--a", "abc-", "é"}},
        {"idn-hostname",
         {"bücher.example", "例え.テスト", "a.b.c.d.e"},
         {"é-", "éa--b", "a€", "é."}},
        {"uuid",
         {"0123abcd-ABCD-0000-ffff-0123456789ab"},
         {"0123abcd-ABCD-0000-ffff-0123456789a", "0123abcdABCD0000ffff0123456789ab"}},
        {"uri",
         {"a:", "a+b://u:p@h:80/x%2F?y=/#?", "a://[::1]", "a://[v7.x]/", "a:b:c", "a:///b"},
         {"b", "//h", "a://h:x", "a:%2", "a:b#c#", "a:é", "a://u@v@h", "a:[b]"}},
        {"uri-reference", {"", "b/c:d", "//h", "?q", "a:", "a:/b", "/"}, {":a", "1:a", "a b", "é"}},
        {"iri", {"a://é/😀?\xEE\x80\x80"}, {"é:a", "a:\xEE\x80\x80", "a:\xEF\xBF\xBE", "/é"}},
        {"iri-reference", {"é/ü#ß", ""}, {"é:a", "é ü"}},
        {"uri-template",
         {"", "/é/{a}{?b.c,d*}{+e:9999}"},
         {"{", "}", "{}", "{a:0}", "{a:10000}", "{a..b}", "a b"}},
        {"json-pointer", {"", "/", "/a~0/~1\"\n"}, {"a", "/~", "/~2"}},
        {"relative-json-pointer", {"0", "12#", "3/a"}, {"", "03", "/a", "1#/"}},
        {"regex",
         {"", "^[a-z_-]{2,16}$", "(a|(?:b(c)+?)*)\\.\\d", "(?!a)[^\\]]"},
         {"(", "a)", "[a", "*", "a{3,2}", "[z-a]", "a\\", "(?i)a"}},
    };
    terms *pool = terms_new(NULL);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_true(format_is_defined(CASES[i].name));
        const term strings = format_strings(pool, CASES[i].name);
        for (size_t j = 0; j < COUNT_OF(CASES[i].valid) && CASES[i].valid[j]; j++) {
            if (!has(pool, strings, CASES[i].valid[j])) {
                fail_msg("%s lacks %s", CASES[i].name, CASES[i].valid[j]);
            }
        }
        for (size_t j = 0; j < COUNT_OF(CASES[i].invalid) && CASES[i].invalid[j]; j++) {
            if (has(pool, strings, CASES[i].invalid[j])) {
                fail_msg("%s holds %s", CASES[i].name, CASES[i].invalid[j]);
            }
        }
    }
    ASSERT_OK(terms_status(pool, &error));
    terms_free(pool);
    assert_false(format_is_defined("color"));
    assert_false(format_is_defined("hex"));
    assert_false(format_is_defined(""));
}

TEST(dates_are_those_of_the_calendar) {
    terms *pool = terms_new(NULL);
    const term dates = format_strings(pool, "date");
    for (int year = 0; year <= 9999; year += year < 2500 ? 1 : 25) {
        for (int i = year % 100 ? 2 * 33 : 0; i < (year % 100 ? 3 : 14) * 33; i++) {
            struct tm day = {.tm_year = year - 1900, .tm_mon = i / 33 - 1, .tm_mday = i % 33};
            timegm(&day);
            char text[40];
            snprintf(text, sizeof text, "%04d-%02d-%02d", year, i / 33, i % 33);
            assert_int_equal(has(pool, dates, text),
                             day.tm_mon == i / 33 - 1 && day.tm_mday == i % 33);
        }
    }
    terms_free(pool);
}

TEST(a_leap_second_ends_the_day_in_utc) {
    enum { DAY = 24 * 60 };
    terms *pool = terms_new(NULL);
    const term times = format_strings(pool, "time");
    for (int local = 29; local < DAY; local += 30) {
        for (int offset = 30 - DAY; offset < DAY; offset += 30) {
            const int size = MAX(offset, -offset);
            char text[40];
            snprintf(text, sizeof text, "%02d:%02d:60%c%02d:%02d", local / 60, local % 60,
                     offset < 0 ? '-' : '+', size / 60, size % 60);
            assert_int_equal(has(pool, times, text), (local - offset + DAY) % DAY == DAY - 1);
        }
    }
    terms_free(pool);
}

TEST(addresses_are_those_that_inet_pton_takes) {
    static const char *const PARTS[] = {"0",   "9",       "25", "255",  "199", "1",
                                        "256", "01",      "",   "fE80", "a",   "12345",
                                        "",    "1.2.3.4", "7",  "1.2.3"};
    terms *pool = terms_new(NULL);
    const term formats[] = {format_strings(pool, "ipv4"), format_strings(pool, "ipv6")};
    uint64_t seed = random_start(1);
    int valid[2] = {0};
    for (int round = 0; round < 100000; round++) {
        const int six = round % 2;
        buffer text = {0};
        for (uint64_t left = 3 + random_next(&seed) % (six ? 7 : 3); left > 0; left--) {
            const char *separator = left == 1 ? "" : six ? ":" : ".";
            buffer_printf(&text, "%s%s", PARTS[random_next(&seed) % COUNT_OF(PARTS)], separator);
        }
        struct in6_addr address;
        const bool expected = inet_pton(six ? AF_INET6 : AF_INET, text.data, &address) == 1;
        assert_int_equal(has(pool, formats[six], text.data), expected);
        valid[six] += expected;
        buffer_free(&text);
    }
    assert_true(valid[0] > 300 && valid[1] > 300);
    terms_free(pool);
}

TEST(host_names_keep_to_their_lengths) {
    terms *pool = terms_new(NULL);
    const term names = format_strings(pool, "hostname");
    for (size_t size = 1; size < 260; size++) {
        char text[260] = {0};
        memset(text, 'a', size);
        assert_int_equal(has(pool, names, text), size <= 63);
        text[2] = size > 3 ? '-' : text[2];
        assert_int_equal(has(pool, names, text), size <= 63);
        for (size_t dot = 50; dot + 1 < size; dot += 50) {
            text[dot] = '.';
        }
        assert_int_equal(has(pool, names, text), size <= 253);
    }
    terms_free(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_format_tells_valid_from_invalid),
        cmocka_unit_test(dates_are_those_of_the_calendar),
        cmocka_unit_test(a_leap_second_ends_the_day_in_utc),
        cmocka_unit_test(addresses_are_those_that_inet_pton_takes),
        cmocka_unit_test(host_names_keep_to_their_lengths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

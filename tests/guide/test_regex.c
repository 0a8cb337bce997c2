// Regular expressions, against PCRE2.
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "base/sizes.h"
#include "guide/regex/regex.h"
#include "support/testing.h"

#define PICK(seed, array) ((array)[random_next(seed) % COUNT_OF(array)])

static bool matches(terms *pool, term t, regex_use use, const char *text) {
    buffer spelt = {0};
    assert_true(use == REGEX_SCHEMA ? append_json_spelling(&spelt, text, strlen(text))
                                    : buffer_append_text(&spelt, text));
    const bool result = term_matches(pool, t, spelt.data, spelt.size);
    buffer_free(&spelt);
    return result;
}

static tl_status compile(const char *pattern, regex_use use, tl_error *error) {
    terms *pool = terms_new(NULL);
    term t;
    const tl_status status = regex_compile(&t, pool, pattern, strlen(pattern), use, error);
    terms_free(pool);
    return status;
}

// Compares on random texts of `letters`, and on texts that follow the term. False if refused.
static bool agrees(const char *pattern, regex_use use, const char *const *letters, size_t count,
                   uint64_t *seed) {
    terms *pool = terms_new(NULL);
    term t;
    tl_error error;
    const tl_status status = regex_compile(&t, pool, pattern, strlen(pattern), use, &error);
    if (status != TL_OK && status != TL_ERR_UNSUPPORTED) {
        fail_msg("%s: %s", pattern, error.message);
    }
    int code;
    size_t offset;
    const uint32_t options = PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_CIRCUMFLEX |
                             PCRE2_NO_START_OPTIMIZE | PCRE2_NO_AUTO_POSSESS |
                             PCRE2_NO_DOTSTAR_ANCHOR |
                             (use == REGEX_OUTPUT ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0);
    pcre2_code *peer =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &code, &offset, NULL);
    assert_non_null(peer);
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    pcre2_match_context *limits = pcre2_match_context_create(NULL);
    pcre2_set_match_limit(limits, 20000);  // a few patterns would backtrack for seconds
    buffer text = {0};
    for (int round = 0; status == TL_OK && round < 150; round++) {
        buffer_append_text(&text, "");
        buffer_truncate(&text, 0);
        term state = t;
        for (uint64_t left = random_next(seed) % 9; left > 0; left--) {
            const char *letter = letters[random_next(seed) % count];
            for (int tries = round % 2 * 8; tries > 0 && !term_derive(pool, state, *letter);
                 tries--) {
                letter = letters[random_next(seed) % count];
            }
            state = term_derive_text(pool, state, letter, strlen(letter));
            buffer_append_text(&text, letter);
        }
        const int found = pcre2_match(peer, (PCRE2_SPTR)text.data, text.size, 0, 0, match, limits);
        if (found >= PCRE2_ERROR_NOMATCH && matches(pool, t, use, text.data) != (found >= 0)) {
            fail_msg("use %d: /%s/ on '%s': PCRE2 gives %d", use, pattern, text.data, found);
        }
    }
    assert_int_equal(terms_status(pool, &error), TL_OK);
    buffer_free(&text);
    pcre2_match_context_free(limits);
    pcre2_match_data_free(match);
    pcre2_code_free(peer);
    terms_free(pool);
    return status == TL_OK;
}

static void write_random(buffer *out, uint64_t *seed, int depth) {
    static const char *const ATOMS[] = {"a",    "a",      "b",   "A",      " ",   "é",
                                        "\\n",  "\"",     ".",   "\\w",    "\\W", "[ab]",
                                        "[^a]", "[\\sé]", "\\d", "\\p{Lu}"};
    static const char *const ASSERTIONS[] = {"^",       "$",       "\\b",       "\\B",     "^",
                                             "$",       "\\A",     "\\z",       "(?<=a)",  "(?<!b)",
                                             "(?<!ab)", "(?<=a.)", "(?<=^a|b)", "(?<!\\s)"};
    static const char *const GROUPS[] = {"(", "(?:", "(", "(?=", "(?!", "(?i:", "(?s:", "(?m:"};
    static const char *const COUNTS[] = {"",   "",    "",      "",     "*",     "+",     "?",
                                         "*?", "{2}", "{0,2}", "{2,}", "{1,5}", "{0,4}?"};
    for (uint64_t left = random_next(seed) % 4 + (depth == 0); left > 0; left--) {
        const uint64_t kind = random_next(seed) % 12;
        const char *group = PICK(seed, GROUPS);
        if (kind < 2) {
            buffer_append_text(out, PICK(seed, ASSERTIONS));
        } else if (kind < 3) {
            buffer_append_text(out, "|");
        } else if (kind < 7 && depth < 3) {
            buffer_append_text(out, group);
            write_random(out, seed, depth + 1);
            buffer_printf(out, ")%s", strpbrk(group, "=!") ? "" : PICK(seed, COUNTS));
        } else {
            buffer_append_text(out, PICK(seed, ATOMS));
            buffer_append_text(out, PICK(seed, COUNTS));
        }
    }
}

TEST(random_patterns_match_what_pcre2_matches) {
    static const char *const LETTERS[] = {"a", "a", "b", "A", " ", "é", "É", "\n", "\"", "1"};
    enum { PATTERNS = 4000 };
    uint64_t seed = random_start(1);
    int compiled = 0;
    for (int i = 0; i < PATTERNS; i++) {
        buffer pattern = {0};
        write_random(&pattern, &seed, 0);
        compiled += agrees(pattern.data, (regex_use)(i % 2), LETTERS, COUNT_OF(LETTERS), &seed);
        buffer_free(&pattern);
    }
    assert_in_range(compiled, PATTERNS * 8 / 10, PATTERNS);
}

TEST(common_idioms_are_honoured) {
    static const char *const LETTERS[] = {"a", "b", "B", "1", "-", ".", ",",
                                          " ", "{", "]", "σ", "Σ", "中"};
    static const char *const PATTERNS[] = {
        "^(?!ab$).*$",
        "^(?=.*\\d)(?=.*[A-Z])(?!.*\\s).{3,6}$",
        "^((?!ab).)*$",
        "^-((?!a\\.).)*,$",
        "^[a-z](?:[a-z]|-(?=[a-z])){0,380}$",
        "^((?!-)[a-z-]{1,63}(?<!-)\\.)+[a-z]+$",
        "^(\\d+(,|$))+$",
        "^((^|,)a)*$",
        "^(\\d\\.?\\b){3}$",
        "^(?!b).*(?<!\\.a)(?<!ab)$",
        "(?<=a-)b+",
        "\\bab?\\b",
        "(?x) a + # letters\n [ ] (?#digit) \\d",
        "(?i)(?P<word>[a-b]+)(?-i)B|ς",
        "[[:upper:][:punct:]]+[[:^alpha:]]",
        "a{|a{1|{a}|]|\\x{4E2D}\\x61\\055",
        "\\p{L}\\P{Ll}\\pN?[\\p{^L}a]",
    };
    uint64_t seed = random_start(2);
    for (size_t i = 0; i < COUNT_OF(PATTERNS) * 20; i++) {
        if (!agrees(PATTERNS[i / 20], (regex_use)(i % 2), LETTERS, COUNT_OF(LETTERS), &seed)) {
            fail_msg("%s is refused", PATTERNS[i / 20]);
        }
    }
}

TEST(ecma_262_holds_where_pcre2_differs) {
    static const struct {
        const char *pattern;
        const char *good;
        const char *bad;
    } CASES[] = {
        {"^.$", "\x7F", "\r"},
        {"^.$", "😀", "\xE2\x80\xA8"},
        {"^\\s$", "\xEF\xBB\xBF", "\xC2\x85"},
        {"^a$", "a", "a\n"},
        {"^\\uD83D\\uDE00+$", "😀😀", "😁"},
        {"^[\\u{1F600}-\\uD83D\\uDE02]$", "😁", "😃"},
        {"^[^]$|[]", "\n", ""},
        {"^[\\w-.]+$", "a-.", ","},
        {"^\\cJ[\\b]\\v$", "\n\b\v", "\n\b\n"},
        {"^\\p{Letter}\\p{gc=Nd}\\p{Co}$", "é৪\xF3\xB0\x80\x81", "é৪\xF1\xB0\x80\x81"},
        {"(?i)^s$", "S", "ſ"},
    };
    terms *pool = terms_new(NULL);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        term t;
        const char *pattern = CASES[i].pattern;
        ASSERT_OK(regex_compile(&t, pool, pattern, strlen(pattern), REGEX_SCHEMA, &error));
        assert_true(matches(pool, t, REGEX_SCHEMA, CASES[i].good));
        assert_false(matches(pool, t, REGEX_SCHEMA, CASES[i].bad));
    }
    terms_free(pool);
}

TEST(repeats_of_a_class_keep_the_form_that_masks_know) {
    terms *pool = terms_new(NULL);
    const term letter = term_characters(pool, &(code_range){'a', 'z'}, 1, SPELLING_JSON);
    const term any = term_repeat(pool, term_any_character(pool, SPELLING_JSON), 0, TERM_UNBOUNDED);
    const struct {
        const char *pattern;
        term expected;
    } cases[] = {
        {"^[a-z]{5,1000000}$", term_repeat(pool, letter, 5, 1000000)},
        {"^[a-z]+", term_concat(pool, letter, any)},
        {"^[\\s\\S]*$", any},
        {".*", any},
        {"", any},
        {"a^", TERM_NOTHING},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        term t;
        const char *pattern = cases[i].pattern;
        ASSERT_OK(regex_compile(&t, pool, pattern, strlen(pattern), REGEX_SCHEMA, &error));
        assert_int_equal(t, cases[i].expected);
    }
    terms_free(pool);
}

TEST(an_ambiguous_repeat_counts_exactly_in_linear_space) {
    enum { ROUNDS = 20000 };
    static const char PATTERN[] = "(a|aa){20000}";
    terms *pool = terms_new(NULL);
    term t = TERM_NOTHING;
    ASSERT_OK(regex_compile(&t, pool, PATTERN, strlen(PATTERN), REGEX_OUTPUT, &error));
    for (int length = 1; length <= 2 * ROUNDS + 1; length++) {
        t = term_derive(pool, t, 'a');
        assert_int_equal(term_accepts(pool, t), length >= ROUNDS && length <= 2 * ROUNDS);
    }
    assert_false(terms_are_worn(pool));
    terms_free(pool);
}

TEST(a_refusal_names_the_construct_and_its_position) {
    static const struct {
        const char *pattern;
        tl_status status;
        const char *words;
    } CASES[] = {
        {"é(a", TL_ERR_FORMAT, "an unclosed (, at character 2"},
        {"a)", TL_ERR_FORMAT, "an unopened ), at character 2"},
        {"[a-", TL_ERR_FORMAT, "an unclosed ["},
        {"[b-a]", TL_ERR_FORMAT, "range that runs backwards"},
        {"a{2,1}", TL_ERR_FORMAT, "count that runs backwards"},
        {"a**", TL_ERR_FORMAT, "nothing to repeat, at character 3"},
        {"a\\", TL_ERR_FORMAT, "backslash"},
        {"\\u12", TL_ERR_FORMAT, "hexadecimal"},
        {"\\x{110000}", TL_ERR_FORMAT, "hexadecimal"},
        {"\\p{L", TL_ERR_FORMAT, "unfinished"},
        {"(?<a", TL_ERR_FORMAT, "group name"},
        {"a\xFF", TL_ERR_FORMAT, "invalid UTF-8, at character 2"},
        {"[[:letter:]]", TL_ERR_FORMAT, "POSIX"},
        {"(a)\\1", TL_ERR_UNSUPPORTED, "back-reference cannot be enforced, at character 4"},
        {"(?P<a>b)(?P=a)", TL_ERR_UNSUPPORTED, "back-reference"},
        {"a++", TL_ERR_UNSUPPORTED, "possessive"},
        {"(?>a)", TL_ERR_UNSUPPORTED, "atomic"},
        {"\\Ka", TL_ERR_UNSUPPORTED, "\\K"},
        {"\\p{Nope}", TL_ERR_UNSUPPORTED, "property"},
        {"a{,3}", TL_ERR_UNSUPPORTED, "{0,n}"},
        {"(a(?<=ba)|c)d", TL_ERR_UNSUPPORTED, "look-behind"},
        {"^(a+\\b.?)*$", TL_ERR_UNSUPPORTED, "\\b"},
        {"a{99999999999}", TL_ERR_LIMIT, "1,000,000,000"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        ASSERT_FAILS(compile(CASES[i].pattern, REGEX_SCHEMA, &error), CASES[i].status,
                     CASES[i].words);
    }
}

TEST(size_and_nesting_are_limited) {
    enum { MOST = 1 << 20 };
    char *pattern = calloc(MOST + 2, 1);
    assert_non_null(pattern);
    memset(pattern, '(', 200);
    memset(pattern + 200, ')', 200);
    ASSERT_OK(compile(pattern, REGEX_OUTPUT, &error));
    memset(pattern, '(', MOST);
    ASSERT_FAILS(compile(pattern, REGEX_OUTPUT, &error), TL_ERR_LIMIT, "200 deep");
    memset(pattern, 'a', MOST + 1);
    ASSERT_FAILS(compile(pattern, REGEX_OUTPUT, &error), TL_ERR_LIMIT, "1 MiB");
    free(pattern);
    ASSERT_OK(compile("(a|b)*a(a|b){30}", REGEX_OUTPUT, &error));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_patterns_match_what_pcre2_matches),
        cmocka_unit_test(common_idioms_are_honoured),
        cmocka_unit_test(ecma_262_holds_where_pcre2_differs),
        cmocka_unit_test(repeats_of_a_class_keep_the_form_that_masks_know),
        cmocka_unit_test(an_ambiguous_repeat_counts_exactly_in_linear_space),
        cmocka_unit_test(a_refusal_names_the_construct_and_its_position),
        cmocka_unit_test(size_and_nesting_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

// Each hand-written splitter against PCRE2 on the pattern that it stands for.
#include <utf8proc.h>

#include "base/random.h"
#include "helpers.h"
#include "tokenizer/pattern.h"

// Every kind of character that a pattern tells apart, and broken UTF-8.
static const char *const parts[] = {
    " ",      " ",      " ",        "\n",     "\r",     "\t",     "\v",       "\x1C", "\xC2\x85",
    "\u00A0", "\u2003", "\u2028",   "\u180E", "\u3000", "'",      "'",        "'",    "s",
    "S",      "\u017F", "t",        "M",      "d",      "re",     "vE",       "l",    "L",
    "e",      "a",      "Z",        "é",      "É",      "\u01C5", "\u02B0",   "织",   "\u0301",
    "\u0903", "\u20DD", "1",        "23",     "٣",      "½",      "\u2167",   "/",    ".",
    "_",      "\x7F",   "\xC2\xAD", "🧵",   "\uE000", "\xFF",   "\xE2\x96",
};

typedef struct rivals {
    pattern by_hand;
    pattern compiled;
} rivals;

static void compare(const rivals *pair, const buffer *sample) {
    const fragment text = {.data = sample->data, .size = sample->size};
    matcher state = {0};
    ASSERT_OK(matcher_start(&state, text, &error));
    pattern_scan ours = {.text = text};
    pattern_scan theirs = {.text = text};
    for (bool expected = true; expected;) {
        bool found = false;
        ASSERT_OK(pattern_next(&found, &ours, &pair->by_hand, &state, &error));
        ASSERT_OK(pattern_next(&expected, &theirs, &pair->compiled, &state, &error));
        if (found != expected ||
            (found && (ours.start != theirs.start || ours.end != theirs.end))) {
            fail_msg("%s differs at %zu of \"%s\"", pair->by_hand.source, theirs.start, text.data);
        }
    }
    matcher_free(&state);
}

static void for_each_splitter(void (*check)(const rivals *pair)) {
    for (size_t i = 0; splitter_source(i); i++) {
        const char *source = splitter_source(i);
        buffer grouped = {0};  // no splitter is spelt so
        assert_true(buffer_printf(&grouped, "(?:%s)", source));
        rivals pair = {{.source = source, .size = strlen(source), .is_regex = true},
                       {.source = grouped.data, .size = grouped.size, .is_regex = true}};
        ASSERT_OK(pattern_compile(&pair.by_hand, &error));
        ASSERT_OK(pattern_compile(&pair.compiled, &error));
        assert_true(pair.by_hand.by_hand && !pair.compiled.by_hand);
        check(&pair);
        pattern_free(&pair.compiled);
        buffer_free(&grouped);
    }
}

// Each text draws on a few parts only, so that runs and contractions are common.
static void check_random_texts(const rivals *pair) {
    uint64_t stream = random_start(1);
    buffer text = {0};
    for (int round = 0; round < 20000; round++) {
        const char *few[5];
        for (size_t i = 0; i < COUNT_OF(few); i++) {
            few[i] = parts[random_next(&stream) % COUNT_OF(parts)];
        }
        buffer_truncate(&text, 0);
        for (int left = 1 + round % 24; left > 0; left--) {
            assert_true(buffer_append_text(&text, few[random_next(&stream) % COUNT_OF(few)]));
        }
        compare(pair, &text);
    }
    buffer_free(&text);
}

// Blocks whose categories are the same in every Unicode version that the two libraries may have.
static void check_single_characters(const rivals *pair) {
    static const int32_t blocks[][2] = {{0, 0x24F}, {0x2000, 0x206F}};
    static const char *const before[] = {"'", "'l", "'r", "a", "A", "1", ".", " ", "\n"};
    buffer text = {0};
    for (size_t block = 0; block < COUNT_OF(blocks); block++) {
        for (int32_t code = blocks[block][0]; code <= blocks[block][1]; code++) {
            uint8_t bytes[4];
            const size_t size = (size_t)utf8proc_encode_char(code, bytes);
            buffer_truncate(&text, 0);
            for (size_t i = 0; i < COUNT_OF(before); i++) {
                assert_true(buffer_printf(&text, "x%s", before[i]) &&
                            buffer_append(&text, bytes, size) && buffer_append_text(&text, "e"));
            }
            compare(pair, &text);
        }
    }
    buffer_free(&text);
}

TEST(splitters_match_as_pcre2_on_random_texts) {
    for_each_splitter(check_random_texts);
}

TEST(splitters_class_characters_as_pcre2) {
    for_each_splitter(check_single_characters);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(splitters_match_as_pcre2_on_random_texts),
        cmocka_unit_test(splitters_class_characters_as_pcre2),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

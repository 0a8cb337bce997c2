// Grammars: their syntax and limits, and random ones against a recogniser that works on spans.
#include <stdlib.h>

#include "guide/grammar/grammar.h"
#include "guide/harness.h"
#include "guide/term/nodes.h"

static tl_status compile(terms **pool, term *start, const char *source, tl_error *error) {
    *pool = terms_new(NULL);
    return grammar_compile(start, *pool, source, strlen(source), "g.gbnf", error);
}

static void assert_texts(const char *source, const char *const *good, const char *const *bad) {
    terms *pool = NULL;
    term start = TERM_NOTHING;
    ASSERT_OK(compile(&pool, &start, source, &error));
    for (int wanted = 0; wanted < 2; wanted++) {
        for (const char *const *text = wanted ? good : bad; *text; text++) {
            if (term_matches(pool, start, *text, strlen(*text)) != wanted) {
                fail_msg("%.200s is wrong about %.200s", source, *text);
            }
        }
    }
    ASSERT_OK(terms_status(pool, &error));
    terms_free(pool);
}

static void assert_refused(const char *source, tl_status status, const char *words) {
    terms *pool = NULL;
    ASSERT_FAILS(compile(&pool, &(term){0}, source, &error), status, words);
    terms_free(pool);
}

static void append_times(buffer *out, const char *text, int times) {
    assert_true(buffer_append_text(out, ""));
    for (int i = 0; i < times; i++) {
        assert_true(buffer_append_text(out, text));
    }
}

TEST(each_construct_means_what_it_says) {
    assert_texts("root ::= \"\\x41\\u00e9\\U0001F600\\t\\n\\r\\\\\\\"\\[\\]\\-#\"",
                 WORDS("Aé😀\t\n\r\\\"[]-#"), WORDS("A"));
    assert_texts("root ::= \"\\xe9\"", WORDS("é"), WORDS("\xe9"));
    assert_texts("root ::= [-a-cぁ-ゟ\\]^+-]", WORDS("-", "b", "の", "]", "^", "+"),
                 WORDS("d", ",", "ノ", ""));
    assert_texts("root ::= [^\\na] .", WORDS("é\n", "b😀"), WORDS("ab", "\nb", "b", "b\xff"));
    assert_texts("root ::= [b-\\UFFFFFFFF]", WORDS("😀"), WORDS("a", "\xed\xa0\x80"));
    assert_texts("root ::= \"ab\"{2} \"c\"{ 1 , } \"d\" {0,2} \"e\"{0}", WORDS("ababc", "ababccdd"),
                 WORDS("abbc", "abab", "ababcddd", "ababce"));
    assert_texts("root ::= \"a\"{2}+ \"b\"+?", WORDS("aa", "aaaabb"), WORDS("aaa", ""));
    assert_texts("root ::= | \"a\" | () \"\" \"b\"", WORDS("", "a", "b"), WORDS("ab"));
    assert_texts("root ::=", WORDS(""), WORDS("a"));
    assert_texts("A-1_b::=\"x\"\nroot::=A-1_b\"y\"", WORDS("xy"), WORDS("x"));
}

TEST(line_ends_and_a_byte_order_mark_change_nothing) {
    static const char *const LINES[] = {
        "# top",   "",         "root ::=", "  \"a\" | # or",  "  ( \"b\"", "    other )",
        "  | \"c", "d\"  # e", " \t",      "other ::= \"e\"", NULL};
    for (const char *const *end = WORDS("\n", "\r\n"); *end; end++) {
        buffer source = {0};
        append_times(&source, "\xEF\xBB\xBF", strlen(*end) == 2);
        for (const char *const *line = LINES; *line; line++) {
            assert_true(buffer_printf(&source, "%s%s", *line, *end));
        }
        assert_texts(source.data, WORDS("a", "be", "c\nd"), WORDS("", "b", "c\r\nd"));
        buffer_free(&source);
    }
    assert_texts("root ::= a # c\ra ::= \"a\"\r", WORDS("a"), WORDS(""));
}

TEST(a_fault_is_named_with_its_place) {
    static const char *const FAULTS[][2] = {
        {"", "g.gbnf:1:1: there is no rule named root"},
        {"root ::= \"é\" item", "g.gbnf:1:14: the rule item is not defined"},
        {"\xEF\xBB\xBFroot ::= x", "g.gbnf:1:10: the rule x"},
        {"root ::= \"a\"\nunused ::= x", "2:12: the rule x is not defined"},
        {"\r\nroot ::= \"a\"\r\nroot ::= \"b\"",
         "3:1: the rule root is already defined, in line 2"},
        {"root = \"a\"", "1:1: expected a rule"},
        {"root ::= \"a\"\n  \"b\"", "2:3: expected a rule"},
        {"root ::= a |\na ::= \"a\"", "2:3: ::= within a rule"},
        {"root ::= \"a", "1:10: an unclosed \""},
        {"root ::= [a-", "1:10: an unclosed ["},
        {"root ::= (\"a\"\n", "1:10: an unclosed ("},
        {"root ::= \"a\")", "1:13: an unexpected )"},
        {"root ::= “a”", "1:10: an unexpected “ (U+201C)"},
        {"root ::= []", "1:10: an empty class"},
        {"root ::= [z-a]", "1:11: a range that runs backwards"},
        {"root ::= [\\d]", "1:11: an unknown escape"},
        {"root ::= \"\\", "1:11: an unknown escape"},
        {"root ::= \"\\u12\"", "1:11: \\u needs 4 hexadecimal digits"},
        {"root ::= \"\\ud83d\"", "1:11: a surrogate"},
        {"root ::= \"\xe9\"", "1:11: invalid UTF-8"},
        {"root ::= * \"a\"", "1:10: a quantifier with nothing to repeat"},
        {"root ::= \"a\"{,2}", "1:13: a count must be"},
        {"root ::= \"a\"{3,2}", "1:13: a count that runs backwards"},
    };
    for (size_t i = 0; i < COUNT_OF(FAULTS); i++) {
        assert_refused(FAULTS[i][0], TL_ERR_FORMAT, FAULTS[i][1]);
    }
    for (const char *const *source = WORDS("root ::= <think>", "root ::= <[7]>", "root ::= !<a>*");
         *source; source++) {
        assert_refused(*source, TL_ERR_UNSUPPORTED, "1:10: a token reference");
    }
    assert_refused("\nroot ::= \"a\" root", TL_ERR_ARGUMENT, "2:1: no output can satisfy it");
    assert_refused("root ::= \"a\"{1000000001}", TL_ERR_LIMIT, "1:14: a count above");
}

TEST(large_counts_are_exact) {
    buffer text = {0};
    append_times(&text, "a", 5001);
    assert_texts("root ::= \"a\"{3000,5000} (\"b\" root){0,1000000000}",
                 WORDS(text.data + 1, text.data + 2001), WORDS(text.data, text.data + 2002));
    buffer_free(&text);
}

// Each rule but the last has the `body`, where @ names the next.
static void write_chain(buffer *out, int count, const char *body, const char *last) {
    out->size = 0;
    assert_true(buffer_append_text(out, "root ::= r0\n"));
    for (int i = 0; i < count; i++) {
        assert_true(buffer_printf(out, "r%d ::= ", i));
        for (const char *at = body; *at; at++) {
            assert_true(*at == '@' ? buffer_printf(out, "r%d", i + 1) : buffer_append(out, at, 1));
        }
        assert_true(buffer_append_text(out, "\n"));
    }
    assert_true(buffer_printf(out, "r%d ::= %s\n", count, last));
}

TEST(long_chains_of_rules_work_or_are_refused) {
    enum { RULES = 100000 };
    buffer source = {0};
    buffer text = {0};
    append_times(&text, "a", RULES);
    append_times(&text, "b", RULES);
    write_chain(&source, RULES, "\"a\" @ \"b\"", "");
    assert_texts(source.data, WORDS(text.data), WORDS(text.data + 1));
    write_chain(&source, RULES / 10, "@", "\"a\" root?");
    assert_texts(source.data, WORDS("a", "aaa"), WORDS(""));
    write_chain(&source, 60, "@ @", "\"a\"?");
    assert_texts(source.data, WORDS("", "aaa"), WORDS("b"));
    write_chain(&source, 240, "@ \"a\"? | \"b\"", "\"c\"");
    assert_texts(source.data, WORDS("b", "caa"), WORDS("a"));
    write_chain(&source, 99, "@ \"a\" | \"(\" @ \")\" | \"b\"", "root \"c\"");
    assert_texts(source.data, WORDS("ba", "(b)"), WORDS("bc"));
    write_chain(&source, RULES, "@ \"a\"", "\"b\"");
    assert_refused(source.data, TL_ERR_LIMIT, "more than 500 deep");
    write_chain(&source, RULES, "@ \"a\"", "root | \"b\"");
    assert_refused(source.data, TL_ERR_LIMIT, "more than 100 left-recursive rules");
    append_times(&source, "# sixteen bytes\n", 1 << 18);
    assert_refused(source.data, TL_ERR_LIMIT, "g.gbnf: the grammar is longer than 4 MiB");
    buffer_free(&source);
    buffer_free(&text);
}

TEST(nesting_stops_at_256) {
    for (int depth = 256; depth <= 257; depth++) {
        for (int parentheses = 0; parentheses < 2; parentheses++) {
            buffer source = {0};
            append_times(&source, "root ::= ", 1);
            append_times(&source, "(", parentheses * depth);
            append_times(&source, "\"a\"", 1);
            append_times(&source, parentheses ? " \"b\"?)" : "?", depth);
            if (depth == 256) {
                assert_texts(source.data, WORDS("a"), WORDS("aa"));
            } else {
                assert_refused(source.data, TL_ERR_LIMIT, "nested more than 256 deep");
            }
            buffer_free(&source);
        }
    }
}

TEST(common_ambiguity_needs_few_states) {
    static const char *const CASES[][3] = {
        {"root ::= root \"+\" root | \"1\"", "1+", "1"},
        {"root ::= root root | \"a\"", "a", ""},
        {"root ::= root root | \"(\" root \")\" |", "(()())", ""},
        {"root ::= sum | \"-\" root | \"(\" root \")\" | \"1\"\nsum ::= root [+*] root", "-(1+1)*",
         "1"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        terms *pool = NULL;
        term start = TERM_NOTHING;
        buffer text = {0};
        append_times(&text, CASES[i][1], 10000);
        append_times(&text, CASES[i][2], 1);
        ASSERT_OK(compile(&pool, &start, CASES[i][0], &error));
        assert_true(term_matches(pool, start, text.data, text.size));
        assert_in_range(pool->count, 1, 100);
        buffer_free(&text);
        terms_free(pool);
    }
}

TEST(the_worst_ambiguity_adds_few_terms_for_each_byte) {
    enum { BYTES = 100 };
    terms *pool = NULL;
    term start = TERM_NOTHING;
    buffer text = {0};
    append_times(&text, "ccbc", BYTES / 4);
    ASSERT_OK(compile(&pool, &start,
                      "root ::= r \"c\" | \"c\"+ root{2,3}\nr ::= \"b\"? | root | root+ r? r+",
                      &error));
    assert_true(term_matches(pool, start, text.data, text.size));
    assert_in_range(pool->count, 1, 100 * BYTES);
    buffer_free(&text);
    terms_free(pool);
}

// Random grammars over a and b.

enum { MOST_RULES = 5, MOST_PIECES = 400, LONGEST = 7 };

typedef struct piece {
    char kind;  // a, b, e for empty, [ for either letter, r for a rule, or one of & | {
    int left;   // or the rule
    int right;
    int least;
    int most;  // -1 for no bound
} piece;

typedef struct sample {
    uint64_t random;
    int rule_count;
    int bodies[MOST_RULES];
    piece pieces[MOST_PIECES];
    int count;
    buffer source;
} sample;

static int pick(sample *self, int count) {
    return (int)(random_uniform(&self->random) * count);
}

static int invent(sample *self, int depth, bool bare) {
    const char *kinds = depth == 0 ? "aabbe[rrrr" : bare ? "|||&{" : "ab[rrr&&&&&|{";
    piece made = {.kind = kinds[pick(self, (int)strlen(kinds))]};
    if (made.kind == 'r') {
        made.left = pick(self, self->rule_count);
        assert_true(buffer_printf(&self->source, " root%.0d", made.left));
    } else if (strchr("&|{", made.kind)) {
        append_times(&self->source, " (", !bare);
        made.left = invent(self, depth - 1, false);
        if (made.kind == '{') {
            made.least = pick(self, 5) / 2;
            made.most = pick(self, 2) ? -1 : made.least + pick(self, 3);
            assert_true(buffer_printf(&self->source, made.most < 0 ? "{%d,}" : "{%d,%d}",
                                      made.least, made.most));
        } else {
            append_times(&self->source, " |", made.kind == '|');
            made.right = invent(self, depth - 1, false);
        }
        append_times(&self->source, ")", !bare);
    } else {
        append_times(&self->source, " [ab]", made.kind == '[');
        append_times(&self->source, " \"\"", made.kind == 'e');
        append_times(&self->source, " \"a\"", made.kind == 'a');
        append_times(&self->source, " \"b\"", made.kind == 'b');
    }
    self->pieces[self->count] = made;
    return self->count++;
}

static void invent_grammar(sample *self, uint64_t seed) {
    buffer_free(&self->source);
    *self = (sample){.random = random_start(seed)};
    self->rule_count = 1 + pick(self, MOST_RULES);
    for (int rule = 0; rule < self->rule_count; rule++) {
        assert_true(buffer_printf(&self->source, "\nroot%.0d ::=", rule));
        self->bodies[rule] = invent(self, 1 + pick(self, 4), true);
    }
}

// For each start in a text, a bit for each end. Place size + 1 lies past the text, where any letter
// keeps a piece, so a span that ends there shows that the text can be continued.
typedef uint32_t spans[32];

static uint32_t follow(uint32_t starts, const spans next) {
    uint32_t ends = 0;
    for (; starts; starts &= starts - 1) {
        ends |= next[__builtin_ctz(starts)];
    }
    return ends;
}

static uint32_t ends_of(const sample *self, const piece *it, spans *known, const char *text,
                        int size, int start) {
    uint32_t ends = 1U << start;
    switch (it->kind) {
        case 'e':
            return ends;
        case 'r':
            return known[self->bodies[it->left]][start];
        case '|':
            return known[it->left][start] | known[it->right][start];
        case '&':
            return follow(known[it->left][start], known[it->right]);
        case '{':
            for (int round = 0; round < (it->most < 0 ? it->least + size + 2 : it->most); round++) {
                ends = follow(ends, known[it->left]) | (round < it->least ? 0 : ends);
            }
            return ends;
        default:
            if (start >= size) {
                return 2U << size;
            }
            return it->kind == '[' || it->kind == text[start] ? ends << 1 : 0;
    }
}

enum { DEAD, UNFINISHED, COMPLETE };

static int recognise(const sample *self, const char *text, int size) {
    spans known[MOST_PIECES] = {{0}};
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = 0; i < self->count; i++) {
            for (int start = 0; start <= size + 1; start++) {
                const uint32_t ends = ends_of(self, &self->pieces[i], known, text, size, start);
                grew |= ends != known[i][start];
                known[i][start] = ends;
            }
        }
    }
    const uint32_t ends = known[self->bodies[0]][0] >> size;
    return ends & 1 ? COMPLETE : ends ? UNFINISHED : DEAD;
}

// Compares all texts that start with `text`. Gives the bytes that the shortest of them adds.
static distance compare_from(const sample *self, terms *pool, term state, char *text, int size) {
    const int verdict = term_accepts(pool, state) ? COMPLETE : state ? UNFINISHED : DEAD;
    if (verdict != recognise(self, text, size)) {
        fail_msg("%s\nis wrong about \"%.*s\"", self->source.data, size, text);
    }
    distance least = verdict == COMPLETE ? 0 : DISTANCE_NONE;
    for (char letter = 'a'; verdict != DEAD && letter <= 'b'; letter++) {
        const term next = term_derive(pool, state, (uint8_t)letter);
        text[size] = letter;
        const distance rest = size < LONGEST ? compare_from(self, pool, next, text, size + 1)
                                             : term_shortest(pool, next);
        least = MIN(least, distance_add(rest, 1));
    }
    assert_int_equal(term_shortest(pool, state), least);
    return least;
}

TEST(random_grammars_have_their_texts_and_no_dead_ends) {
    sample made = {0};
    int compiled = 0;
    for (uint64_t seed = 0; seed < 1500; seed++) {
        invent_grammar(&made, seed);
        term start = TERM_NOTHING;
        tl_error cause;
        terms *pool = terms_new(NULL);
        const tl_status status =
            grammar_compile(&start, pool, made.source.data, made.source.size, "g.gbnf", &cause);
        assert_true(status == TL_OK || status == TL_ERR_ARGUMENT);
        compiled += status == TL_OK;
        compare_from(&made, pool, start, (char[LONGEST + 1]){0}, 0);
        ASSERT_OK(terms_status(pool, &error));
        terms_free(pool);
    }
    assert_in_range(compiled, 1000, 1499);
    buffer_free(&made.source);
}

static const char *const VOCABULARY[] = {"a", "b", "ab", "ba", "aa", "bbb", "aab", NULL};

// Takes a random token of the mask, after checking each. False for the end token.
static bool take_any(sample *self, tl_guide_state *state, buffer *text) {
    uint32_t free_mask = 0;
    uint32_t mask = 0;
    ASSERT_OK(tl_guide_mask(&free_mask, state, TL_GUIDE_IGNORE_BUDGET, &error));
    ASSERT_OK(tl_guide_mask(&mask, state, 0, &error));
    const size_t size = text->size;
    assert_int_equal(free_mask & 1, recognise(self, text->data, (int)size) == COMPLETE);
    for (size_t i = 0; VOCABULARY[i]; i++) {
        append_times(text, VOCABULARY[i], 1);
        assert_int_equal(free_mask >> (i + 1) & 1,
                         recognise(self, text->data, (int)text->size) != DEAD);
        text->size = size;
    }
    assert_true(mask != 0 && (mask & ~free_mask) == 0);
    tl_token token = END;
    while (mask > 1 && (token == END || !(mask >> token & 1))) {
        token = pick(self, COUNT_OF(VOCABULARY));
    }
    ASSERT_OK(tl_guide_advance(state, token, &error));
    append_times(text, token == END ? "" : VOCABULARY[token - 1], 1);
    return token != END;
}

TEST(random_grammars_have_exact_masks_and_finish_within_the_budget) {
    tl_tokenizer *tokenizer = only_words(VOCABULARY);
    sample made = {0};
    int finished = 0;
    for (uint64_t seed = 2000; seed < 2600; seed++) {
        invent_grammar(&made, seed);
        const size_t budget = 1 + (size_t)pick(&made, 8);
        tl_guide *guide = NULL;
        tl_guide_state *walk = NULL;
        tl_error cause;
        if (tl_guide_from_grammar(&guide, tokenizer, made.source.data, made.source.size, DEFAULTS,
                                  &cause) == TL_OK &&
            tl_guide_start(&walk, guide, budget, &cause) == TL_OK) {
            buffer text = {0};
            for (size_t taken = 0; take_any(&made, walk, &text); taken++) {
                assert_true(taken < budget);
            }
            assert_int_equal(recognise(&made, text.data, (int)text.size), COMPLETE);
            finished++;
            buffer_free(&text);
        }
        tl_guide_state_free(walk);
        tl_guide_free(guide);
    }
    assert_in_range(finished, 400, 600);
    buffer_free(&made.source);
    tl_tokenizer_free(tokenizer);
}

TEST(masks_hold_where_a_repeat_of_rules_starts_with_a_wide_class) {
    static const char SOURCE[] = "root ::= (\"(\" root \")\" | [a-z]+ \";\"){1,2} \".\"?";
    tl_tokenizer *tokenizer = only_words(WORDS("ab", ";", "(", ")", ".", "a;b", ";a;a", "a;)"));
    tl_guide *guide = NULL;
    ASSERT_OK(tl_guide_from_grammar(&guide, tokenizer, SOURCE, strlen(SOURCE), DEFAULTS, &error));
    tl_guide_state *walk = start_and_release(guide, TL_NO_BUDGET);
    assert_allowed(walk, tokenizer, 0, WORDS("ab", "(", "a;b"));
    take(walk, tokenizer, WORDS("(", "ab", ";"));
    assert_allowed(walk, tokenizer, 0, WORDS("ab", "(", ")", ".", "a;)"));
    tl_guide_state_free(walk);
    tl_tokenizer_free(tokenizer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_construct_means_what_it_says),
        cmocka_unit_test(line_ends_and_a_byte_order_mark_change_nothing),
        cmocka_unit_test(a_fault_is_named_with_its_place),
        cmocka_unit_test(large_counts_are_exact),
        cmocka_unit_test(long_chains_of_rules_work_or_are_refused),
        cmocka_unit_test(nesting_stops_at_256),
        cmocka_unit_test(common_ambiguity_needs_few_states),
        cmocka_unit_test(the_worst_ambiguity_adds_few_terms_for_each_byte),
        cmocka_unit_test(random_grammars_have_their_texts_and_no_dead_ends),
        cmocka_unit_test(random_grammars_have_exact_masks_and_finish_within_the_budget),
        cmocka_unit_test(masks_hold_where_a_repeat_of_rules_starts_with_a_wide_class),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

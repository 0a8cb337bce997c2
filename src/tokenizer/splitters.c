// Each matcher follows the alternatives of its pattern in order, over kinds of character.
#include "tokenizer/splitters.h"

#include <stdint.h>
#include <string.h>
#include <utf8proc.h>

#include "base/sizes.h"
#include "tokenizer/characters.h"
#include "tokenizer/known_patterns.h"

// One bit each, so that a class of a pattern is a mask. The end of the text has none.
enum {
    CAPITAL = 1,   // Lu, Lt
    SMALL = 2,     // Ll
    CASELESS = 4,  // Lm, Lo
    MARK = 8,
    NUMBER = 16,
    LINE_BREAK = 32,  // \r, \n
    BLANK = 64,       // all other white space
    SYMBOL = 128,     // all the rest

    LETTER = CAPITAL | SMALL | CASELESS,
    SPACE = LINE_BREAK | BLANK,
    OTHER = MARK | SYMBOL,  // [^\s\p{L}\p{N}]
};

#define WITHIN(code, first, last) ((code) >= (first) && (code) <= (last))
#define ASCII_KIND(code)                                 \
    (WITHIN(code, 'a', 'z')                 ? SMALL      \
     : WITHIN(code, 'A', 'Z')               ? CAPITAL    \
     : WITHIN(code, '0', '9')               ? NUMBER     \
     : (code) == '\r' || (code) == '\n'     ? LINE_BREAK \
     : (code) == ' ' || WITHIN(code, 9, 12) ? BLANK      \
                                            : SYMBOL)
#define KINDS_4(at) ASCII_KIND(at), ASCII_KIND((at) + 1), ASCII_KIND((at) + 2), ASCII_KIND((at) + 3)
#define KINDS_16(at) KINDS_4(at), KINDS_4((at) + 4), KINDS_4((at) + 8), KINDS_4((at) + 12)
#define KINDS_64(at) KINDS_16(at), KINDS_16((at) + 16), KINDS_16((at) + 32), KINDS_16((at) + 48)

// A byte beyond ASCII has none.
static const uint8_t byte_kinds[256] = {KINDS_64(0), KINDS_64(64)};

// A category that is left out is SYMBOL.
static const uint8_t category_kinds[UTF8PROC_CATEGORY_CO + 1] = {
    [UTF8PROC_CATEGORY_LU] = CAPITAL,  [UTF8PROC_CATEGORY_LT] = CAPITAL,
    [UTF8PROC_CATEGORY_LL] = SMALL,    [UTF8PROC_CATEGORY_LM] = CASELESS,
    [UTF8PROC_CATEGORY_LO] = CASELESS, [UTF8PROC_CATEGORY_MN] = MARK,
    [UTF8PROC_CATEGORY_MC] = MARK,     [UTF8PROC_CATEGORY_ME] = MARK,
    [UTF8PROC_CATEGORY_ND] = NUMBER,   [UTF8PROC_CATEGORY_NL] = NUMBER,
    [UTF8PROC_CATEGORY_NO] = NUMBER,   [UTF8PROC_CATEGORY_ZS] = BLANK,
    [UTF8PROC_CATEGORY_ZL] = BLANK,    [UTF8PROC_CATEGORY_ZP] = BLANK,
};

typedef enum contractions {
    NO_CONTRACTIONS,
    SMALL_CONTRACTIONS,
    ASCII_CONTRACTIONS,   // in either case
    FOLDED_CONTRACTIONS,  // and with U+017F, which folds to s
} contractions;

typedef const uint8_t *position;

struct splitter {
    const char *source;
    position (*match)(const splitter *self, position at, position end);  // gives the match's end
    size_t most_digits;
    contractions endings;
    bool keeps_last_spaces;  // white space that ends the text is not cut after a line break
};

typedef struct character {
    unsigned kind;
    unsigned size;
} character;

static character wide_character_at(position at, position end) {
    int32_t code = 0;
    const size_t size = character_first((const char *)at, (size_t)(end - at), &code);
    const unsigned kind = code == 0x85 ? BLANK : category_kinds[utf8proc_category(code)];
    return (character){kind ? kind : SYMBOL, (unsigned)size};
}

static inline character character_at(position at, position end) {
    if (at == end) {
        return (character){0, 0};
    }
    return *at < 0x80 ? (character){byte_kinds[*at], 1} : wide_character_at(at, end);
}

// [kinds]*
static inline position past_run(position at, position end, unsigned kinds) {
    for (;;) {
        while (at < end && byte_kinds[*at] & kinds) {
            at++;
        }
        if (at == end || *at < 0x80) {
            return at;
        }
        const character next = wide_character_at(at, end);
        if (!(next.kind & kinds)) {
            return at;
        }
        at += next.size;
    }
}

// What follows the apostrophe of 's, 't, 'm, 'd, 're, 've or 'll; 0 for anything else.
static size_t ending_size(contractions endings, position at, position end) {
    const unsigned lowered = endings == SMALL_CONTRACTIONS ? 0 : 0x20;
    const unsigned first = at < end ? at[0] | lowered : 0;
    const unsigned second = end - at > 1 ? at[1] | lowered : 0;
    if (first == 's' || first == 't' || first == 'm' || first == 'd') {
        return 1;
    }
    const bool long_s = end - at > 1 && at[0] == 0xC5 && at[1] == 0xBF;
    const bool two = ((first == 'r' || first == 'v') && second == 'e') ||
                     (first == 'l' && second == 'l') || (long_s && endings == FOLDED_CONTRACTIONS);
    return two ? 2 : 0;
}

// `at` itself if there is none.
static inline position past_contraction(const splitter *self, position at, position end) {
    if (at == end || *at != '\'' || self->endings == NO_CONTRACTIONS) {
        return at;
    }
    const size_t size = ending_size(self->endings, at + 1, end);
    return size > 0 ? at + 1 + size : at;
}

// \s+(?!\S)|\s+ in the run of white space from `at` to `after`: its last character is left for the
// next word.
static position past_spaces(position at, position after, position end) {
    position last = after - 1;
    while (last > at && (*last & 0xC0) == 0x80) {
        last--;
    }
    return after == end || last == at ? after : last;
}

// \p{N}{1,most}
static position past_digits(const splitter *self, position at, position end) {
    for (size_t count = 0; count < self->most_digits; count++) {
        const character next = character_at(at, end);
        if (next.kind != NUMBER) {
            break;
        }
        at += next.size;
    }
    return at;
}

static position match_gpt2(const splitter *self, position at, position end) {
    const position contraction = past_contraction(self, at, end);
    if (contraction > at) {
        return contraction;
    }
    const position body = at + (*at == ' ');
    const character first = character_at(body, end);
    if (first.kind & LETTER) {
        return past_run(body + first.size, end, LETTER);
    }
    if (first.kind & (NUMBER | OTHER)) {
        return past_run(body + first.size, end, first.kind == NUMBER ? NUMBER : OTHER);
    }
    return past_spaces(at, past_run(body, end, SPACE), end);
}

// The alternatives that later patterns share after their words. Symbols take the line breaks after
// them, and any `glued` bytes among those.
static position match_rest(const splitter *self, position at, position end, uint8_t glued) {
    if (character_at(at, end).kind == NUMBER) {
        return past_digits(self, at, end);
    }
    const position body = at + (*at == ' ');
    position after = past_run(body, end, OTHER);
    if (after > body) {
        while (after < end && (byte_kinds[*after] == LINE_BREAK || *after == glued)) {
            after++;
        }
        return after;
    }
    after = past_run(body, end, SPACE);
    position line = after;
    while (line > at && byte_kinds[line[-1]] != LINE_BREAK) {
        line--;
    }
    const bool cut = line > at && !(self->keeps_last_spaces && after == end);
    return cut ? line : past_spaces(at, after, end);
}

static position match_words(const splitter *self, position at, position end) {
    const position contraction = past_contraction(self, at, end);
    if (contraction > at) {
        return contraction;
    }
    const character first = character_at(at, end);
    const position second = at + first.size;
    if (first.kind & (LETTER | OTHER | BLANK)) {
        const position after = past_run(second, end, LETTER);
        if (after > second || first.kind & LETTER) {
            return after;
        }
    }
    return match_rest(self, at, end, '\n');
}

// Capitals and then small letters, where marks and caseless letters count as either. Without a
// small letter, the word ends at the last of those that can stand for one.
static position past_cased_word(position at, position end) {
    position last_either = NULL;
    character next = character_at(at, end);
    for (; next.kind & (CAPITAL | CASELESS | MARK); next = character_at(at, end)) {
        at += next.size;
        last_either = next.kind == CAPITAL ? last_either : at;
    }
    if (next.kind == SMALL) {
        return past_run(at + next.size, end, SMALL | CASELESS | MARK);
    }
    return last_either ? last_either : at;
}

static position match_cased_words(const splitter *self, position at, position end) {
    const character first = character_at(at, end);
    const position body = first.kind & (SYMBOL | BLANK) ? at + first.size : at;
    const position after = past_cased_word(body, end);
    return after > body ? past_contraction(self, after, end) : match_rest(self, at, end, '/');
}

static const splitter splitters[] = {
    {GPT2_PATTERN, match_gpt2, 0, SMALL_CONTRACTIONS, false},
    {"'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+",
     match_gpt2, 0, SMALL_CONTRACTIONS, false},
    {"'(?:[sdmt]|ll|ve|re)| ?\\p{L}++| ?\\p{N}++| ?[^\\s\\p{L}\\p{N}]++|\\s++\\z|\\s+(?!\\S)|\\s",
     match_gpt2, 0, SMALL_CONTRACTIONS, false},
    {QWEN2_PATTERN, match_words, 1, FOLDED_CONTRACTIONS, false},
    {WORDS_PATTERN(CASELESS_CONTRACTIONS, "\\p{N}{1,3}"), match_words, 3, FOLDED_CONTRACTIONS,
     false},
    {WORDS_PATTERN(SPELT_CONTRACTIONS, "\\p{N}"), match_words, 1, ASCII_CONTRACTIONS, false},
    {WORDS_PATTERN(SPELT_CONTRACTIONS, "\\p{N}{1,3}"), match_words, 3, ASCII_CONTRACTIONS, false},
    {CL100K_PATTERN, match_words, 3, FOLDED_CONTRACTIONS, true},
    {O200K_PATTERN, match_cased_words, 3, FOLDED_CONTRACTIONS, false},
    {CASED_WORDS_PATTERN("", "\\p{N}"), match_cased_words, 1, NO_CONTRACTIONS, false},
    {"\\p{N}", past_digits, 1, NO_CONTRACTIONS, false},
    {"\\p{N}{1,3}", past_digits, 3, NO_CONTRACTIONS, false},
    {"\\p{N}+", past_digits, SIZE_MAX, NO_CONTRACTIONS, false},
};

const char *splitter_source(size_t index) {
    return index < COUNT_OF(splitters) ? splitters[index].source : NULL;
}

const splitter *splitter_find(const char *source, size_t size) {
    for (size_t i = 0; i < COUNT_OF(splitters); i++) {
        if (strlen(splitters[i].source) == size && memcmp(splitters[i].source, source, size) == 0) {
            return &splitters[i];
        }
    }
    return NULL;
}

bool splitter_matches_everywhere(const splitter *self) {
    return self->match != past_digits;
}

size_t splitter_match(const splitter *self, const char *text, size_t size, size_t *start) {
    const position first = (position)text;
    if (!splitter_matches_everywhere(self)) {
        *start = (size_t)(past_run(first + *start, first + size, ~(unsigned)NUMBER) - first);
    }
    return (size_t)(self->match(self, first + *start, first + size) - first);
}

size_t splitter_ends(const splitter *self, const char *text, size_t size, uint32_t *ends,
                     size_t most) {
    const position first = (position)text;
    size_t count = 0;
    for (position at = first; at < first + size && count < most;) {
        at = self->match(self, at, first + size);
        ends[count++] = (uint32_t)(at - first);
    }
    return count;
}

// Operations on sets of code points, and the sets that Unicode names.
#include "guide/regex/code_set.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <utf8proc.h>

#include "base/sizes.h"

enum { LAST_CASED = 0x1E943 };

void code_set_add(code_set *self, uint32_t first, uint32_t last) {
    if (RESERVE(self->ranges, self->capacity, self->count + 1)) {
        self->ranges[self->count++] = (code_range){first, last};
    } else {
        self->failed = true;
    }
}

void code_set_add_ranges(code_set *self, const code_range *ranges, size_t count) {
    for (size_t i = 0; i < count; i++) {
        code_set_add(self, ranges[i].first, ranges[i].last);
    }
}

static int compare_ranges(const void *a, const void *b) {
    return (int)((const code_range *)a)->first - (int)((const code_range *)b)->first;
}

void code_set_normalize(code_set *self) {
    if (self->count < 2) {
        return;
    }
    qsort(self->ranges, self->count, sizeof *self->ranges, compare_ranges);
    code_range *kept = self->ranges;
    for (const code_range *range = kept + 1; range < self->ranges + self->count; range++) {
        if (range->first <= kept->last + 1) {
            kept->last = MAX(kept->last, range->last);
        } else {
            *++kept = *range;
        }
    }
    self->count = (size_t)(kept - self->ranges) + 1;
}

void code_set_invert(code_set *self) {
    code_set_normalize(self);
    size_t kept = 0;
    uint32_t next = 0;
    for (size_t i = 0; i < self->count; i++) {
        const code_range range = self->ranges[i];
        if (range.first > next) {
            self->ranges[kept++] = (code_range){next, range.first - 1};
        }
        next = range.last + 1;
    }
    self->count = kept;
    if (next <= LAST_CODE_POINT) {
        code_set_add(self, next, LAST_CODE_POINT);
    }
}

void code_set_free(code_set *self) {
    free(self->ranges);
    *self = (code_set){0};
}

static bool is_named(const char *word, const char *name, size_t size) {
    return strlen(word) == size && strncasecmp(word, name, size) == 0;
}

// A bit for each utf8proc_category_t that the name covers.
static uint32_t categories_named(const char *name, size_t size) {
#define ONE(category) (1U << UTF8PROC_CATEGORY_##category)
#define SPAN(first, last) (2 * ONE(last) - ONE(first))
    static const struct {
        const char *brief;
        const char *full;
        uint32_t categories;
    } NAMES[] = {
        {"L", "Letter", SPAN(LU, LO)},
        {"LC", "Cased_Letter", SPAN(LU, LT)},
        {"Lu", "Uppercase_Letter", ONE(LU)},
        {"Ll", "Lowercase_Letter", ONE(LL)},
        {"Lt", "Titlecase_Letter", ONE(LT)},
        {"Lm", "Modifier_Letter", ONE(LM)},
        {"Lo", "Other_Letter", ONE(LO)},
        {"M", "Mark", SPAN(MN, ME)},
        {"Mn", "Nonspacing_Mark", ONE(MN)},
        {"Mc", "Spacing_Mark", ONE(MC)},
        {"Me", "Enclosing_Mark", ONE(ME)},
        {"N", "Number", SPAN(ND, NO)},
        {"Nd", "Decimal_Number", ONE(ND)},
        {"Nd", "digit", ONE(ND)},
        {"Nl", "Letter_Number", ONE(NL)},
        {"No", "Other_Number", ONE(NO)},
        {"P", "Punctuation", SPAN(PC, PO)},
        {"P", "punct", SPAN(PC, PO)},
        {"Pc", "Connector_Punctuation", ONE(PC)},
        {"Pd", "Dash_Punctuation", ONE(PD)},
        {"Ps", "Open_Punctuation", ONE(PS)},
        {"Pe", "Close_Punctuation", ONE(PE)},
        {"Pi", "Initial_Punctuation", ONE(PI)},
        {"Pf", "Final_Punctuation", ONE(PF)},
        {"Po", "Other_Punctuation", ONE(PO)},
        {"S", "Symbol", SPAN(SM, SO)},
        {"Sm", "Math_Symbol", ONE(SM)},
        {"Sc", "Currency_Symbol", ONE(SC)},
        {"Sk", "Modifier_Symbol", ONE(SK)},
        {"So", "Other_Symbol", ONE(SO)},
        {"Z", "Separator", SPAN(ZS, ZP)},
        {"Zs", "Space_Separator", ONE(ZS)},
        {"Zl", "Line_Separator", ONE(ZL)},
        {"Zp", "Paragraph_Separator", ONE(ZP)},
        {"C", "Other", SPAN(CC, CO) | ONE(CN)},
        {"Cc", "Control", ONE(CC)},
        {"Cf", "Format", ONE(CF)},
        {"Cs", "Surrogate", ONE(CS)},
        {"Co", "Private_Use", ONE(CO)},
        {"Cn", "Unassigned", ONE(CN)},
        {"Any", "Any", SPAN(CN, CO)},
        {"Assigned", "Assigned", SPAN(LU, CO)},
    };
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (is_named(NAMES[i].brief, name, size) || is_named(NAMES[i].full, name, size)) {
            return NAMES[i].categories;
        }
    }
    return 0;
}

// The last code point that is sure to have the category of `code`.
static uint32_t end_of_run(uint32_t code) {
    static const code_range UNIFORM[] = {
        {0x40000, 0xDFFFF}, {0xE1000, 0xEFFFF}, {0xF0000, 0xFFFFD}, {0x100000, 0x10FFFD}};
    for (size_t i = 0; code >= UNIFORM[0].first && i < COUNT_OF(UNIFORM); i++) {
        if (code == UNIFORM[i].first) {
            return UNIFORM[i].last;
        }
    }
    return code;
}

bool code_set_add_property(code_set *self, const char *name, size_t size) {
    const char *equals = memchr(name, '=', size);
    const size_t key = equals ? (size_t)(equals - name) : 0;
    if (is_named("gc", name, key) || is_named("General_Category", name, key)) {
        name += key + 1;
        size -= key + 1;
    }
    if (is_named("ASCII", name, size)) {
        code_set_add(self, 0, 0x7F);
        return true;
    }
    const uint32_t categories = categories_named(name, size);
    uint32_t first = 0;
    for (uint32_t code = 0; categories && code <= LAST_CODE_POINT + 1;
         code = end_of_run(code) + 1) {
        if (code > LAST_CODE_POINT || !(categories >> utf8proc_category((int32_t)code) & 1)) {
            if (first < code) {
                code_set_add(self, first, code - 1);
            }
            first = end_of_run(code) + 1;
        }
    }
    return categories != 0;
}

static int compare_to_range(const void *code, const void *range) {
    const uint32_t value = *(const uint32_t *)code;
    const code_range *it = range;
    return (value > it->last) - (value < it->first);
}

// For each pair of `folds`, adds one side if the set has the other.
static void add_partners(code_set *self, const code_set *folds, bool forwards) {
    code_set_normalize(self);
    const size_t count = self->count;
    for (size_t i = 0; i < folds->count; i++) {
        const uint32_t from = forwards ? folds->ranges[i].first : folds->ranges[i].last;
        const uint32_t to = forwards ? folds->ranges[i].last : folds->ranges[i].first;
        if (bsearch(&from, self->ranges, count, sizeof *self->ranges, compare_to_range)) {
            code_set_add(self, to, to);
        }
    }
}

void code_set_add_cases(code_set *self, code_set *folds) {
    bool ascii = true;
    for (size_t i = self->count; i-- > 0;) {
        const code_range range = self->ranges[i];
        ascii = ascii && range.last < 0x80;
        for (uint32_t a = 'A'; a <= 'a'; a += 'a' - 'A') {
            if (range.first < a + 26 && range.last >= a) {
                code_set_add(self, MAX(range.first, a) ^ 0x20, MIN(range.last, a + 25) ^ 0x20);
            }
        }
    }
    if (ascii) {
        return;
    }
    // The table holds pairs, not ranges: a letter, and the one that stands for all its cases.
    const bool known = folds->count > 0;
    for (int32_t code = 0x80; !known && code <= LAST_CASED; code++) {
        const int32_t folded = utf8proc_tolower(utf8proc_toupper(code));
        if (folded != code && folded >= 0x80) {
            code_set_add(folds, (uint32_t)code, (uint32_t)folded);
        }
    }
    self->failed |= folds->failed;
    add_partners(self, folds, true);
    add_partners(self, folds, false);
}

int64_t hexadecimal_value(const char *at, const char *end, size_t count) {
    char digits[9] = {0};
    if (count == 0 || count >= sizeof digits || count > (size_t)(end - at)) {
        return -1;
    }
    memcpy(digits, at, count);
    return strspn(digits, "0123456789abcdefABCDEF") == count ? strtoll(digits, NULL, 16) : -1;
}

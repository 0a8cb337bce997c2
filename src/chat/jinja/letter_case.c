// Python's changes of letter case, which may turn one character into several.
#include <utf8proc.h>

#include "chat/jinja/strings.h"

enum { DOTTED_I = 0x130, DOT_ABOVE = 0x307, CAPITAL_SIGMA = 0x3A3, FINAL_SIGMA = 0x3C2 };

static bool is_lower(int32_t code) {
    return utf8proc_category(code) == UTF8PROC_CATEGORY_LL;
}

static bool is_upper(int32_t code) {
    return utf8proc_category(code) == UTF8PROC_CATEGORY_LU;
}

static bool is_cased(int32_t code) {
    return is_lower(code) || is_upper(code) || utf8proc_category(code) == UTF8PROC_CATEGORY_LT;
}

static bool starts_word(int32_t previous) {
    return python_is_space(previous) ||
           (previous > 0 && previous < 0x80 && strchr("-({[<", previous));
}

// CASE_LOWER, CASE_UPPER, CASE_FOLDED or CASE_TITLE for one character.
static letter_case choose_case(letter_case wanted, int32_t previous, int32_t code, bool first) {
    switch (wanted) {
        case CASE_SWAPPED:
            return is_lower(code) ? CASE_UPPER : CASE_LOWER;
        case CASE_CAPITALIZED:
            return first ? CASE_TITLE : CASE_LOWER;
        case CASE_TITLE:
            return is_cased(previous) ? CASE_LOWER : CASE_TITLE;
        case CASE_WORDS:
            return first || starts_word(previous) ? CASE_UPPER : CASE_LOWER;
        default:
            return wanted;
    }
}

// Gives how many characters it wrote.
static int convert_character(int32_t out[4], int32_t code, letter_case wanted) {
    if (wanted == CASE_LOWER) {
        out[0] = utf8proc_tolower(code);
        out[1] = DOT_ABOVE;
        return code == DOTTED_I ? 2 : 1;
    }
    // A small letter that folds to several, such as a ligature, has as many capitals.
    const int count = (int)utf8proc_decompose_char(code, out, 4, UTF8PROC_CASEFOLD, NULL);
    if (wanted == CASE_FOLDED) {
        return count;
    }
    if (count == 1 || is_upper(code)) {
        out[0] = wanted == CASE_TITLE ? utf8proc_totitle(code) : utf8proc_toupper(code);
        return 1;
    }
    for (int i = 0; i < (wanted == CASE_TITLE ? 1 : count); i++) {
        out[i] = utf8proc_toupper(out[i]);
    }
    return count;
}

value string_recase(machine *m, value self, letter_case wanted) {
    value result = string_of("");
    size_t copied = 0;
    int32_t previous = 0;
    machine_spend(m, self.size);
    for (size_t at = 0; at < self.size;) {
        const size_t start = at;
        const int32_t code = string_next(self, &at);
        const letter_case chosen = choose_case(wanted, previous, code, start == 0);
        int32_t converted[4];
        const int count = convert_character(converted, code, chosen);
        if (code == CAPITAL_SIGMA && chosen == CASE_LOWER && is_cased(previous)) {
            size_t ahead = at;
            if (at == self.size || !is_cased(string_next(self, &ahead))) {
                converted[0] = FINAL_SIGMA;
            }
        }
        if (count != 1 || converted[0] != code) {
            string_append(m, &result, string_part(self, copied, start));
            for (int i = 0; i < count; i++) {
                string_append_code(m, &result, converted[i], string_untrusted(self, start));
            }
            copied = at;
        }
        previous = code;
    }
    string_append(m, &result, string_part(self, copied, self.size));
    result.markup = self.markup;
    return result;
}

bool string_has_case(machine *m, value self, letter_case wanted) {
    bool any = false;
    bool in_word = false;
    for (size_t at = 0; at < self.size;) {
        machine_spend(m, 1);
        const int32_t code = string_next(self, &at);
        const bool small = wanted == CASE_TITLE ? in_word : wanted == CASE_LOWER;
        in_word = is_cased(code);
        if (in_word && is_lower(code) != small) {
            return false;
        }
        any |= in_word;
    }
    return any;
}

// Strings of valid UTF-8 that know which of their bytes are untrusted. Offsets count bytes.
#ifndef CHAT_JINJA_STRINGS_H
#define CHAT_JINJA_STRINGS_H

#include "chat/jinja/value.h"

#define NOWHERE SIZE_MAX

// Both borrow their bytes, and are trusted.
value string_over(const char *bytes, size_t size);
value string_of(const char *text);

static inline bool string_is(value self, const char *text) {
    return self.size > 0 && self.bytes[0] == text[0] && strlen(text) == self.size &&
           memcmp(self.bytes, text, self.size) == 0;
}

static inline value string_part(value self, size_t start, size_t end) {
    self.bytes += start;
    self.size = end - start;
    return self;
}

static inline bool string_untrusted(value self, size_t at) {
    return self.store ? self.store->marks[self.bytes - self.store->data + at] : self.untrusted;
}

void string_append(machine *m, value *self, value tail);
void string_append_text(machine *m, value *self, const char *lasting_text);
void string_append_copy(machine *m, value *self, const char *bytes, size_t size, bool untrusted);
void string_append_code(machine *m, value *self, int32_t code, bool untrusted);

// For short results, such as a number or an escape.
void string_printf(machine *m, value *self, bool untrusted, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

value string_repeat(machine *m, value self, int64_t times);

// The character at `*at`, or the one before it; each moves `*at` over that character.
int32_t string_next(value self, size_t *at);
int32_t string_previous(value self, size_t *at);

size_t string_length(machine *m, value self);

// Where the character `index` starts; a negative one counts from the end. NOWHERE if it lies
// outside, but the end itself has an offset.
size_t string_offset(machine *m, value self, int64_t index);

// NOWHERE if there is no match.
size_t string_find(machine *m, value self, value needle, size_t from);
size_t string_find_last(machine *m, value self, value needle);

bool python_is_space(int32_t code);
bool python_is_printable(int32_t code);

enum { SIDE_LEFT = 1, SIDE_RIGHT = 2, SIDE_BOTH = 3 };

// Strips white space unless `characters` is given.
value string_strip(machine *m, value self, value characters, int sides);

// Fills `sides` with `fill` up to `width` characters.
value string_pad(machine *m, value self, int64_t width, value fill, int sides);

// A negative `limit` replaces all.
value string_replace(machine *m, value self, value old, value replacement, int64_t limit);

// `items` is a list of strings.
value string_join(machine *m, value separator, value items);
value string_lines(machine *m, value self, bool keep_ends);

// For HTML. Gives markup, and leaves markup as it is.
value string_escape(machine *m, value self);

typedef enum letter_case {
    CASE_LOWER,
    CASE_UPPER,
    CASE_FOLDED,
    CASE_SWAPPED,
    CASE_CAPITALIZED,
    CASE_TITLE,  // str.title
    CASE_WORDS,  // Jinja's filter `title`
} letter_case;

value string_recase(machine *m, value self, letter_case wanted);

// CASE_LOWER, CASE_UPPER or CASE_TITLE.
bool string_has_case(machine *m, value self, letter_case wanted);

#endif

// Sets of Unicode characters as terms over bytes.
#ifndef GUIDE_TERM_CHARACTERS_H
#define GUIDE_TERM_CHARACTERS_H

#include "guide/term/term.h"

enum { LAST_CODE_POINT = 0x10FFFF };

typedef enum spelling {
    SPELLING_UTF8,
    // Inside a JSON string, with one spelling for each character: UTF-8, but \" \\ \b \f \n \r \t,
    // and \u00xx in lower case for the other controls. Equal strings then have equal bytes.
    SPELLING_JSON,
} spelling;

typedef struct code_range {
    uint32_t first;
    uint32_t last;
} code_range;

// One character from any of the ranges, which may overlap. Surrogates are left out.
term term_characters(terms *self, const code_range *ranges, size_t count, spelling how);

term term_any_character(terms *self, spelling how);

// Any one character of a JSON string, in every spelling that JSON has for it. Masks for a repeat of
// this, or of term_any_character in SPELLING_JSON, cost next to nothing.
term term_any_json_spelling(terms *self);

// Appends valid UTF-8 in SPELLING_JSON, without quotes.
bool append_json_spelling(buffer *out, const char *text, size_t size);

#endif

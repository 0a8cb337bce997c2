// Sets of code points, as lists of ranges.
#ifndef GUIDE_REGEX_CODE_SET_H
#define GUIDE_REGEX_CODE_SET_H

#include "guide/term/characters.h"

// Starts as {0}. Running out of memory sets `failed`, which stays set.
typedef struct code_set {
    code_range *ranges;
    size_t count;
    size_t capacity;
    bool failed;
} code_set;

void code_set_add(code_set *self, uint32_t first, uint32_t last);
void code_set_add_ranges(code_set *self, const code_range *ranges, size_t count);

// Sorts the ranges and joins those that touch.
void code_set_normalize(code_set *self);
void code_set_invert(code_set *self);
void code_set_free(code_set *self);

// Adds a general category or another property of Unicode. False if the name is unknown.
bool code_set_add_property(code_set *self, const char *name, size_t size);

// Adds the other cases of each letter, never across the border of ASCII. `folds` starts as {0} and
// keeps a table for later calls.
void code_set_add_cases(code_set *self, code_set *folds);

// The value of exactly `count` hexadecimal digits, at most 8, of the text before `end`; or -1.
int64_t hexadecimal_value(const char *at, const char *end, size_t count);

#endif

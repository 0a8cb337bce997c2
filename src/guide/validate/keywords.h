// The keywords of JSON Schema: their drafts, the form of their values, and their checks.
#ifndef GUIDE_VALIDATE_KEYWORDS_H
#define GUIDE_VALIDATE_KEYWORDS_H

#include "base/json.h"

typedef enum schema_draft {
    DRAFT_4 = 1,
    DRAFT_6 = 2,
    DRAFT_7 = 4,
    DRAFT_2019 = 8,
    DRAFT_2020 = 16,
    DRAFT_UNSTATED = 32,  // 2020-12, and the older spellings that cannot be mistaken
    SINCE_2020 = DRAFT_2020 | DRAFT_UNSTATED,
    SINCE_2019 = DRAFT_2019 | SINCE_2020,
    SINCE_7 = DRAFT_7 | SINCE_2019,
    SINCE_6 = DRAFT_6 | SINCE_7,
    ALL_DRAFTS = DRAFT_4 | SINCE_6,
    RECURSIVE_DRAFTS = DRAFT_2019 | DRAFT_UNSTATED,  // those with "$recursiveRef"
} schema_draft;

// The types of JSON Schema, as bits.
enum {
    IS_NULL = 1,
    IS_BOOLEAN = 2,
    IS_NUMBER = 4,
    IS_STRING = 8,
    IS_ARRAY = 16,
    IS_OBJECT = 32,
    IS_INTEGER = 64,
    IS_ANY = 127,
};

typedef enum value_form {
    FORM_ANY,
    FORM_BOOLEAN,
    FORM_NUMBER,
    FORM_DIVISOR,
    FORM_COUNT,
    FORM_TYPES,
    FORM_CHOICES,
    FORM_NAMES,
    FORM_NAMES_BY_NAME,
    FORM_PATTERN,
    FORM_FORMAT,
    FORM_REFERENCE,
    FORM_SCHEMA,  // this one and those after it hold subschemas
    FORM_SCHEMAS,
    FORM_SCHEMAS_BY_NAME,
    FORM_SCHEMAS_BY_PATTERN,
    FORM_DEPENDENCIES,
    FORM_DEFINITIONS,
} value_form;

// What a bound refuses, as bits.
enum { REFUSE_BELOW = 1, REFUSE_EQUAL = 2, REFUSE_ABOVE = 4 };

typedef struct keyword_rule keyword_rule;
typedef struct value_visit value_visit;
typedef bool keyword_check(const value_visit *at, const keyword_rule *rule);

// Where a keyword has several rows, the first that fits the draft and the value holds.
typedef struct keyword_row {  // NOLINT(clang-analyzer-optin.performance.Padding): in reading order
    const char *name;
    unsigned drafts;
    value_form form;
    unsigned applies_to;   // IS_* bits
    keyword_check *check;  // NULL if another keyword reads it
    unsigned refuses;
    const char *partner;  // a keyword beside it that changes its meaning
} keyword_row;

// In the order of checking, up to a row without a name.
extern const keyword_row KEYWORD_ROWS[];

// NULL if `value` has the form; otherwise what it must be, such as "a number".
const char *form_mismatch(value_form form, json_t *value);

// The IS_* bit that a JSON string names, or 0.
unsigned type_bit_named(const json_t *name);

// The bit of a value's type; never IS_INTEGER.
unsigned type_bit_of(const json_t *value);

#endif

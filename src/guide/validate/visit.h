// Checking one value of a document against one subschema.
#ifndef GUIDE_VALIDATE_VISIT_H
#define GUIDE_VALIDATE_VISIT_H

#include "guide/validate/member.h"
#include "guide/validate/validator.h"

enum { MOST_DIVISOR_DIGITS = 100, PROGRESS_PER_LEVEL = 4 };

// The state of one call of tl_validator_check.
typedef struct validation {
    const tl_validator *validator;
    tl_error *error;
    tl_status halted;  // not TL_OK once no verdict can be given
    int trials;        // open ones; a refusal within a trial writes no message
    int progress;      // how far the last refusal got into the document: see visit_refuse
    size_t steps;
    size_t name_serial;  // tells property names apart, whose values may share an address
    size_t name_count;
    interner scopes;
    pointer_table verdicts;
    arena memory;
    buffer key;
    string_matcher matcher;
} validation;

struct value_visit {
    validation *run;
    const value_visit *outer;
    const subschema *node;
    json_t *value;
    const json_place *place;
    bool *evaluated;  // for each item or member; NULL if no "unevaluated" keyword will ask
    uint32_t scope;   // the resources with dynamic anchors that led here: a number of `scopes` + 1
    int depth;
};

tl_status visit_document(const tl_validator *validator, json_t *document, tl_error *error);

// Checks the same value against `schema`, for `keyword`. What it evaluates counts if it passes.
bool visit_in_place(const value_visit *at, const char *keyword, const json_t *schema);

// Checks an item or member. `step` is its place, and `position` the mark that it gets if it passes.
bool visit_part(const value_visit *at, const char *keyword, const json_t *schema, json_t *part,
                json_place step, size_t position);

// Each gives false. A halt ends the whole validation.
bool visit_refuse(const value_visit *at, const char *keyword, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool visit_halt(const value_visit *at, tl_status status, const char *cause);
bool visit_out_of_memory(const value_visit *at);

// Whether `code` matches somewhere in the text. It may halt.
bool visit_search(const value_visit *at, const pcre2_code *code, const char *text, size_t size);

// A count in a schema, which stops at SIZE_MAX; `absent` for NULL.
size_t schema_count_value(const json_t *value, size_t absent);

keyword_check judge_type, judge_const, judge_enum, judge_bound, judge_multiple, judge_size,
    judge_pattern, judge_format;
keyword_check judge_first_items, judge_other_items, judge_additional_items, judge_contains,
    judge_unique, judge_properties, judge_required, judge_pattern_properties,
    judge_additional_properties, judge_property_names, judge_dependencies, judge_unevaluated;
keyword_check judge_all_of, judge_any_of, judge_one_of, judge_not, judge_if, judge_reference;

#endif

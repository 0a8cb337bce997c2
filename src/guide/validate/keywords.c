// The table of keywords, and the forms that their values must have.
#include "guide/validate/keywords.h"

#include <string.h>

#include "guide/validate/visit.h"

enum {
    OLD_BOUNDS = DRAFT_4 | DRAFT_UNSTATED,
    OLD_TUPLES = ALL_DRAFTS & ~DRAFT_2020,
    AT_LEAST = REFUSE_BELOW,
    AT_MOST = REFUSE_ABOVE,
};

const keyword_row KEYWORD_ROWS[] = {
    {"type", ALL_DRAFTS, FORM_TYPES, IS_ANY, judge_type, 0, NULL},
    {"const", SINCE_6, FORM_ANY, IS_ANY, judge_const, 0, NULL},
    {"enum", ALL_DRAFTS, FORM_CHOICES, IS_ANY, judge_enum, 0, NULL},

    {"minimum", ALL_DRAFTS, FORM_NUMBER, IS_NUMBER, judge_bound, AT_LEAST, "exclusiveMinimum"},
    {"maximum", ALL_DRAFTS, FORM_NUMBER, IS_NUMBER, judge_bound, AT_MOST, "exclusiveMaximum"},
    {"exclusiveMinimum", SINCE_6, FORM_NUMBER, IS_NUMBER, judge_bound, AT_LEAST | REFUSE_EQUAL,
     NULL},
    {"exclusiveMinimum", OLD_BOUNDS, FORM_BOOLEAN, 0, NULL, 0, NULL},
    {"exclusiveMaximum", SINCE_6, FORM_NUMBER, IS_NUMBER, judge_bound, AT_MOST | REFUSE_EQUAL,
     NULL},
    {"exclusiveMaximum", OLD_BOUNDS, FORM_BOOLEAN, 0, NULL, 0, NULL},
    {"multipleOf", ALL_DRAFTS, FORM_DIVISOR, IS_NUMBER, judge_multiple, 0, NULL},

    {"minLength", ALL_DRAFTS, FORM_COUNT, IS_STRING, judge_size, AT_LEAST, NULL},
    {"maxLength", ALL_DRAFTS, FORM_COUNT, IS_STRING, judge_size, AT_MOST, NULL},
    {"pattern", ALL_DRAFTS, FORM_PATTERN, IS_STRING, judge_pattern, 0, NULL},
    {"format", ALL_DRAFTS, FORM_FORMAT, IS_STRING, judge_format, 0, NULL},

    {"minItems", ALL_DRAFTS, FORM_COUNT, IS_ARRAY, judge_size, AT_LEAST, NULL},
    {"maxItems", ALL_DRAFTS, FORM_COUNT, IS_ARRAY, judge_size, AT_MOST, NULL},
    {"prefixItems", SINCE_2020, FORM_SCHEMAS, IS_ARRAY, judge_first_items, 0, NULL},
    {"items", ALL_DRAFTS, FORM_SCHEMA, IS_ARRAY, judge_other_items, 0, "prefixItems"},
    {"items", OLD_TUPLES, FORM_SCHEMAS, IS_ARRAY, judge_first_items, 0, NULL},
    {"additionalItems", OLD_TUPLES, FORM_SCHEMA, IS_ARRAY, judge_additional_items, 0, "items"},
    {"contains", SINCE_6, FORM_SCHEMA, IS_ARRAY, judge_contains, 0, NULL},
    {"minContains", SINCE_2019, FORM_COUNT, 0, NULL, 0, NULL},
    {"maxContains", SINCE_2019, FORM_COUNT, 0, NULL, 0, NULL},
    {"uniqueItems", ALL_DRAFTS, FORM_BOOLEAN, IS_ARRAY, judge_unique, 0, NULL},

    {"minProperties", ALL_DRAFTS, FORM_COUNT, IS_OBJECT, judge_size, AT_LEAST, NULL},
    {"maxProperties", ALL_DRAFTS, FORM_COUNT, IS_OBJECT, judge_size, AT_MOST, NULL},
    {"properties", ALL_DRAFTS, FORM_SCHEMAS_BY_NAME, IS_OBJECT, judge_properties, 0, NULL},
    {"required", ALL_DRAFTS, FORM_NAMES, IS_OBJECT, judge_required, 0, NULL},
    {"patternProperties", ALL_DRAFTS, FORM_SCHEMAS_BY_PATTERN, IS_OBJECT, judge_pattern_properties,
     0, NULL},
    {"additionalProperties", ALL_DRAFTS, FORM_SCHEMA, IS_OBJECT, judge_additional_properties, 0,
     NULL},
    {"propertyNames", SINCE_6, FORM_SCHEMA, IS_OBJECT, judge_property_names, 0, NULL},
    {"dependencies", ALL_DRAFTS, FORM_DEPENDENCIES, IS_OBJECT, judge_dependencies, 0, NULL},
    {"dependentRequired", SINCE_2019, FORM_NAMES_BY_NAME, IS_OBJECT, judge_dependencies, 0, NULL},
    {"dependentSchemas", SINCE_2019, FORM_SCHEMAS_BY_NAME, IS_OBJECT, judge_dependencies, 0, NULL},

    {"$ref", ALL_DRAFTS, FORM_REFERENCE, IS_ANY, judge_reference, 0, NULL},
    {"$recursiveRef", RECURSIVE_DRAFTS, FORM_REFERENCE, IS_ANY, judge_reference, 0, NULL},
    {"$dynamicRef", SINCE_2020, FORM_REFERENCE, IS_ANY, judge_reference, 0, NULL},
    {"allOf", ALL_DRAFTS, FORM_SCHEMAS, IS_ANY, judge_all_of, 0, NULL},
    {"anyOf", ALL_DRAFTS, FORM_SCHEMAS, IS_ANY, judge_any_of, 0, NULL},
    {"oneOf", ALL_DRAFTS, FORM_SCHEMAS, IS_ANY, judge_one_of, 0, NULL},
    {"not", ALL_DRAFTS, FORM_SCHEMA, IS_ANY, judge_not, 0, NULL},
    {"if", SINCE_7, FORM_SCHEMA, IS_ANY, judge_if, 0, NULL},
    {"then", SINCE_7, FORM_SCHEMA, 0, NULL, 0, NULL},
    {"else", SINCE_7, FORM_SCHEMA, 0, NULL, 0, NULL},

    {"unevaluatedItems", SINCE_2019, FORM_SCHEMA, IS_ARRAY, judge_unevaluated, 0, NULL},
    {"unevaluatedProperties", SINCE_2019, FORM_SCHEMA, IS_OBJECT, judge_unevaluated, 0, NULL},
    {"definitions", ALL_DRAFTS, FORM_DEFINITIONS, 0, NULL, 0, NULL},
    {"$defs", SINCE_2019, FORM_DEFINITIONS, 0, NULL, 0, NULL},
    {0},
};

unsigned type_bit_named(const json_t *name) {
    static const char *const names[] = {"null",  "boolean", "number", "string",
                                        "array", "object",  "integer"};
    for (unsigned i = 0; i < sizeof names / sizeof *names; i++) {
        if (json_string_length(name) == strlen(names[i]) &&
            strcmp(json_string_value(name), names[i]) == 0) {
            return 1U << i;
        }
    }
    return 0;
}

unsigned type_bit_of(const json_t *value) {
    static const unsigned types[] = {
        [JSON_OBJECT] = IS_OBJECT,  [JSON_ARRAY] = IS_ARRAY,  [JSON_STRING] = IS_STRING,
        [JSON_INTEGER] = IS_NUMBER, [JSON_TRUE] = IS_BOOLEAN, [JSON_FALSE] = IS_BOOLEAN,
        [JSON_NULL] = IS_NULL,
    };
    return types[json_typeof(value)];
}

static bool is_names(const json_t *value) {
    bool fits = json_is_array(value);
    for (size_t i = 0; fits && i < json_array_size(value); i++) {
        fits = type_bit_of(json_array_get(value, i)) == IS_STRING;
    }
    return fits;
}

static bool is_types(const json_t *value) {
    bool fits = json_array_size(value) > 0;
    for (size_t i = 0; fits && i < json_array_size(value); i++) {
        fits = type_bit_named(json_array_get(value, i)) != 0;
    }
    return fits || type_bit_named(value) != 0;
}

static bool is_names_by_name(json_t *value, bool or_schemas) {
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        const json_t *member = json_object_iter_value(at);
        if (!is_names(member) && !(or_schemas && type_bit_of(member) & (IS_OBJECT | IS_BOOLEAN))) {
            return false;
        }
    }
    return json_is_object(value);
}

static const char *unless(bool fits, const char *wanted) {
    return fits ? NULL : wanted;
}

const char *form_mismatch(value_form form, json_t *value) {
    const decimal *number = exact_number(value);
    switch (form) {
        case FORM_ANY:
            return NULL;
        case FORM_BOOLEAN:
            return unless(json_is_boolean(value), "true or false");
        case FORM_NUMBER:
            return unless(number, "a number");
        case FORM_DIVISOR:
            return unless(number && !number->negative && number->count > 0 &&
                              number->count <= MOST_DIVISOR_DIGITS,
                          "a number above 0, of at most 100 significant digits");
        case FORM_COUNT:
            return unless(number && !number->negative && decimal_is_integer(number),
                          "a whole number, 0 or more");
        case FORM_TYPES:
            return unless(
                is_types(value),
                "null, boolean, integer, number, string, array or object, in quotes, or an "
                "array of them");
        case FORM_CHOICES:
            return unless(json_is_array(value), "an array");
        case FORM_NAMES:
            return unless(is_names(value), "an array of strings");
        case FORM_NAMES_BY_NAME:
            return unless(is_names_by_name(value, false), "an object of arrays of strings");
        case FORM_DEPENDENCIES:
            return unless(is_names_by_name(value, true),
                          "an object of schemas or arrays of strings");
        case FORM_PATTERN:
        case FORM_FORMAT:
        case FORM_REFERENCE:
            return unless(json_is_string(value), "a string");
        case FORM_SCHEMA:
            return unless(type_bit_of(value) & (IS_OBJECT | IS_BOOLEAN),
                          "a schema: an object, true or false");
        case FORM_SCHEMAS:
            return unless(json_array_size(value) > 0, "an array of one or more schemas");
        default:
            return unless(json_is_object(value), "an object of schemas");
    }
}

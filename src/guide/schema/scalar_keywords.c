// The keywords about types, constants, numbers, strings and sizes.
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/regex/regex.h"
#include "guide/schema/formats.h"
#include "guide/schema/keywords.h"
#include "guide/schema/numbers.h"

static const char *const TYPE_NAMES[] = {
    "null", "boolean", "number", "string", "array", "object", [TYPE_COUNT] = "integer",
};

literal read_type(const keyword_use *use) {
    const bool listed = json_is_array(use->value);
    unsigned types = 0;
    for (size_t i = 0; i < (listed ? json_array_size(use->value) : 1); i++) {
        const char *name = json_string_value(listed ? json_array_get(use->value, i) : use->value);
        size_t type = 0;
        while (name && type < COUNT_OF(TYPE_NAMES) && strcmp(name, TYPE_NAMES[type]) != 0) {
            type++;
        }
        if (!name || type == COUNT_OF(TYPE_NAMES)) {
            return keyword_malformed(use,
                                     "\"null\", \"boolean\", \"integer\", \"number\", \"string\", "
                                     "\"array\", \"object\" or a list of them");
        }
        types |= 1U << type;
    }
    logic *self = use->logic;
    if (types <= ALL_TYPES || types & 1U << TYPE_NUMBER) {
        return formula_types(self, types & ALL_TYPES);
    }
    const literal whole =
        formula_atom(self, IS_INTEGER, TYPE_NUMBER, use->at->draft == DRAFT_4, 0, 0);
    return formula_and(self, formula_types(self, (types & ALL_TYPES) | 1U << TYPE_NUMBER), whole);
}

literal read_equal(const keyword_use *use) {
    if (!use->variant && !json_is_array(use->value)) {
        return keyword_malformed(use, "a list");
    }
    return formula_equal(use->logic, use->value, use->variant);
}

// The variant is the upper bound.
static literal bound_meaning(const keyword_use *use, bool exclusive) {
    if (!exact_number(use->value)) {
        return keyword_malformed(use, exclusive && json_is_boolean(use->value)
                                          ? "a number, unless \"$schema\" names draft 4"
                                          : "a number");
    }
    logic *self = use->logic;
    const constant_id bound = constant_of_scalar(self, use->value);
    const literal below =
        formula_atom(self, BELOW, TYPE_NUMBER, bound, use->variant != exclusive, 0);
    return use->variant ? below : formula_for(self, TYPE_NUMBER, negated(below));
}

literal read_bound(const keyword_use *use) {
    const char *flag = use->variant ? "exclusiveMaximum" : "exclusiveMinimum";
    return bound_meaning(
        use, place_takes(use->at, DRAFT_4) && json_is_true(keyword_value(use->at, flag)));
}

literal read_exclusive_bound(const keyword_use *use) {
    if (json_is_boolean(use->value) && place_takes(use->at, DRAFT_4)) {
        return ALWAYS;
    }
    return use->at->draft > DRAFT_4 ? bound_meaning(use, true)
                                    : keyword_malformed(use, "true or false in draft 4");
}

// The multiples of the least whole multiple of `step`, which has at most ten digits.
static term whole_multiples(terms *pool, const decimal *step, term otherwise) {
    uint64_t least = 0;
    for (size_t i = 0; i < step->count; i++) {
        least = 10 * least + (uint64_t)(step->digits[i] - '0');
    }
    for (int64_t exponent = step->exponent; exponent < 0; exponent++) {
        least /= least % 2 == 0 ? 2 : 1;
        least /= least % 5 == 0 ? 5 : 1;
    }
    for (int64_t zeros = 0; zeros < step->exponent && least <= UINT32_MAX; zeros++) {
        least *= 10;
    }
    return least <= UINT32_MAX ? term_multiple(pool, (uint32_t)least, 0) : otherwise;
}

literal read_multiple(const keyword_use *use) {
    const decimal *step = exact_number(use->value);
    if (!step || step->negative || step->count == 0) {
        return keyword_malformed(use, "a number above 0");
    }
    logic *self = use->logic;
    term multiples;
    if (!numbers_multiple(&multiples, self->pool, step)) {
        return formula_unenforced(self, TYPE_NUMBER, "with so many digits");
    }
    const term whole = whole_multiples(self->pool, step, multiples);
    logic_check_pool(self, self->current);
    return formula_atom(self, MULTIPLE, TYPE_NUMBER, multiples, whole, 0);
}

uint64_t keyword_count(const keyword_use *use) {
    const decimal *number = exact_number(use->value);
    if (!number || number->negative || !decimal_is_integer(number)) {
        keyword_malformed(use, "a whole number, 0 or more");
        return 0;
    }
    uint64_t count = 0;
    for (size_t i = 0; i < number->count + (size_t)number->exponent && count < TERM_UNBOUNDED;
         i++) {
        count = 10 * count + (uint64_t)(i < number->count ? number->digits[i] - '0' : 0);
    }
    return MIN(count, TERM_UNBOUNDED);
}

// The variant is the upper bound.
literal read_size(const keyword_use *use) {
    const literal from =
        formula_size_from(use->logic, use->type, keyword_count(use) + use->variant);
    return use->variant ? formula_for(use->logic, use->type, negated(from)) : from;
}

literal pattern_meaning(const keyword_use *use, const char *pattern, size_t size) {
    logic *self = use->logic;
    term strings = TERM_NOTHING;
    tl_error cause = {0};
    const tl_status status =
        regex_compile(&strings, self->pool, pattern, size, REGEX_SCHEMA, &cause);
    if (status == TL_OK) {
        return formula_atom(self, MATCHES, TYPE_STRING, strings, 0, 0);
    }
    if (status == TL_ERR_UNSUPPORTED) {
        char reason[200];
        snprintf(reason, sizeof reason, "(%.190s)", cause.message);
        return formula_unenforced(self, TYPE_STRING, reason);
    }
    source_fail(&self->source, status, self->current, "has a pattern that cannot be used: %s",
                cause.message);
    return NEVER;
}

literal read_pattern(const keyword_use *use) {
    if (!json_is_string(use->value)) {
        return keyword_malformed(use, "a string");
    }
    return pattern_meaning(use, json_string_value(use->value), json_string_length(use->value));
}

literal read_format(const keyword_use *use) {
    const char *name = json_string_value(use->value);
    if (!name) {
        return keyword_malformed(use, "a string");
    }
    logic *self = use->logic;
    if (!format_is_defined(name)) {
        source_note(&self->source, name, self->current,
                    "is \"%.60s\", which no draft defines, so it has no effect", name);
        return ALWAYS;
    }
    const term strings = format_strings(self->pool, name);
    logic_check_pool(self, self->current);
    return formula_atom(self, IN_FORMAT, TYPE_STRING, strings, 0, 0);
}

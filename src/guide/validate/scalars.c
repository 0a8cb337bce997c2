// The keywords that judge a value without a subschema: its type, its size, numbers and strings.
#include <stdio.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/validate/canonical.h"
#include "guide/validate/visit.h"

enum { SHOWN_BYTES = 60, SHOWN_ZEROS = 12 };

typedef struct shown_value {
    char text[2 * SHOWN_BYTES + 8];
} shown_value;

static void show_number(shown_value *out, const decimal *number) {
    static const char zeros[SHOWN_ZEROS + 1] = "000000000000";
    const char *sign = number->negative ? "-" : "";
    const char *digits = number->count > 0 ? number->digits : "0";
    const int count = (int)MIN(MAX(number->count, 1), SHOWN_BYTES);
    const int64_t whole = (int64_t)number->count + number->exponent;  // digits before the point
    if (number->count > SHOWN_BYTES || number->exponent > SHOWN_ZEROS || whole < -SHOWN_ZEROS) {
        snprintf(out->text, sizeof out->text, "%s%c%s%.*s%se%lld", sign, *digits,
                 count > 1 ? "." : "", count - 1, digits + 1,
                 number->count > SHOWN_BYTES ? "..." : "", (long long)whole - 1);
    } else if (number->exponent >= 0) {
        snprintf(out->text, sizeof out->text, "%s%.*s%.*s", sign, count, digits,
                 (int)number->exponent, zeros);
    } else if (whole > 0) {
        snprintf(out->text, sizeof out->text, "%s%.*s.%.*s", sign, (int)whole, digits,
                 count - (int)whole, digits + whole);
    } else {
        snprintf(out->text, sizeof out->text, "%s0.%.*s%.*s", sign, (int)-whole, zeros, count,
                 digits);
    }
}

static shown_value show(const json_t *value) {
    static const char *const words[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "an array", [JSON_TRUE] = "true",
        [JSON_FALSE] = "false",      [JSON_NULL] = "null",
    };
    shown_value out;
    if (exact_number(value)) {
        show_number(&out, exact_number(value));
    } else if (json_is_string(value)) {
        const char *text = json_string_value(value);
        size_t size = strnlen(text, SHOWN_BYTES);
        while ((text[size] & 0xC0) == 0x80) {
            size--;
        }
        snprintf(out.text, sizeof out.text, "\"%.*s%s\"", (int)size, text,
                 size < json_string_length(value) ? "..." : "");
    } else {
        snprintf(out.text, sizeof out.text, "%s", words[json_typeof(value)]);
    }
    return out;
}

// The message is the value, `relation`, and the keyword's own value, or some of its items.
static bool refuse(const value_visit *at, const keyword_rule *rule, const char *relation) {
    enum { MOST_SHOWN = 5 };
    const char *keyword = rule->keyword->name;
    if (at->run->trials > 0) {
        return visit_refuse(at, keyword, "%s", relation);
    }
    const bool listed = rule->keyword->form != FORM_ANY && json_array_size(rule->value) > 0;
    const size_t count = listed ? json_array_size(rule->value) : 1;
    char list[MOST_SHOWN * (sizeof(shown_value) + 2)];
    char *end = list;
    for (size_t i = 0; i < MIN(count, MOST_SHOWN); i++) {
        end = stpcpy(end, i == 0 ? "" : i + 1 < count ? ", " : " or ");
        end = stpcpy(end, show(listed ? json_array_get(rule->value, i) : rule->value).text);
    }
    return visit_refuse(at, keyword, "%s %s %s%s", show(at->value).text, relation, list,
                        count > MOST_SHOWN ? ", ..." : "");
}

bool judge_type(const value_visit *at, const keyword_rule *rule) {
    unsigned types = type_bit_of(at->value);
    const decimal *number = exact_number(at->value);
    if (number && (at->node->draft == DRAFT_4 ? number->plain : decimal_is_integer(number))) {
        types |= IS_INTEGER;
    }
    unsigned allowed = type_bit_named(rule->value);
    for (size_t i = 0; i < json_array_size(rule->value); i++) {
        allowed |= type_bit_named(json_array_get(rule->value, i));
    }
    if (!(types & allowed) && number && allowed & IS_INTEGER && decimal_is_integer(number)) {
        return visit_refuse(at, "type", "in draft 4, an integer has no point or exponent");
    }
    return types & allowed || refuse(at, rule, "is not of type");
}

static bool refuse_choice(const value_visit *at, const keyword_rule *rule) {
    if (type_bit_of(at->value) & (IS_ARRAY | IS_OBJECT) ||
        (json_is_array(rule->value) && json_array_size(rule->value) == 0)) {
        return visit_refuse(at, rule->keyword->name, "it is no value that the schema gives");
    }
    return refuse(at, rule, "is not");
}

bool judge_const(const value_visit *at, const keyword_rule *rule) {
    return exact_equal(at->value, rule->value) || refuse_choice(at, rule);
}

bool judge_enum(const value_visit *at, const keyword_rule *rule) {
    buffer *key = &at->run->key;
    if (!canonical_key(key, rule->value, at->value)) {
        return visit_out_of_memory(at);
    }
    return interner_find(&at->run->validator->choices, key->data, key->size) != MAP_NONE ||
           refuse_choice(at, rule);
}

bool judge_bound(const value_visit *at, const keyword_rule *rule) {
    const char *partner = rule->keyword->partner;
    const json_t *exclusive = partner ? subschema_value(at->node, partner) : NULL;
    const unsigned refuses = rule->keyword->refuses | (json_is_true(exclusive) ? REFUSE_EQUAL : 0);
    const int order = decimal_compare(exact_number(at->value), exact_number(rule->value));
    if (order == 0) {
        return !(refuses & REFUSE_EQUAL) ||
               refuse(at, rule, refuses & REFUSE_BELOW ? "is not above" : "is not below");
    }
    return !(refuses & (order < 0 ? REFUSE_BELOW : REFUSE_ABOVE)) ||
           refuse(at, rule, order < 0 ? "is below" : "is above");
}

// Long division, for the remainder only. With the digits A and B, and exponents that differ by k,
// it asks whether B divides A x 10^k. A negative k never works, since A does not end in 0; and B
// has fewer than four factors of 2 or 5 for each digit, so a larger k changes nothing.
static bool is_multiple(const decimal *number, const decimal *divisor) {
    if (number->count == 0 || number->exponent < divisor->exponent) {
        return number->count == 0;
    }
    const size_t width = divisor->count + 1;
    const size_t zeros = MIN((size_t)(number->exponent - divisor->exponent), 4 * divisor->count);
    signed char rest[MOST_DIVISOR_DIGITS + 1] = {0};
    signed char step[MOST_DIVISOR_DIGITS + 1] = {0};
    for (size_t i = 1; i < width; i++) {
        step[i] = (signed char)(divisor->digits[i - 1] - '0');
    }
    for (size_t next = 0; next < number->count + zeros; next++) {
        memmove(rest, rest + 1, width - 1);
        rest[width - 1] = (signed char)(next < number->count ? number->digits[next] - '0' : 0);
        while (memcmp(rest, step, width) >= 0) {
            int borrow = 0;
            for (size_t i = width; i-- > 0;) {
                const int digit = rest[i] - step[i] - borrow;
                borrow = digit < 0;
                rest[i] = (signed char)(digit + 10 * borrow);
            }
        }
    }
    return memcmp(rest, (char[sizeof rest]){0}, width) == 0;
}

bool judge_multiple(const value_visit *at, const keyword_rule *rule) {
    return is_multiple(exact_number(at->value), exact_number(rule->value)) ||
           refuse(at, rule, "is not a multiple of");
}

size_t schema_count_value(const json_t *value, size_t absent) {
    const decimal *number = exact_number(value);
    if (!number) {
        return absent;
    }
    size_t count = 0;
    for (size_t i = 0; i < number->count + (size_t)number->exponent; i++) {
        if (count >= SIZE_MAX / 10) {
            return SIZE_MAX;
        }
        count = count * 10 + (size_t)(i < number->count ? number->digits[i] - '0' : 0);
    }
    return count;
}

bool judge_size(const value_visit *at, const keyword_rule *rule) {
    size_t size = json_array_size(at->value) + json_object_size(at->value);
    const char *text = json_string_value(at->value);
    for (size_t i = 0, bytes = json_string_length(at->value); i < bytes; i++) {
        size += (text[i] & 0xC0) != 0x80;
    }
    const size_t bound = schema_count_value(rule->value, 0);
    const bool least = rule->keyword->refuses == REFUSE_BELOW;
    return (least ? size >= bound : size <= bound) ||
           visit_refuse(at, rule->keyword->name, "it has %zu, %s than %zu", size,
                        least ? "fewer" : "more", bound);
}

static bool settle(const value_visit *at, tl_status status) {
    if (status == TL_ERR_LIMIT) {
        return visit_halt(at, status, "a pattern takes too many steps on this string");
    }
    return status == TL_ERR_MEMORY ? visit_out_of_memory(at) : status == TL_OK;
}

bool visit_search(const value_visit *at, const pcre2_code *code, const char *text, size_t size) {
    return at->run->halted == TL_OK &&
           settle(at, string_matcher_search(&at->run->matcher, code, text, size));
}

bool judge_pattern(const value_visit *at, const keyword_rule *rule) {
    return visit_search(at, rule->code, json_string_value(at->value),
                        json_string_length(at->value)) ||
           refuse(at, rule, "does not match");
}

bool judge_format(const value_visit *at, const keyword_rule *rule) {
    const char *text = json_string_value(at->value);
    const size_t size = json_string_length(at->value);
    if (!rule->format) {
        return true;
    }
    return ((!rule->code || visit_search(at, rule->code, text, size)) &&
            (!rule->format->meaning || settle(at, rule->format->meaning(text, size)))) ||
           refuse(at, rule, "is not a valid");
}

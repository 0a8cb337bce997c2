// The operator % on strings, and str.format.
#include <ctype.h>
#include <math.h>
#include <stdio.h>

#include "base/sizes.h"
#include "chat/jinja/access.h"
#include "chat/jinja/operators.h"
#include "chat/jinja/print.h"
#include "chat/jinja/strings.h"

enum { MOST_DECIMALS = 100 };

typedef struct layout {
    value fill;
    char align, sign, grouping, type;  // 0 where not given
    bool prefixed;
    int64_t width;
    int64_t precision;  // -1 where not given
    int64_t least_digits;
} layout;

typedef struct reader {
    machine *m;
    value text;
    size_t at;
} reader;

static bool sees(const reader *r, const char *choices) {
    return r->at < r->text.size && r->text.bytes[r->at] && strchr(choices, r->text.bytes[r->at]);
}

// Takes the next byte if it is one of `choices`; otherwise gives 0.
static char take(reader *r, const char *choices) {
    if (sees(r, choices)) {
        return r->text.bytes[r->at++];
    }
    return 0;
}

static value take_until(reader *r, const char *stops) {
    const size_t start = r->at;
    while (r->at < r->text.size && !sees(r, stops)) {
        r->at++;
    }
    machine_spend(r->m, 1 + (r->at - start) / 2);
    return string_part(r->text, start, r->at);
}

static int64_t take_count(reader *r) {
    int64_t count = 0;
    for (char digit = 0; (digit = take(r, "0123456789"));) {
        machine_spend(r->m, 1);
        count = MIN(count * 10 + (digit - '0'), INT32_MAX);
    }
    return count;
}

static value integer_digits(machine *m, int64_t integer, const layout *how) {
    const char *alphabet = how->type == 'X' ? "0123456789ABCDEF" : "0123456789abcdef";
    const unsigned base = how->type == 'b'            ? 2
                          : how->type == 'o'          ? 8
                          : tolower(how->type) == 'x' ? 16
                                                      : 10;
    char text[64];
    size_t at = sizeof text;
    uint64_t rest = integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
    do {
        text[--at] = alphabet[rest % base];
        rest /= base;
    } while (rest > 0);
    value digits = string_of("");
    string_append_copy(m, &digits, text + at, sizeof text - at, false);
    return string_pad(m, digits, how->least_digits, string_of("0"), SIDE_LEFT);
}

static value float_digits(machine *m, double real, const layout *how) {
    if (!how->type && how->precision < 0) {
        return python_repr(m, python_float(real));
    }
    if (how->precision > MOST_DECIMALS || how->prefixed) {
        REFUSE(m, "a float cannot be formatted with '#' or over %d decimals", MOST_DECIMALS);
    }
    const int precision = how->precision < 0 ? 6 : (int)how->precision;
    const int type = tolower(how->type);
    char text[512];
    machine_spend(m, 64);
    snprintf(text, sizeof text,
             type == 'e'                  ? "%.*e"
             : type == 'f' || type == '%' ? "%.*f"
                                          : "%.*g",
             precision, type == '%' ? real * 100 : real);
    if (!type && isfinite(real) && !strpbrk(text, ".e") && (int)strlen(text) >= precision) {
        size_t significant = strlen(text);  // no room is left for ".0", so it takes an exponent
        while (significant > 1 && text[significant - 1] == '0') {
            significant--;
        }
        snprintf(text, sizeof text, "%.*e", (int)significant - 1, real);
    }
    value digits = string_of("");
    string_append_copy(m, &digits, text, strlen(text), false);
    string_append_text(m, &digits, type == '%' ? "%" : type || strpbrk(text, ".en") ? "" : ".0");
    return isupper(how->type) ? string_recase(m, digits, CASE_UPPER) : digits;
}

// Leading zeros, which are grouped too, bring the result up to `width`.
static value group_digits(machine *m, value digits, const layout *how, int64_t width) {
    reader r = {m, digits, 0};
    const bool decimal = !how->type || !strchr("boxX", how->type);
    const size_t group = decimal ? 3 : 4;
    size_t whole = decimal ? take_until(&r, ".eE%").size : digits.size;
    const size_t given = digits.size;  // all but the last few zeros come at once
    const int64_t least = width / (int64_t)(group + 1) * (int64_t)group;
    digits = string_pad(m, digits, least, string_of("0"), SIDE_LEFT);
    whole += digits.size - given;
    while ((int64_t)(digits.size + (whole - 1) / group) < width) {
        digits = python_calculate(m, OPERATOR_ADD, string_of("0"), digits);
        whole++;
    }
    value result = string_of("");
    for (size_t at = 0; at < whole; at++) {
        if (at > 0 && (whole - at) % group == 0) {
            string_append_copy(m, &result, &how->grouping, 1, false);
        }
        string_append(m, &result, string_part(digits, at, at + 1));
    }
    string_append(m, &result, string_part(digits, whole, digits.size));
    return result;
}

static value align_text(machine *m, value text, const layout *how, char usual) {
    const int align = how->align ? how->align : usual;
    const int sides = align == '<' ? SIDE_RIGHT : align == '^' ? SIDE_BOTH : SIDE_LEFT;
    return how->width > 0 ? string_pad(m, text, how->width, how->fill, sides) : text;
}

static value format_number(machine *m, value number, const layout *how) {
    const bool whole = how->type ? strchr("bdoxX", how->type) != NULL : is_whole(number);
    if (!whole && how->type && !strchr("eEfFgG%", how->type)) {
        RAISE(m, "a number has no format '%c'", how->type);
    }
    const double real = expect_number(m, number);
    value digits = whole ? integer_digits(m, expect_integer(m, number), how)
                         : float_digits(m, fabs(real), how);

    const char *plus = how->sign == '+' ? "+" : how->sign == ' ' ? " " : "";
    value result = string_of(signbit(real) && !isnan(real) ? "-" : plus);
    if (how->prefixed && how->type && how->type != 'd') {
        string_printf(m, &result, false, "0%c", how->type);
    }
    const int64_t width = how->align == '=' ? how->width - (int64_t)result.size : 0;
    if (how->grouping) {
        digits = group_digits(m, digits, how, string_is(how->fill, "0") ? width : 0);
    }
    digits = string_pad(m, digits, width, how->fill, SIDE_LEFT);
    string_append(m, &result, digits);
    return align_text(m, result, how, '>');
}

static value format_text(machine *m, value text, const layout *how) {
    const size_t end = how->precision < 0 ? NOWHERE : string_offset(m, text, how->precision);
    return align_text(m, string_part(text, 0, MIN(end, text.size)), how, '<');
}

static value format_character(machine *m, value item, const layout *how) {
    value text = string_of("");
    if (item.kind == IS_STRING && string_length(m, item) == 1) {
        text = item;
    } else {
        const int64_t code = expect_integer(m, item);
        string_append_code(m, &text, code < 0 || code > INT32_MAX ? -1 : (int32_t)code, false);
    }
    return align_text(m, text, how, '>');
}

static value next_operand(machine *m, value operands, size_t *used) {
    if (*used >= operands.size) {
        RAISE(m, "too few arguments for the format");
    }
    return list_at(operands, (*used)++);
}

static int64_t take_percent_count(reader *r, value operands, size_t *used) {
    if (!take(r, "*")) {
        return take_count(r);
    }
    const int64_t count = expect_integer(r->m, next_operand(r->m, operands, used));
    return MAX(MIN(count, INT32_MAX), -INT32_MAX);
}

static layout read_percent_layout(reader *r, value operands, size_t *used) {
    layout how = {.fill = string_of(" "), .align = '>', .precision = -1};
    bool zeros = false;
    for (char flag = 0; (flag = take(r, "-+ #0"));) {
        machine_spend(r->m, 1);
        zeros |= flag == '0';
        how.prefixed |= flag == '#';
        how.align = flag == '-' ? '<' : how.align;
        how.sign = flag == '+' || (flag == ' ' && !how.sign) ? flag : how.sign;
    }
    how.width = take_percent_count(r, operands, used);
    if (how.width < 0) {
        how.width = -how.width;
        how.align = '<';
    }
    if (take(r, ".")) {
        how.precision = take_percent_count(r, operands, used);
        how.least_digits = how.precision;
    }
    take(r, "hlL");
    how.type = take(r, "srcdiuoxXeEfFgG");
    if (!how.type) {
        RAISE(r->m, "unknown conversion in the format '%.*s'", SHOWN(r->text));
    }
    if (zeros && how.align == '>' && !strchr("src", how.type)) {
        how.align = '=';
        how.fill = string_of("0");
    }
    return how;
}

static value convert_percent(machine *m, value item, layout how, bool escaped) {
    if (how.type == 's' || how.type == 'r') {
        const value text = how.type == 's' ? python_str(m, item) : python_repr(m, item);
        return format_text(m, escaped ? string_escape(m, text) : text, &how);
    }
    if (strchr("diu", how.type)) {
        how.type = 'd';
        item = item.kind == IS_FLOAT ? python_truncate(m, item.real) : item;
    }
    return how.type == 'c' ? format_character(m, item, &how) : format_number(m, item, &how);
}

value python_percent(machine *m, value pattern, value operand) {
    const value operands = operand.kind == IS_TUPLE ? operand : list_over(IS_TUPLE, &operand, 1);
    reader r = {m, pattern, 0};
    size_t used = 0;
    value result = take_until(&r, "%");
    for (; take(&r, "%"); string_append(m, &result, take_until(&r, "%"))) {
        if (take(&r, "%")) {
            string_append(m, &result, string_part(pattern, r.at - 1, r.at));
            continue;
        }
        value item = {0};
        if (take(&r, "(")) {
            const value key = take_until(&r, ")");
            item = operand.kind == IS_DICT ? dict_get(m, operand.dict, key) : item;
            if (!take(&r, ")") || item.kind == IS_ABSENT) {
                RAISE(m, "the format has no argument '%.*s'", SHOWN(key));
            }
        }
        const layout how = read_percent_layout(&r, operands, &used);
        item = item.kind == IS_ABSENT ? next_operand(m, operands, &used) : item;
        string_append(m, &result, convert_percent(m, item, how, pattern.markup));
    }
    const bool indexed = operand.kind == IS_DICT || operand.kind == IS_LIST ||
                         operand.kind == IS_RANGE || operand.kind == IS_UNDEFINED;
    if (used < operands.size && !indexed) {
        RAISE(m, "too many arguments for the format");
    }
    result.markup = pattern.markup;
    return result;
}

static bool suits(value item, const layout *how) {
    if (item.kind == IS_STRING) {
        return !how->sign && !how->prefixed && !how->grouping && how->align != '=';
    }
    const bool other_base = how->type && strchr("bcoxX", how->type);
    const bool whole = other_base || how->type == 'd' || (!how->type && is_whole(item));
    return is_number(item) && !(whole && how->precision >= 0) &&
           !(other_base && how->grouping == ',');
}

static value format_by_specification(machine *m, value item, value specification) {
    if (specification.size == 0) {
        return python_str(m, item);
    }
    reader r = {m, specification, 0};
    layout how = {.fill = string_of(" "), .precision = -1};
    string_next(specification, &r.at);
    const bool filled = (how.align = take(&r, "<>^=")) != 0;
    if (filled) {
        how.fill = string_part(specification, 0, r.at - 1);
    } else {
        r.at = 0;
        how.align = take(&r, "<>^=");
    }
    how.sign = take(&r, "+- ");
    how.prefixed = take(&r, "#");
    if (take(&r, "0") && !filled) {
        how.fill = string_of("0");
        how.align = how.align || !is_number(item) ? how.align : '=';
    }
    how.width = take_count(&r);
    how.grouping = take(&r, ",_");
    how.precision = take(&r, ".") ? take_count(&r) : -1;
    how.type = take(&r, item.kind == IS_STRING ? "s" : "bcdoxXeEfFgG%");
    if (r.at < specification.size || !suits(item, &how)) {
        RAISE(m, "a '%s' has no format '%.*s'", python_type(item), SHOWN(specification));
    }
    if (item.kind == IS_STRING) {
        return format_text(m, item, &how);
    }
    return how.type == 'c' ? format_character(m, item, &how) : format_number(m, item, &how);
}

typedef struct fields {
    value positional;
    const dict *keywords;
    size_t used;
} fields;

// A name or a number, and then attributes and items of it.
static value read_field(reader *r, fields *given) {
    machine *m = r->m;
    const value name = access_key(take_until(r, ".[!:}"));
    value item;
    if (name.kind == IS_INTEGER) {
        size_t index = (size_t)name.integer;
        item = next_operand(m, given->positional, &index);
    } else if (name.size == 0) {
        item = next_operand(m, given->positional, &given->used);
    } else if (!given->keywords || (item = dict_get(m, given->keywords, name)).kind == IS_ABSENT) {
        RAISE(m, "the format has no argument '%.*s'", SHOWN(name));
    }
    for (char opener = 0; (opener = take(r, ".["));) {
        if (opener == '.') {
            item = access_attribute(m, item, take_until(r, ".[!:}"));
        } else {
            item = access_item(m, item, access_key(take_until(r, "]")));
            take(r, "]");
        }
    }
    return item;
}

// Reads to the end, or to the brace that closes the field when `nested`.
static value read_fields(reader *r, fields *given, bool nested) {
    machine *m = r->m;
    value result = take_until(r, "{}");
    machine_enter(m);
    for (char brace = 0; (brace = take(r, nested ? "{" : "{}"));) {
        if (take(r, brace == '{' ? "{" : "}")) {
            string_append(m, &result, string_part(r->text, r->at - 1, r->at));
        } else if (brace == '}') {
            RAISE(m, "a single '}' in the format '%.*s'", SHOWN(r->text));
        } else {
            value item = read_field(r, given);
            const int conversion = take(r, "!") ? take(r, "rs") : 0;
            item = conversion == 'r' ? python_repr(m, item)
                   : conversion      ? python_str(m, item)
                                     : item;
            const value specification = take(r, ":") ? read_fields(r, given, true) : string_of("");
            if (!take(r, "}")) {
                RAISE(m, "expected '}' in the format '%.*s'", SHOWN(r->text));
            }
            string_append(m, &result, format_by_specification(m, item, specification));
        }
        string_append(m, &result, take_until(r, "{}"));
    }
    machine_leave(m);
    return result;
}

value python_format(machine *m, value pattern, value positional, const dict *keywords) {
    reader r = {m, pattern, 0};
    fields given = {positional, keywords, 0};
    return read_fields(&r, &given, false);
}

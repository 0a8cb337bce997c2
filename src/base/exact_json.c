// jansson rounds numbers and refuses U+0000 in keys, so it parses a rewritten text. There each
// number is the address of its decimal, and in keys U+0000 and U+0001 are U+0001 and a digit.
#include "base/exact_json.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum {
    MOST_EXPONENT_DIGITS = 17,
    SAFE_DIGITS = 18,  // jansson reads any integer of this length
    ESCAPE_SIZE = 6,
};

typedef struct rewriter {
    const char *text;
    const char *end;
    const char *copied;  // `out` stands for the text up to here
    buffer out;
    arena *memory;
    bool keep_places;  // every character stays in its column: for finding a mistake
    bool keys_changed;
    const char *too_large;  // the first number whose exponent is past the limit
} rewriter;

typedef struct number_token {
    const char *mantissa;  // after the sign
    const char *point;     // after the whole part
    const char *mark;      // after the fraction
    const char *power;     // the exponent's digits, after leading zeros
    const char *end;
} number_token;

static bool is_one_of(const char *at, const char *end, const char *set) {
    return at < end && *at && strchr(set, *at);
}

static const char *skip_any(const char *at, const char *end, const char *set) {
    while (is_one_of(at, end, set)) {
        at++;
    }
    return at;
}

// False if the text is not one JSON number.
static bool split_number(number_token *out, const char *start, const char *end) {
    static const char digits[] = "0123456789";
    const char *mantissa = start + (*start == '-');
    const char *point = skip_any(mantissa, end, digits);
    const char *mark = is_one_of(point, end, ".") ? skip_any(point + 1, end, digits) : point;
    *out = (number_token){mantissa, point, mark, end, end};
    if (point == mantissa || (*mantissa == '0' && point - mantissa > 1) || mark - point == 1) {
        return false;
    }
    if (!is_one_of(mark, end, "eE")) {
        return mark == end;
    }
    const char *power = mark + 1 + is_one_of(mark + 1, end, "+-");
    out->power = skip_any(power, end, "0");
    return power < end && skip_any(power, end, digits) == end;
}

static const decimal *new_decimal(arena *memory, const number_token *token, bool negative) {
    decimal *number =
        arena_allocate(memory, 1, sizeof *number + (size_t)(token->mark - token->mantissa) + 1);
    if (!number) {
        return NULL;
    }
    int64_t exponent = 0;
    for (const char *at = token->power; at < token->end; at++) {
        exponent = exponent * 10 + (*at - '0');
    }
    if (exponent != 0 && token->mark[1] == '-') {
        exponent = -exponent;
    }
    char *digits = (char *)(number + 1);
    size_t count = 0;
    for (const char *at = token->mantissa; at < token->mark; at++) {
        exponent -= at > token->point;
        if (*at != '.' && (count > 0 || *at != '0')) {
            digits[count++] = *at;
        }
    }
    while (count > 0 && digits[count - 1] == '0') {
        digits[--count] = '\0';
        exponent++;
    }
    *number = (decimal){digits, count, count > 0 ? exponent : 0, negative && count > 0,
                        token->point == token->end};
    return number;
}

// Copies the text before `start`, and passes over what lies from there to `end`.
static bool cut(rewriter *self, const char *start, const char *end) {
    const char *from = self->copied;
    self->copied = end;
    return buffer_append(&self->out, from, (size_t)(start - from));
}

static bool rewrite_number(rewriter *self, const char *start, const char *end) {
    number_token token;
    if (!split_number(&token, start, end)) {
        return true;  // jansson refuses it
    }
    if (self->keep_places) {
        const bool safe = end - start <= SAFE_DIGITS && end - token.power <= 2;
        return safe ||
               (cut(self, start, end) && buffer_printf(&self->out, "%*d", (int)(end - start), 0));
    }
    if (end - token.power > MOST_EXPONENT_DIGITS) {
        self->too_large = self->too_large ? self->too_large : start;
        token.power = end;
    }
    const decimal *number = new_decimal(self->memory, &token, *start == '-');
    return number && cut(self, start, end) &&
           buffer_printf(&self->out, "%lld", (long long)(intptr_t)number);
}

// `start` and `end` lie just within the quotes.
static bool rewrite_key(rewriter *self, const char *start, const char *end) {
    for (const char *at = start; end - at >= ESCAPE_SIZE; at += *at == '\\' ? 2 : 1) {
        if (memcmp(at, "\\u000", 5) != 0 || !is_one_of(at + 5, end, "01")) {
            continue;
        }
        self->keys_changed = true;
        if (!cut(self, at, at + ESCAPE_SIZE) ||
            !buffer_printf(&self->out, "\\u0001%.*s", !self->keep_places, at + 5)) {
            return false;
        }
    }
    return true;
}

static const char *closing_quote(const char *at, const char *end) {
    while (at < end && *at != '"') {
        at += *at == '\\' && end - at > 1 ? 2 : 1;
    }
    return at;
}

static bool rewrite(rewriter *self) {
    const char *end = self->end;
    for (const char *at = self->text; at < end;) {
        const char *next = at + 1;
        if (*at == '"') {
            const char *quote = closing_quote(next, end);
            next = quote + (quote < end);
            if (is_one_of(skip_any(next, end, " \t\r\n"), end, ":") &&
                !rewrite_key(self, at + 1, quote)) {
                return false;
            }
        } else if (*at == '-' || (*at >= '0' && *at <= '9')) {
            next = skip_any(at, end, "0123456789.eE+-");
            if (!rewrite_number(self, at, next)) {
                return false;
            }
        }
        at = next;
    }
    return cut(self, end, end);
}

static bool set_restored(json_t *object, const char *key, json_t *value) {
    char *restored = strdup(key);
    if (!restored) {
        return false;
    }
    size_t size = 0;
    for (; *key; key++) {
        restored[size++] = (char)(*key == '\1' ? *++key - '0' : *key);
    }
    const bool done = json_object_setn_nocheck(object, restored, size, value) == 0;
    free(restored);
    return done;
}

// A copy of `value` with its keys as they were written; NULL when out of memory.
static json_t *restore_keys(json_t *value) {
    if (!json_is_array(value) && !json_is_object(value)) {
        return json_incref(value);
    }
    json_t *copy = json_is_array(value) ? json_array() : json_object();
    bool done = copy != NULL;
    for (size_t i = 0; done && i < json_array_size(value); i++) {
        done = json_array_append_new(copy, restore_keys(json_array_get(value, i))) == 0;
    }
    for (void *at = json_object_iter(value); done && at; at = json_object_iter_next(value, at)) {
        json_t *member = restore_keys(json_object_iter_value(at));
        done = member && set_restored(copy, json_object_iter_key(at), member);
        json_decref(member);
    }
    if (!done) {
        json_decref(copy);
        return NULL;
    }
    return copy;
}

static tl_status refuse_exponent(const rewriter *self, const char *source, tl_error *error) {
    size_t line = 1;
    size_t column = 1;
    for (const char *at = self->text; at < self->too_large; at++) {
        line += *at == '\n';
        column = *at == '\n' ? 1 : column + ((*at & 0xC0) != 0x80);
    }
    return FAIL(error, TL_ERR_LIMIT, "%s: line %zu, column %zu: an exponent of more than %d digits",
                source, line, column, MOST_EXPONENT_DIGITS);
}

static tl_status parse_rewritten(exact_json *out, rewriter self, const char *source,
                                 tl_error *error) {
    const tl_status status =
        rewrite(&self) ? json_parse(&out->root, self.out.data, self.out.size, source, error)
                       : FAIL_MEMORY(error);
    buffer_free(&self.out);
    TRY(status);
    if (self.too_large) {
        return refuse_exponent(&self, source, error);
    }
    if (self.keys_changed && !self.keep_places) {
        json_t *restored = restore_keys(out->root);
        json_decref(out->root);
        out->root = restored;
    }
    return out->root ? TL_OK : FAIL_MEMORY(error);
}

tl_status exact_json_parse(exact_json *out, const char *text, size_t size, const char *source,
                           tl_error *error) {
    *out = (exact_json){0};
    rewriter start = {.text = text, .end = text + size, .copied = text, .memory = &out->memory};
    tl_status status = parse_rewritten(out, start, source, error);
    if (status == TL_ERR_FORMAT) {
        start.keep_places = true;
        const bool starved = parse_rewritten(out, start, source, error) == TL_ERR_MEMORY;
        status = starved ? TL_ERR_MEMORY : status;
    }
    if (status != TL_OK) {
        exact_json_free(out);
    }
    return status;
}

void exact_json_free(exact_json *self) {
    json_decref(self->root);
    arena_free(&self->memory);
    *self = (exact_json){0};
}

const decimal *exact_number(const json_t *value) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return json_is_integer(value) ? (const decimal *)(intptr_t)json_integer_value(value) : NULL;
}

static bool members_equal(json_t *a, const json_t *b) {
    for (void *at = json_object_iter(a); at; at = json_object_iter_next(a, at)) {
        const json_t *other =
            json_object_getn(b, json_object_iter_key(at), json_object_iter_key_len(at));
        if (!exact_equal(json_object_iter_value(at), other)) {
            return false;
        }
    }
    return true;
}

bool exact_equal(const json_t *a, const json_t *b) {
    if (!a || !b || json_typeof(a) != json_typeof(b)) {
        return false;
    }
    if (json_is_object(a)) {
        return json_object_size(a) == json_object_size(b) && members_equal((json_t *)a, b);
    }
    if (json_is_array(a)) {
        bool equal = json_array_size(a) == json_array_size(b);
        for (size_t i = 0; equal && i < json_array_size(a); i++) {
            equal = exact_equal(json_array_get(a, i), json_array_get(b, i));
        }
        return equal;
    }
    if (json_is_integer(a)) {
        return decimal_compare(exact_number(a), exact_number(b)) == 0;
    }
    return json_equal(a, b);
}

// What each type of option accepts, from JSON and from text.
#include "decode/option_values.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/ascii.h"
#include "base/json_checked.h"
#include "base/number.h"
#include "decode/option_names.h"

enum { LONGEST_SHOWN = 80 };

tl_status option_refuse(const tl_option_info *option, const char *shown, tl_error *error) {
    return FAIL(error, TL_ERR_ARGUMENT, "%s: expected %s%s; got %.*s%s", option->name,
                option->type == TL_OPTION_WORD ? "one of " : "", option->accepts, LONGEST_SHOWN,
                *shown ? shown : "\"\"", strlen(shown) > LONGEST_SHOWN ? "..." : "");
}

static bool integer_parse(const char *text, long long *value) {
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return end != text && *end == '\0' && errno == 0;
}

static bool same_word(const char *text, const char *word, size_t size) {
    size_t i = 0;
    while (i < size && ascii_lower(text[i]) == word[i]) {
        i++;
    }
    return i == size && text[i] == '\0';
}

static bool is_text(const json_t *value) {
    return json_string_length(value) > 0;
}

static bool is_c_string(const json_t *value) {
    return is_text(value) && strlen(json_string_value(value)) == json_string_length(value);
}

static bool in_range(const tl_option_info *option, const json_t *value) {
    const double number = json_number_value(value);
    return json_is_number(value) && number >= option->minimum && number <= option->maximum;
}

// Each checker says whether it accepts `given`. If so, `*out` is NULL only for want of memory.

// Some clients write every number with a point. Past 2^53 that would already have lost digits.
static bool check_integer(json_t **out, const tl_option_info *option, const json_t *given) {
    const double number = json_number_value(given);
    const bool exact = json_is_integer(given);
    const bool whole = number > -0x1p53 && number < 0x1p53 && number == (double)(json_int_t)number;
    if (!in_range(option, given) || !(exact || whole)) {
        return false;
    }
    *out = json_integer(exact ? json_integer_value(given) : (json_int_t)number);
    return true;
}

// A key is kept as its digits, since the parser's integers end at 2^63 - 1.
static bool check_key(json_t **out, const tl_option_info *option, const json_t *given) {
    unsigned long long key = 0;
    if (is_c_string(given)) {
        const char *digits = json_string_value(given);
        errno = 0;
        key = strtoull(digits, NULL, 10);
        if (errno != 0 || digits[strspn(digits, "0123456789")] != '\0') {
            return false;
        }
    } else {
        json_t *integer = NULL;
        if (!check_integer(&integer, option, given)) {
            return false;
        }
        if (!integer) {
            return true;
        }
        key = (unsigned long long)json_integer_value(integer);
        json_decref(integer);
    }
    *out = json_sprintf("%llu", key);
    return true;
}

// The word NAME:N stands for that name with any small number.
static bool check_numbered(json_t **out, const char *text, const char *word, size_t size) {
    if (strncasecmp(text, word, size - 1) != 0) {
        return false;
    }
    const char *digits = text + size - 1;
    const size_t count = strspn(digits, "0123456789");
    if (count == 0 || count > 4 || digits[count] != '\0') {
        return false;
    }
    *out = json_sprintf("%.*s%ld", (int)size - 1, word, strtol(digits, NULL, 10));
    return true;
}

static bool check_word(json_t **out, const tl_option_info *option, const json_t *given) {
    for (const char *word = option->accepts; *word && is_c_string(given);) {
        const size_t size = strcspn(word, ",");
        if (word[size - 1] == 'N' && check_numbered(out, json_string_value(given), word, size)) {
            return true;
        }
        if (same_word(json_string_value(given), word, size)) {
            *out = json_stringn(word, size);
            return true;
        }
        word += size + strspn(word + size, ", ");
    }
    return false;
}

static bool check_text_list(json_t **out, const json_t *given) {
    if (is_text(given)) {
        *out = json_pack("[o]", json_deep_copy(given));
        return true;
    }
    bool accepted = json_is_array(given);
    for (size_t i = 0; i < json_array_size(given); i++) {
        accepted = accepted && is_text(json_array_get(given, i));
    }
    *out = accepted ? json_deep_copy(given) : NULL;
    return accepted;
}

// Ids are written afresh, so that "7" and "07" are one token.
static bool check_token_map(json_t **out, const json_t *given) {
    if (!json_is_object(given)) {
        return false;
    }
    json_t *map = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)given, key, value) {
        long long id = 0;
        if (!integer_parse(key, &id) || id < 0 || id > INT32_MAX || !json_is_number(value)) {
            json_decref(map);
            return false;
        }
        char plain[24];
        snprintf(plain, sizeof plain, "%lld", id);
        if (json_object_set_new(map, plain, json_deep_copy(value)) != 0) {
            json_decref(map);
            return true;
        }
    }
    *out = map;
    return true;
}

static bool check_token_list(json_t **out, const json_t *given) {
    bool accepted = json_is_array(given);
    for (size_t i = 0; i < json_array_size(given); i++) {
        const json_t *id = json_array_get(given, i);
        accepted = accepted && json_is_integer(id) && json_integer_value(id) >= 0 &&
                   json_integer_value(id) <= INT32_MAX;
    }
    *out = accepted ? json_deep_copy(given) : NULL;
    return accepted;
}

static bool check_plain(json_t **out, const json_t *given, bool accepted) {
    *out = accepted ? json_deep_copy(given) : NULL;
    return accepted;
}

static bool check(json_t **out, const tl_option_info *option, const json_t *given) {
    *out = NULL;
    switch (option->type) {
        case TL_OPTION_BOOLEAN:
            return check_plain(out, given, json_is_boolean(given));
        case TL_OPTION_INTEGER:
            return check_integer(out, option, given);
        case TL_OPTION_NUMBER:
            return check_plain(out, given, in_range(option, given));
        case TL_OPTION_KEY:
            return check_key(out, option, given);
        case TL_OPTION_WORD:
            return check_word(out, option, given);
        case TL_OPTION_TOKEN_LIST:
            return check_token_list(out, given);
        case TL_OPTION_TEXT:
        case TL_OPTION_PATH:
        case TL_OPTION_SCHEMA:
        case TL_OPTION_JSON:
            return check_plain(out, given, is_c_string(given));
        case TL_OPTION_TEXT_LIST:
            return check_text_list(out, given);
        case TL_OPTION_TOKEN_MAP:
            return check_token_map(out, given);
        case TL_OPTION_OBJECT:
            return check_plain(out, given, json_is_object(given));
    }
    return false;
}

tl_status option_value_from_json(json_t **out, const tl_option_info *option, const json_t *given,
                                 tl_error *error) {
    if (check(out, option, given)) {
        return *out ? TL_OK : FAIL_MEMORY(error);
    }
    char *shown = json_text(given, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    if (!shown) {
        return FAIL_MEMORY(error);
    }
    const tl_status status = option_refuse(option, shown, error);
    free(shown);
    return status;
}

static json_t *read_boolean(const char *text) {
    if (same_word(text, "true", 4) || same_word(text, "1", 1)) {
        return json_true();
    }
    return same_word(text, "false", 5) || same_word(text, "0", 1) ? json_false() : NULL;
}

static json_t *read_token_map(const char *text) {
    const char *equals = strchr(text, '=');
    double number = 0;
    if (equals && number_parse(equals + 1, &number)) {
        return json_pack("{s%:f}", text, (size_t)(equals - text), number);
    }
    return json_loads(text, 0, NULL);
}

static json_t *read_token_list(const char *text) {
    json_t *list = *text == '[' ? json_string(text) : json_sprintf("[%s]", text);
    json_t *ids = list && *text ? json_loads(json_string_value(list), 0, NULL) : NULL;
    json_decref(list);
    return ids;
}

// The JSON value that `text` spells for an option of this type, or NULL.
static json_t *read_text(tl_option_type type, const char *text) {
    long long integer = 0;
    double number = 0;
    switch (type) {
        case TL_OPTION_BOOLEAN:
            return read_boolean(text);
        case TL_OPTION_INTEGER:
            return integer_parse(text, &integer) ? json_integer(integer) : NULL;
        case TL_OPTION_NUMBER:
            return number_parse(text, &number) ? json_real(number) : NULL;
        case TL_OPTION_TOKEN_MAP:
            return read_token_map(text);
        case TL_OPTION_OBJECT:
            return json_loads(text, JSON_ALLOW_NUL, NULL);
        case TL_OPTION_TOKEN_LIST:
            return read_token_list(text);
        default:
            return json_string(text);
    }
}

tl_status option_value_from_text(json_t **out, const tl_option_info *option, const char *text,
                                 tl_error *error) {
    errno = 0;
    json_t *given = read_text(option->type, text);
    if (!given && errno == ENOMEM) {
        return FAIL_MEMORY(error);
    }
    const bool accepted = given && check(out, option, given);
    json_decref(given);
    if (!accepted) {
        return option_refuse(option, text, error);
    }
    return *out ? TL_OK : FAIL_MEMORY(error);
}

// The set of options that were given.
#include "decode/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_checked.h"
#include "base/system.h"
#include "decode/option_names.h"
#include "decode/option_values.h"

struct tl_options {
    json_t *values;  // an object from names to checked values
    const tl_guide *guide;
    const answer_form *form;
    given_processor processor;
};

// Where `values` keeps the name that messages give to the schema or the grammar.
static const char SOURCE[] = "source";

static bool has_source(const char *name) {
    return strcmp(name, "schema") == 0 || strcmp(name, "grammar") == 0;
}

tl_status options_copy(tl_options **out, const tl_options *options, tl_error *error) {
    *out = NULL;
    tl_options *copy = malloc(sizeof *copy);
    json_t *values = options ? json_deep_copy(options->values) : json_object();
    if (!copy || !values) {
        free(copy);
        json_decref(values);
        return FAIL_MEMORY(error);
    }
    *copy = (tl_options){values, option_guide(options), option_form(options),
                         option_processor(options)};
    *out = copy;
    return TL_OK;
}

tl_status tl_options_new(tl_options **out, tl_error *error) {
    return options_copy(out, NULL, error);
}

void tl_options_free(tl_options *options) {
    if (options) {
        json_decref(options->values);
        free(options);
    }
}

// Takes over `value`.
static tl_status store(json_t *values, const tl_option_info *option, json_t *value,
                       tl_error *error) {
    json_t *earlier = json_object_get(values, option->name);
    int failed = 0;
    if (has_source(option->name)) {
        json_object_del(values, SOURCE);
    }
    if (json_is_array(earlier)) {
        failed = json_array_extend(earlier, value);
    } else if (earlier && option->type == TL_OPTION_TOKEN_MAP) {
        failed = json_object_update(earlier, value);
    } else {
        failed = json_object_set(values, option->name, value);
    }
    json_decref(value);
    return failed ? FAIL_MEMORY(error) : TL_OK;
}

static tl_status set_value(json_t *values, const char *name, const json_t *given, tl_error *error) {
    const tl_option_info *option = NULL;
    TRY(option_find(&option, name, error));
    if (json_is_null(given)) {
        return TL_OK;
    }
    json_t *value = NULL;
    TRY(option_value_from_json(&value, option, given, error));
    return store(values, option, value, error);
}

// Takes over `given`, which is NULL if it could not be made.
static tl_status set_new(tl_options *options, const char *name, json_t *given, tl_error *error) {
    if (!given) {
        return FAIL_MEMORY(error);
    }
    const tl_status status = set_value(options->values, name, given, error);
    json_decref(given);
    return status;
}

tl_status tl_options_set(tl_options *options, const char *name, const char *text, tl_error *error) {
    const tl_option_info *option = NULL;
    TRY(option_find(&option, name, error));
    json_t *value = NULL;
    TRY(option_value_from_text(&value, option, text, error));
    return store(options->values, option, value, error);
}

tl_status tl_options_set_integer(tl_options *options, const char *name, int64_t value,
                                 tl_error *error) {
    return set_new(options, name, json_integer(value), error);
}

tl_status tl_options_set_number(tl_options *options, const char *name, double value,
                                tl_error *error) {
    if (isfinite(value)) {
        return set_new(options, name, json_real(value), error);
    }
    const tl_option_info *option = NULL;
    TRY(option_find(&option, name, error));
    return option_refuse(option, isnan(value) ? "NaN" : "infinity", error);
}

tl_status tl_options_set_boolean(tl_options *options, const char *name, bool value,
                                 tl_error *error) {
    return set_new(options, name, json_boolean(value), error);
}

tl_status tl_options_set_from(tl_options *options, const char *name, const char *text,
                              const char *source, tl_error *error) {
    if (!has_source(name)) {
        return FAIL(error, TL_ERR_ARGUMENT, "%.80s: only schema and grammar have a source", name);
    }
    TRY(tl_options_set(options, name, text, error));
    const int failed = json_object_set_new(options->values, SOURCE, json_string_nocheck(source));
    return failed ? FAIL_MEMORY(error) : TL_OK;
}

void tl_options_set_guide(tl_options *options, const tl_guide *guide) {
    options->guide = guide;
}

void tl_options_set_processor(tl_options *options, tl_logits_processor *processor, void *user) {
    options->processor = (given_processor){processor, user};
}

// Parsing would round a schema's numbers, and refuse a key of 64 bits.
static bool stays_text(const tl_option_info *option, const tl_json_field *field) {
    return (option->type == TL_OPTION_SCHEMA && strchr("{tf", field->value[0])) ||
           (option->type == TL_OPTION_JSON && strchr("{[", field->value[0])) ||
           (option->type == TL_OPTION_KEY && strspn(field->value, "0123456789") == field->size);
}

// `values` shares its members with a set that must stay as it is, and a list or a map would grow.
static tl_status set_field(json_t *values, const tl_json_field *field, tl_error *error) {
    const tl_option_info *option = NULL;
    TRY(option_find(&option, field->name, error));
    json_t *earlier = json_object_get(values, option->name);
    if (earlier && json_object_set_new(values, option->name, json_shallow_copy(earlier)) != 0) {
        return FAIL_MEMORY(error);
    }
    json_t *given = NULL;
    if (stays_text(option, field)) {
        given = json_stringn(field->value, field->size);
    } else {
        TRY(json_parse(&given, field->value, field->size, option->name, error));
    }
    const tl_status status =
        given ? set_value(values, option->name, given, error) : FAIL_MEMORY(error);
    json_decref(given);
    return status;
}

tl_status tl_options_set_json(tl_options *options, const char *json, size_t size, tl_error *error) {
    tl_json_field *fields = NULL;
    size_t count = 0;
    TRY(tl_json_fields(&fields, &count, json, size, "options", error));
    json_t *changed = json_shallow_copy(options->values);
    tl_status status = changed ? TL_OK : FAIL_MEMORY(error);
    for (size_t i = 0; i < count && status == TL_OK; i++) {
        status = set_field(changed, &fields[i], error);
    }
    free(fields);
    if (status != TL_OK) {
        json_decref(changed);
        return status;
    }
    json_decref(options->values);
    options->values = changed;
    return TL_OK;
}

tl_status tl_options_get_json(char **json, const tl_options *options, tl_error *error) {
    json_t *values = options ? json_deep_copy(options->values) : json_object();
    json_object_del(values, SOURCE);
    *json = values ? json_text(values, JSON_COMPACT) : NULL;
    json_decref(values);
    return *json ? TL_OK : FAIL_MEMORY(error);
}

const json_t *option_given(const tl_options *options, const char *name) {
    return options ? json_object_get(options->values, name) : NULL;
}

int64_t option_integer(const tl_options *options, const char *name, int64_t otherwise) {
    const json_t *value = option_given(options, name);
    return value ? json_integer_value(value) : otherwise;
}

double option_number(const tl_options *options, const char *name, double otherwise) {
    const json_t *value = option_given(options, name);
    return value ? json_number_value(value) : otherwise;
}

bool option_is_true(const tl_options *options, const char *name) {
    const json_t *value = option_given(options, name);
    return json_is_true(value);
}

const char *option_text(const tl_options *options, const char *name, const char *otherwise) {
    const json_t *value = option_given(options, name);
    return value ? json_string_value(value) : otherwise;
}

bool option_is(const tl_options *options, const char *name, const char *word) {
    return strcmp(option_text(options, name, ""), word) == 0;
}

const char *option_source(const tl_options *options, const char *name) {
    return option_text(options, SOURCE, name);
}

const tl_guide *option_guide(const tl_options *options) {
    return options ? options->guide : NULL;
}

void options_set_form(tl_options *options, const answer_form *form) {
    options->form = form;
}

const answer_form *option_form(const tl_options *options) {
    return options ? options->form : NULL;
}

given_processor option_processor(const tl_options *options) {
    return options ? options->processor : (given_processor){0};
}

block_type option_block_type(const tl_options *options, const char *name, block_type otherwise) {
    const char *word = option_text(options, name, "");
    for (int type = 0; type < BLOCK_TYPE_COUNT; type++) {
        if (strcmp(word, BLOCK_TRAITS[type].name) == 0) {
            return (block_type)type;
        }
    }
    return otherwise;
}

int option_threads(const tl_options *options) {
    const int given = (int)option_integer(options, "threads", 0);
    return given > 0 ? given : system_default_threads();
}

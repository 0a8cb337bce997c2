// Schemas are cut out of the text as they were written, since parsing would round their numbers.
#include "decode/tools.h"

#include <stdlib.h>
#include <string.h>

#include "base/json_checked.h"
#include "base/sizes.h"
#include "decode/json_fields.h"

enum { MAX_TOOLS = 4096, MAX_NAME_SIZE = 128 };

static const char NAME_BYTES[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.:/";
static const char NO_PARAMETERS[] = "{\"type\": \"object\", \"additionalProperties\": false}";
static const char *const PLAIN_KEYWORDS[] = {
    "type", "properties", "required", "title", "description", "$schema", "$defs", "definitions"};

static const char *past_blanks(const char *text) {
    return text + strspn(text, " \t\r\n");
}

bool tools_are_given(const tl_options *options) {
    const char *text = past_blanks(option_text(options, "tools", "[]"));
    if (*text != '[') {
        return true;
    }
    text = past_blanks(text + 1);
    return *text != ']' || *past_blanks(text + 1) != '\0';
}

bool tools_are_required(const tl_options *options) {
    return option_given(options, "tool_choice") && !option_is(options, "tool_choice", "auto") &&
           !option_is(options, "tool_choice", "none");
}

bool tool_is_named(const tl_options *options) {
    return tools_are_required(options) && !option_is(options, "tool_choice", "required");
}

// The function in a tool or a choice, which may also be the object itself.
static tl_status function_of(json_t **out, json_t *object, tl_error *error) {
    const json_t *type = json_object_get(object, "type");
    if (json_is_string(type) && strcmp(json_string_value(type), "function") != 0) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "the type \"%.40s\" is not supported, only function",
                    json_string_value(type));
    }
    *out = json_object_get(object, "function") ? json_object_get(object, "function") : object;
    const json_t *name = json_object_get(*out, "name");
    const size_t size = json_string_length(name);
    if (size == 0) {
        return FAIL(error, TL_ERR_FORMAT,
                    "expected {\"type\": \"function\", \"function\": {\"name\": a string}}");
    }
    if (size > MAX_NAME_SIZE || strspn(json_string_value(name), NAME_BYTES) < size) {
        return FAIL(error, TL_ERR_FORMAT,
                    "the name \"%.40s\" must be at most %d ASCII letters, digits and _-.:/",
                    json_string_value(name), MAX_NAME_SIZE);
    }
    return TL_OK;
}

// Templates expect every function to have a description and parameters.
static bool show(json_t *shown, json_t *item, json_t *function) {
    if (function == item) {
        json_object_del(function, "type");
    }
    const char *const keys[] = {"description", "parameters"};
    for (size_t i = 0; i < 2; i++) {
        if (json_is_null(json_object_get(function, keys[i]))) {
            json_object_del(function, keys[i]);
        }
    }
    json_t *defaults =
        json_pack("{ss s{ss s{}}}", keys[0], "", keys[1], "type", "object", "properties");
    const bool filled = json_add_missing(function, defaults);
    json_decref(defaults);
    return filled && json_array_append_new(shown, json_pack("{ss sO}", "type", "function",
                                                            "function", function)) == 0;
}

static bool is_plain_keyword(const char *name) {
    for (size_t i = 0; i < COUNT_OF(PLAIN_KEYWORDS); i++) {
        if (strcmp(name, PLAIN_KEYWORDS[i]) == 0) {
            return true;
        }
    }
    return false;
}

// Whether the schema lists a function's parameters, and says nothing of others.
static bool lists_all(json_t *parameters) {
    const json_t *properties = json_object_get(parameters, "properties");
    const json_t *required = json_object_get(parameters, "required");
    bool plain = properties != NULL;
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (parameters, name, value) {
        plain &= is_plain_keyword(name);
    }
    for (size_t i = 0; i < json_array_size(required) && plain; i++) {
        name = json_string_value(json_array_get(required, i));
        plain = name && json_object_get(properties, name);
    }
    return plain;
}

// A function fails on an argument that it does not have, so a plain list of them is taken as whole.
static const char *keep_schema(answer_form *form, json_span schema, json_t *parameters) {
    const char *start = lists_all(parameters) ? "{\"additionalProperties\": false, " : "{";
    char *kept = arena_allocate(&form->memory, strlen(start) + schema.size, 1);
    if (kept) {
        memcpy(stpcpy(kept, start), schema.text + 1, schema.size - 1);
    }
    return kept;
}

static tl_status read_parsed(json_t *shown, answer_form *form, json_t *item, json_span text,
                             tl_error *error) {
    json_t *function = NULL;
    TRY(function_of(&function, item, error));
    const char *name = json_string_value(json_object_get(function, "name"));
    for (size_t i = 0; i < form->tool_count; i++) {
        if (strcmp(form->tools[i].name, name) == 0) {
            return FAIL(error, TL_ERR_ARGUMENT, "another tool is named %s too", name);
        }
    }
    json_t *parameters = json_object_get(function, "parameters");
    json_span schema = {NO_PARAMETERS, strlen(NO_PARAMETERS)};
    if (json_is_object(parameters)) {
        TRY(function == item ? TL_OK : json_span_field(&text, text, "function", error));
        TRY(json_span_field(&schema, text, "parameters", error));
    } else if (parameters && !json_is_null(parameters)) {
        return FAIL(error, TL_ERR_FORMAT, "%s: parameters: expected a JSON Schema object", name);
    }
    const tool made = {arena_copy(&form->memory, name, strlen(name)),
                       keep_schema(form, schema, parameters)};
    form->tools[form->tool_count++] = made;
    return made.name && made.schema && show(shown, item, function) ? TL_OK : FAIL_MEMORY(error);
}

static tl_status read_tool(json_t *shown, answer_form *form, json_span text, tl_error *error) {
    json_t *item = NULL;
    TRY(json_parse_rounding(&item, text.text, text.size, "the tool", error));
    const tl_status status = read_parsed(shown, form, item, text, error);
    json_decref(item);
    return status;
}

static tl_status read_list(json_t *shown, answer_form *form, const char *text, tl_error *error) {
    json_span *items = NULL;
    size_t count = 0;
    TRY(json_span_items(&items, &count, (json_span){text, strlen(text)}, "tools", error));
    form->tools = arena_allocate(&form->memory, count + 1, sizeof *form->tools);
    tl_status status = form->tools ? TL_OK : FAIL_MEMORY(error);
    if (count > MAX_TOOLS) {
        status = FAIL(error, TL_ERR_LIMIT, "tools: %zu, but the limit is %d", count, MAX_TOOLS);
    }
    for (size_t i = 0; i < count && status == TL_OK; i++) {
        status = read_tool(shown, form, items[i], error);
        if (status != TL_OK) {
            error_prefix(error, "tools[%zu]", i);
        }
    }
    free(items);
    return status;
}

static tl_status keep_only(answer_form *form, const char *name, tl_error *error) {
    for (size_t i = 0; i < form->tool_count; i++) {
        if (strcmp(form->tools[i].name, name) == 0) {
            form->tools += i;
            form->tool_count = 1;
            return TL_OK;
        }
    }
    return FAIL(error, TL_ERR_ARGUMENT,
                "expected auto, required, none or one of the tools; none is named %.80s", name);
}

static tl_status keep_named(answer_form *form, const char *choice, tl_error *error) {
    if (*past_blanks(choice) != '{') {
        return keep_only(form, choice, error);
    }
    json_t *object = NULL;
    json_t *function = NULL;
    TRY(json_parse(&object, choice, strlen(choice), "the object", error));
    tl_status status = function_of(&function, object, error);
    if (status == TL_OK) {
        status = keep_only(form, json_string_value(json_object_get(function, "name")), error);
    }
    json_decref(object);
    return status;
}

static tl_status read_choice(answer_form *form, const tl_options *options, tl_error *error) {
    const bool required = tools_are_required(options);
    if (form->tool_count == 0) {
        return required ? FAIL(error, TL_ERR_ARGUMENT, "it asks for a call, but there are no tools")
                        : TL_OK;
    }
    form->rule = required                                    ? CALLS_REQUIRED
                 : option_is(options, "tool_choice", "none") ? CALLS_FORBIDDEN
                                                             : CALLS_ALLOWED;
    const char *choice = option_text(options, "tool_choice", "");
    return tool_is_named(options) ? keep_named(form, choice, error) : TL_OK;
}

tl_status tools_read(json_t **shown, answer_form *form, const tl_options *options,
                     tl_error *error) {
    *shown = json_array();
    tl_status status = *shown ? read_list(*shown, form, option_text(options, "tools", "[]"), error)
                              : FAIL_MEMORY(error);
    if (status == TL_OK && (status = read_choice(form, options, error)) != TL_OK) {
        error_prefix(error, "tool_choice");
    }
    if (status != TL_OK || form->tool_count == 0) {
        json_decref(*shown);
        *shown = NULL;
    }
    return status;
}

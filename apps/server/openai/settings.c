// From the fields of a body to options: ours by their own names, and the protocol's by a table.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dialect.h"
#include "field_names.h"

enum { MAX_RULES = 64 };

static const field_rule SHARED_RULES[] = {
    {.name = "model"},
    {.name = "lora"},
    {.name = "stream"},
    {.name = "stream_options"},
    {.name = "user"},
    {.name = "metadata"},
    {.name = "store"},
    {.name = "service_tier"},
    {.name = "safety_identifier"},
    {.name = "prompt_cache_key"},
    {.name = "prompt_cache_options"},
    {.name = "prompt_cache_retention"},
    {"moderation", "there is no moderation model", NULL},
    {0},
};

static const field_rule *find_rule(const field_rule *rules, const char *name) {
    while (rules->name && strcmp(rules->name, name) != 0) {
        rules++;
    }
    return rules->name ? rules : NULL;
}

static bool is_in_group(const tl_option_info *option, const char *group) {
    return strcmp(option->group, group) == 0;
}

static bool refuse_unknown(const dialect *kind, const char *name, refusal *why) {
    const char *names[MAX_RULES + 1];
    size_t count = 0;
    const field_rule *const tables[] = {kind->rules, SHARED_RULES};
    for (size_t i = 0; i < 2; i++) {
        for (const field_rule *rule = tables[i]; rule->name && count < MAX_RULES; rule++) {
            names[count++] = rule->name;
        }
    }
    names[count] = NULL;
    char advice[64];
    snprintf(advice, sizeof advice, " for %s", kind->path);
    return refuse_field(name, names, advice, why);
}

static bool set_option(settings *self, const char *name, const char *json, size_t size,
                       const char *param) {
    const tl_option_info *option = option_named(name);
    const bool compiled = is_in_group(option, "Guides") || strcmp(name, "tools") == 0;
    if (compiled && size > MAX_GUIDE_BYTES) {
        return REFUSE(self->why, param, "%s: %zu bytes, but the limit for a guide is %d", param,
                      size, MAX_GUIDE_BYTES);
    }
    if (json_object_get(self->chosen, name)) {
        return REFUSE(self->why, param, "%s: another field has set %s already", param, name);
    }
    self->copied_bytes += compiled || (option->scope & TL_SCOPE_MESSAGES) ? 0 : size;
    text_buffer object = {0};
    text_add(&object, "{");
    text_add_json(&object, json_string(name));
    text_add(&object, ":");
    text_add_bytes(&object, json, size);
    text_add(&object, "}");
    tl_error error = {TL_ERR_MEMORY, "out of memory"};
    const bool set = !object.failed &&
                     json_object_set_new(self->chosen, name, json_stringn(json, size)) == 0 &&
                     tl_options_set_json(self->options, object.data, object.size, &error) == TL_OK;
    free(object.data);
    return set || REFUSE_ERROR(self->why, param, &error);
}

bool settings_set(settings *self, const char *option, const char *json, const char *param) {
    return set_option(self, option, json, strlen(json), param);
}

bool settings_take(settings *self, const char *option, const tl_json_field *field) {
    return !field || set_option(self, option, field->value, field->size, field->name);
}

static bool take_field(settings *self, const dialect *kind, const tl_json_field *field) {
    const char *name = field->name;
    const field_rule *rule = find_rule(kind->rules, name);
    rule = rule ? rule : find_rule(SHARED_RULES, name);
    if (rule) {
        return !rule->refused || (rule->unless && field_is(field, rule->unless)) ||
               REFUSE(self->why, name, "%s is not supported: %s", name, rule->refused);
    }
    const tl_option_info *option = option_named(name);
    if (!option) {
        return refuse_unknown(kind, name, self->why);
    }
    if (!option_is_for_bodies(option)) {
        return REFUSE(self->why, name, "%s can be set only when the program starts", name);
    }
    return settings_take(self, name, field);
}

bool settings_open(settings *out, const body *given, const dialect *kind, refusal *why) {
    *out = (settings){.given = given, .chosen = json_object(), .why = why};
    bool good = (out->chosen && tl_options_new(&out->options, NULL) == TL_OK) || REFUSE_MEMORY(why);
    for (size_t i = 0; i < given->count && good; i++) {
        const tl_json_field *field = &given->fields[i];
        good = field != body_field(given, field->name) || take_field(out, kind, field);
    }
    return good;
}

void settings_close(settings *self) {
    tl_options_free(self->options);
    json_decref(self->chosen);
}

static bool take_schema(settings *self, const body *format, const char *param) {
    const tl_json_field *holder = body_field(format, "json_schema");
    body inner = {0};
    if (holder && !body_open(&inner, holder->value, holder->size, param, self->why)) {
        return false;
    }
    const tl_json_field *schema = body_field(holder ? &inner : format, "schema");
    const bool taken = schema ? set_option(self, "schema", schema->value, schema->size, param)
                              : REFUSE(self->why, param, "%s: the \"schema\" is missing", param);
    body_close(&inner);
    return taken;
}

bool settings_take_format(settings *self, const tl_json_field *format, const char *param) {
    body fields = {0};
    if (!format || !body_open(&fields, format->value, format->size, param, self->why)) {
        return !format;
    }
    const tl_json_field *type = body_field(&fields, "type");
    const bool is_object = field_is(type, "\"json_object\"");
    const bool has_schema = body_field(&fields, "schema") || body_field(&fields, "json_schema");
    bool taken = true;
    if (field_is(type, "\"json_schema\"") || (is_object && has_schema)) {
        taken = take_schema(self, &fields, param);
    } else if (is_object) {
        taken = settings_set(self, "schema", "{\"type\": \"object\"}", param);
    } else if (!field_is(type, "\"text\"")) {
        taken = REFUSE(self->why, param, "%s: expected the type text, json_object or json_schema",
                       param);
    } else if (has_schema) {
        taken = REFUSE(self->why, param, "%s: a schema needs the type json_schema", param);
    }
    body_close(&fields);
    return taken;
}

static bool set_default(settings *self, const char *option, const char *json) {
    return !json || json_object_get(self->chosen, option) ||
           settings_set(self, option, json, option);
}

// `own` is what the request has chosen.
static bool is_replaced(json_t *own, const tl_option_info *fallback) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (own, name, value) {
        if (tl_option_displaces(name, json_string_value(value), fallback->name)) {
            return true;
        }
    }
    return json_object_get(own, fallback->name) != NULL;
}

static bool take_defaults(settings *self, const exchange *owner) {
    char *json = NULL;
    if (tl_options_get_json(&json, owner->with->defaults, NULL) != TL_OK) {
        return REFUSE_MEMORY(self->why);
    }
    body defaults;
    json_t *own = json_copy(self->chosen);
    bool good = body_open(&defaults, json, strlen(json), NULL, self->why) &&
                (own || REFUSE_MEMORY(self->why));
    for (size_t i = 0; i < defaults.count && good; i++) {
        const tl_json_field *field = &defaults.fields[i];
        const tl_option_info *option = option_named(field->name);
        const bool applies =
            (option->scope & TL_SCOPE_REQUEST) &&
            !(owner->kind == &COMPLETIONS_DIALECT && (option->scope & TL_SCOPE_MESSAGES));
        const bool declined = self->declines_logprobs && strcmp(option->name, "logprobs") == 0;
        if (applies && !declined && !is_replaced(own, option)) {
            good = settings_take(self, field->name, field);
        }
    }
    body_close(&defaults);
    json_decref(own);
    tl_free(json);
    return good;
}

static bool check_alternatives(const settings *self, const char *option) {
    const bool renamed = strcmp(option, "logprobs") == 0 && body_field(self->given, "top_logprobs");
    const char *param = renamed ? "top_logprobs" : option;
    return settings_integer(self, option, 0) <= MAX_ALTERNATIVES ||
           REFUSE(self->why, param, "%s: the limit is %d", param, MAX_ALTERNATIVES);
}

static double settings_number(const settings *self, const char *option, double otherwise) {
    const char *json = json_string_value(json_object_get(self->chosen, option));
    return json ? strtod(json + (*json == '"'), NULL) : otherwise;
}

// The protocol's temperature is for drawing tokens, which a search does not.
static bool searches(const settings *self) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (self->chosen, name, value) {
        if (tl_option_displaces(name, json_string_value(value), "temperature")) {
            return true;
        }
    }
    return false;
}

bool settings_complete(settings *self, const exchange *owner, const char *max_tokens) {
    return take_defaults(self, owner) &&
           (searches(self) || set_default(self, "temperature", "1")) &&
           set_default(self, "max_tokens", max_tokens) && check_alternatives(self, "logprobs") &&
           check_alternatives(self, "prompt_logprobs");
}

json_int_t settings_integer(const settings *self, const char *option, json_int_t otherwise) {
    return (json_int_t)settings_number(self, option, (double)otherwise);
}

// Compiles the guide that a set of options describes.
#include "decode/guide_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/tools.h"
#include "guide/answer.h"

// What messages call a guide that was handed over compiled.
static const char COMPILED[] = "a compiled guide";

typedef struct job {
    const tl_tokenizer *tokenizer;
    const json_t *value;  // of the option that gives the guide
    tl_guide_options settings;
} job;

static tl_status from_schema(tl_guide **out, const job *self, tl_error *error) {
    return tl_guide_from_schema(out, self->tokenizer, json_string_value(self->value),
                                json_string_length(self->value), &self->settings, error);
}

static tl_status from_json(tl_guide **out, const job *self, tl_error *error) {
    return tl_guide_from_json(out, self->tokenizer, &self->settings, error);
}

static tl_status from_regex(tl_guide **out, const job *self, tl_error *error) {
    return tl_guide_from_regex(out, self->tokenizer, json_string_value(self->value),
                               json_string_length(self->value), &self->settings, error);
}

static tl_status from_grammar(tl_guide **out, const job *self, tl_error *error) {
    return tl_guide_from_grammar(out, self->tokenizer, json_string_value(self->value),
                                 json_string_length(self->value), &self->settings, error);
}

static tl_status from_choices(tl_guide **out, const job *self, tl_error *error) {
    const size_t count = json_array_size(self->value);
    const char **texts = calloc(count + 1, sizeof *texts);
    tl_status status = texts ? TL_OK : FAIL_MEMORY(error);
    for (size_t i = 0; i < count && status == TL_OK; i++) {
        const json_t *text = json_array_get(self->value, i);
        texts[i] = json_string_value(text);
        if (strlen(texts[i]) < json_string_length(text)) {
            status = FAIL(error, TL_ERR_UNSUPPORTED, "choice: text %zu holds U+0000", i + 1);
        }
    }
    if (status == TL_OK) {
        status = tl_guide_from_choices(out, self->tokenizer, texts, count, &self->settings, error);
    }
    free(texts);
    return status;
}

static tl_status from_tokens(tl_guide **out, const job *self, tl_error *error) {
    const size_t count = json_array_size(self->value);
    tl_token *tokens = calloc(count + 1, sizeof *tokens);
    if (!tokens) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        tokens[i] = (tl_token)json_integer_value(json_array_get(self->value, i));
    }
    const tl_status status =
        tl_guide_from_tokens(out, self->tokenizer, tokens, count, &self->settings, error);
    free(tokens);
    return status;
}

typedef struct guide_kind {
    const char *option;
    bool is_json;
    tl_status (*compile)(tl_guide **out, const job *self, tl_error *error);
} guide_kind;

static const guide_kind KINDS[] = {
    {"schema", true, from_schema},   {"json_object", true, from_json},
    {"regex", false, from_regex},    {"grammar", false, from_grammar},
    {"choice", false, from_choices}, {"allowed_tokens", false, from_tokens},
};

static const char *const JSON_SETTINGS[] = {"whitespace", "property_order", "unenforced"};
static const char *const DECODE_SETTINGS[] = {"finish_after", "budget"};

// The first kind from `first` on that is asked for, or NULL.
static const guide_kind *find_kind(const tl_options *options, const guide_kind *first) {
    for (const guide_kind *kind = first; kind < KINDS + COUNT_OF(KINDS); kind++) {
        const json_t *value = option_given(options, kind->option);
        if (value && !json_is_false(value)) {
            return kind;
        }
    }
    return NULL;
}

const char *guide_option(const tl_options *options) {
    const guide_kind *kind = find_kind(options, KINDS);
    if (option_guide(options)) {
        return COMPILED;
    }
    return kind ? kind->option : NULL;
}

static const guide_kind *kind_named(const char *name) {
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (strcmp(KINDS[i].option, name) == 0) {
            return &KINDS[i];
        }
    }
    return NULL;
}

bool guide_displaces(const char *name, const char *other) {
    const guide_kind *kind = kind_named(name);
    bool displaces = kind && kind_named(other);
    for (size_t i = 0; kind && !kind->is_json && i < COUNT_OF(JSON_SETTINGS); i++) {
        displaces |= strcmp(JSON_SETTINGS[i], other) == 0;
    }
    return displaces;
}

bool guide_is_sealed(const tl_options *options) {
    return option_guide(options) || option_given(options, "allowed_tokens");
}

bool guide_is_needed(const tl_options *options) {
    return guide_option(options) || (option_form(options) && option_form(options)->guided);
}

static tl_status check_answer_options(const tl_options *options, tl_error *error) {
    const bool calls = tools_are_given(options) && !option_is(options, "tool_choice", "none");
    const bool limits = option_given(options, "thinking_budget") != NULL;
    if ((guide_is_sealed(options) && (calls || limits)) ||
        (calls && option_given(options, "grammar"))) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s does not go with %s",
                    calls ? "tools" : "thinking_budget", guide_option(options));
    }
    if (limits && option_is_true(options, "ignore_eos")) {
        return FAIL(error, TL_ERR_ARGUMENT, "ignore_eos does not go with thinking_budget");
    }
    return TL_OK;
}

static tl_status check_settings(const tl_options *options, const char *guide, bool is_json,
                                tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(JSON_SETTINGS) && !is_json; i++) {
        if (option_given(options, JSON_SETTINGS[i])) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s needs schema or json_object%s%s",
                        JSON_SETTINGS[i], guide ? ", and does not go with " : "",
                        guide ? guide : "");
        }
    }
    for (size_t i = 0; i < COUNT_OF(DECODE_SETTINGS) && !guide; i++) {
        if (option_given(options, DECODE_SETTINGS[i])) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s needs a guide, such as schema or regex",
                        DECODE_SETTINGS[i]);
        }
    }
    if (guide && option_is_true(options, "ignore_eos")) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "ignore_eos does not go with %s: a guide decides where the answer may end",
                    guide);
    }
    return TL_OK;
}

tl_status guide_options_check(const tl_options *options, tl_error *error) {
    const guide_kind *kind = find_kind(options, KINDS);
    const guide_kind *second = kind && !option_guide(options) ? find_kind(options, kind + 1) : kind;
    if (second) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s does not go with %s: give one guide",
                    second->option, guide_option(options));
    }
    TRY(check_answer_options(options, error));
    const char *guide = guide_option(options);
    const bool tools = tools_are_given(options);
    return check_settings(options, guide || !tools ? guide : "tools",
                          tools || (kind && kind->is_json), error);
}

// NULL without memory.
static json_t *form_key(const answer_form *form) {
    buffer bytes = {0};
    const bool written = form ? answer_form_write_key(&bytes, form) : buffer_append(&bytes, "", 0);
    json_t *key = written ? json_stringn_nocheck(bytes.data, bytes.size) : NULL;
    buffer_free(&bytes);
    return key;
}

json_t *guide_options_key(const tl_options *options) {
    const char *name = guide_option(options);
    json_t *key = name ? json_pack("[s o o]", name, json_deep_copy(option_given(options, name)),
                                   json_string_nocheck(option_source(options, name)))
                       : json_array();
    if (json_array_append_new(key, form_key(option_form(options))) != 0) {
        json_decref(key);
        return NULL;
    }
    for (size_t i = 0; i < COUNT_OF(JSON_SETTINGS) && key; i++) {
        if (json_array_append_new(key, json_string(option_text(options, JSON_SETTINGS[i], "")))) {
            json_decref(key);
            key = NULL;
        }
    }
    return key;
}

static tl_whitespace whitespace_of(const tl_options *options) {
    if (option_is(options, "whitespace", "free")) {
        return TL_WHITESPACE_FREE;
    }
    return option_is(options, "whitespace", "compact") ? TL_WHITESPACE_COMPACT
                                                       : TL_WHITESPACE_SPACED;
}

static tl_guide_options settings_of(const tl_options *options, bool for_json) {
    tl_guide_options settings = {.size = sizeof settings};
    if (for_json) {
        settings.whitespace = whitespace_of(options);
        settings.any_property_order = option_is(options, "property_order", "any");
        settings.allow_unenforced = option_is(options, "unenforced", "warn");
    }
    return settings;
}

static tl_status compile_content(tl_guide **out, job self, const tl_options *options,
                                 tl_error *error) {
    const answer_form *form = option_form(options);
    const guide_kind *kind = form && !form->has_document ? NULL : find_kind(options, KINDS);
    if (!kind && !form) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "give one of schema, json_object, regex, grammar, choice and allowed_tokens");
    }
    tl_guide_options settings = settings_of(options, kind && kind->is_json);
    settings.end_tokens = self.settings.end_tokens;
    settings.end_token_count = self.settings.end_token_count;
    if (!kind) {
        settings.name = form->rule == CALLS_UNKNOWN ? NULL : "tools";
        return guide_from_anything(out, self.tokenizer, &settings, error);
    }
    settings.name = option_source(options, kind->option);
    self = (job){self.tokenizer, option_given(options, kind->option), settings};
    return kind->compile(out, &self, error);
}

tl_status tl_guide_from_options(tl_guide **out, const tl_tokenizer *tokenizer,
                                const tl_options *options, const tl_token *end_tokens,
                                size_t end_token_count, tl_error *error) {
    *out = NULL;
    TRY(guide_options_check(options, error));
    const answer_form *form = option_form(options);
    if (!form && tools_are_given(options) && !option_is(options, "tool_choice", "none")) {
        return FAIL(error, TL_ERR_ARGUMENT, "tools applies to messages, not to a guide alone");
    }
    const tl_guide_options ends = {.end_tokens = end_tokens, .end_token_count = end_token_count};
    TRY(compile_content(out, (job){tokenizer, .settings = ends}, options, error));
    const tl_guide_options for_tools = settings_of(options, true);
    const tl_status status = form ? guide_extend_to_answer(*out, form, &for_tools, error) : TL_OK;
    if (status != TL_OK) {
        tl_guide_free(*out);
        *out = NULL;
    }
    return status;
}

// Compiling and rendering: JSON goes in, and text comes out with its untrusted ranges.
#include "chat/jinja/jinja.h"

#include <stdlib.h>

#include "chat/jinja/interpreter.h"
#include "tokenizer/characters.h"

struct jinja_template {
    arena memory;  // holds this struct too
    const char *name;
    const node *body;
};

typedef struct compilation {
    const char *source;
    size_t size;
    jinja_template *result;
} compilation;

static void compile(machine *m, void *data) {
    compilation *job = data;
    const size_t name_size = strlen(m->name) + 1;
    job->result = NEW(m, jinja_template);
    job->result->name = memcpy(machine_allocate(m, name_size, 1), m->name, name_size);
    job->result->body = syntax_parse(m, job->source, job->size);
}

tl_status jinja_compile(jinja_template **out, const char *source, size_t size, const char *name,
                        tl_error *error) {
    machine m = {.name = name, .error = error};
    compilation job = {.source = source, .size = size};
    *out = NULL;
    const tl_status status = machine_run(&m, compile, &job);
    if (status != TL_OK) {
        arena_free(&m.memory);
        return status;
    }
    job.result->memory = m.memory;
    *out = job.result;
    return TL_OK;
}

void jinja_free(jinja_template *self) {
    if (self) {
        arena memory = self->memory;
        arena_free(&memory);
    }
}

static value import_string(machine *m, const char *bytes, size_t size, bool untrusted) {
    value text = string_over(bytes, size);
    text.untrusted = untrusted;
    machine_allow(m, size);
    if (text.wide && valid_prefix(bytes, size) < size) {
        RAISE(m, "a variable holds text that is not valid UTF-8");
    }
    return text;
}

static value import_value(machine *m, const json_t *source, bool untrusted);

static void import_members(machine *m, dict *target, const json_t *source, bool untrusted) {
    json_t *object = (json_t *)source;  // jansson's iterators take no const
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at);  // jansson parses no key with a NUL
        const value key = import_string(m, name, strlen(name), untrusted);
        dict_set(m, target, key, import_value(m, json_object_iter_value(at), untrusted));
    }
}

static value import_value(machine *m, const json_t *source, bool untrusted) {
    if (json_is_string(source)) {
        return import_string(m, json_string_value(source), json_string_length(source), untrusted);
    }
    value result = python_none();
    machine_allow(m, 0);
    machine_enter(m);
    if (json_is_object(source)) {
        result = dict_new(m, IS_DICT);
        import_members(m, result.dict, source, untrusted);
    } else if (json_is_array(source)) {
        value *items = machine_allocate(m, json_array_size(source), sizeof *items);
        result = list_over(IS_LIST, items, json_array_size(source));
        for (size_t i = 0; i < result.size; i++) {
            items[i] = import_value(m, json_array_get(source, i), untrusted);
        }
    } else if (json_is_integer(source)) {
        result = python_integer(json_integer_value(source));
    } else if (json_is_real(source)) {
        result = python_float(json_real_value(source));
    } else if (json_is_boolean(source)) {
        result = python_boolean(json_is_true(source));
    }
    machine_leave(m);
    return result;
}

// Counts the untrusted ranges of `text`, and writes them unless `out` is NULL.
static size_t list_ranges(jinja_range *out, value text) {
    size_t count = 0;
    for (size_t at = 0; at < text.size;) {
        const size_t start = at;
        const bool untrusted = string_untrusted(text, at);
        while (at < text.size && string_untrusted(text, at) == untrusted) {
            at++;
        }
        if (untrusted && out) {
            out[count] = (jinja_range){start, at};
        }
        count += untrusted;
    }
    return count;
}

typedef struct rendering {
    const node *body;
    const jinja_input *input;
    value text;
} rendering;

static void render(machine *m, void *data) {
    rendering *job = data;
    m->variables = dict_new(m, IS_DICT).dict;
    import_members(m, m->variables, job->input->trusted, false);
    import_members(m, m->variables, job->input->untrusted, true);
    interpret_captured(m, scope_open(m, NULL), job->body, &job->text);
}

static tl_status export_text(jinja_output *out, value text, tl_error *error) {
    out->size = text.size;
    out->text = malloc(text.size + 1);
    out->untrusted_count = list_ranges(NULL, text);
    out->untrusted = calloc(out->untrusted_count + 1, sizeof *out->untrusted);
    if (!out->text || !out->untrusted) {
        jinja_output_free(out);
        return FAIL_MEMORY(error);
    }
    memcpy(out->text, text.bytes, text.size);
    out->text[text.size] = '\0';
    list_ranges(out->untrusted, text);
    return TL_OK;
}

tl_status jinja_render(jinja_output *out, const jinja_template *self, const jinja_input *input,
                       tl_error *error) {
    machine m = {.name = self->name, .error = error, .now = &input->now};
    rendering job = {.body = self->body, .input = input, .text = string_of("")};
    *out = (jinja_output){0};
    tl_status status = machine_run(&m, render, &job);
    if (status == TL_OK) {
        status = export_text(out, job.text, error);
    }
    arena_free(&m.memory);
    return status;
}

void jinja_output_free(jinja_output *self) {
    free(self->text);
    free(self->untrusted);
    *self = (jinja_output){0};
}

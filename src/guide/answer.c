// Builds the term of an answer around that of its content. Every answer has one reading, the one
// that chat/reader.c gives it.
#include "guide/answer.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/guide.h"
#include "guide/schema/machine.h"
#include "guide/schema/normalize.h"

enum { MAX_ID_SIZE = 9, MAX_SPACE_AFTER_CALL = 2 };

static term after_text(terms *pool, const char *text, term rest) {
    return term_prefix(pool, text, strlen(text), rest);
}

static term after_any_of(terms *pool, const string_list *texts, term rest) {
    term all = TERM_NOTHING;
    for (size_t i = 0; i < texts->count; i++) {
        all = term_or(pool, all, after_text(pool, texts->items[i], rest));
    }
    return all;
}

static term text_without(terms *pool, const char *marker) {
    const term anything = term_repeat(pool, term_byte_range(pool, 0, 255), 0, TERM_UNBOUNDED);
    const term marked = term_concat(pool, anything, after_text(pool, marker, anything));
    return term_minus(pool, anything, marked);
}

// The strings of `t` that are empty or leave `text` at its byte `at`, which this overwrites.
static term turnings(terms *pool, term t, char *text, size_t at) {
    const uint8_t straight = (uint8_t)text[at];
    term nexts[256];
    for (int byte = 0; byte < 256; byte++) {
        text[at] = (char)byte;
        nexts[byte] = byte == straight ? TERM_NOTHING : term_advance(pool, t, text, at, at + 1);
    }
    term ways[257] = {term_accepts(pool, t) ? TERM_EMPTY : TERM_NOTHING};
    size_t count = 1;
    for (int first = 0, last = 0; first < 256; first = ++last) {
        while (last < 255 && nexts[last + 1] == nexts[first]) {
            last++;
        }
        const term bytes = term_byte_range(pool, (uint8_t)first, (uint8_t)last);
        ways[count++] = term_concat(pool, bytes, nexts[first]);
    }
    return term_union(pool, ways, count);
}

// The strings of `t` that do not start with `start`. Unlike term_minus, this takes rules.
static term not_starting(terms *pool, term t, const char *start) {
    size_t size = strlen(start);
    if (term_advance(pool, t, start, 0, size) == TERM_NOTHING) {
        return t;
    }
    char *text = strdup(start);
    if (!text) {
        return terms_fail_memory(pool);
    }
    term rest = TERM_NOTHING;
    while (size-- > 0) {
        const term here = term_advance(pool, t, start, 0, size);
        rest = term_or(pool, term_prefix(pool, start + size, 1, rest),
                       turnings(pool, here, text, size));
    }
    free(text);
    return rest;
}

static term not_starting_any(terms *pool, term t, const string_list *starts) {
    for (size_t i = 0; i < starts->count; i++) {
        t = not_starting(pool, t, starts->items[i]);
    }
    return t;
}

static term after_pattern(terms *pool, const char *pattern, term rest) {
    const char *id = strchr(pattern, FORMAT_ID[0]);
    if (!id) {
        return after_text(pool, pattern, rest);
    }
    const term letters[] = {term_byte_range(pool, '0', '9'), term_byte_range(pool, 'A', 'Z'),
                            term_byte_range(pool, 'a', 'z')};
    const term chosen =
        term_repeat(pool, term_union(pool, letters, COUNT_OF(letters)), 1, MAX_ID_SIZE);
    return term_prefix(pool, pattern, (size_t)(id - pattern),
                       term_concat(pool, chosen, after_text(pool, id + 1, rest)));
}

// Messages call the schema `name`.
static tl_status compile_arguments(term *out, tl_guide *self, const char *schema, const char *name,
                                   const tl_guide_options *options, tl_error *error) {
    shape_graph graph = {0};
    tl_status status = schema_normalize(&graph, &self->notes, self->pool, schema, strlen(schema),
                                        name, options->allow_unenforced, error);
    if (status != TL_OK) {
        shape_graph_free(&graph);
        return status;
    }
    const term any = machine_compile(self->pool, &graph, options, &self->finisher.needs_history);
    *out = term_prefix(self->pool, "{", 1, term_derive(self->pool, any, '{'));
    TRY(terms_status(self->pool, error));
    if (any == TERM_NOTHING) {
        return schema_fail_as_empty(self->pool, schema, strlen(schema), name, error);
    }
    return *out ? TL_OK : FAIL(error, TL_ERR_ARGUMENT, "%s: the schema allows no object", name);
}

// Any one tool's name and arguments.
static tl_status compile_tools(term *out, tl_guide *self, const answer_form *form,
                               const tl_guide_options *options, tl_error *error) {
    term *each = calloc(form->tool_count, sizeof *each);
    buffer name = {0};
    tl_status status = each ? TL_OK : FAIL_MEMORY(error);
    for (size_t i = 0; i < form->tool_count && status == TL_OK; i++) {
        const tool *it = &form->tools[i];
        buffer_truncate(&name, 0);
        status = buffer_printf(&name, "tools: %s: parameters", it->name)
                     ? compile_arguments(&each[i], self, it->schema, name.data, options, error)
                     : FAIL_MEMORY(error);
        each[i] = after_text(self->pool, it->name,
                             after_pattern(self->pool, form->calls.after_name, each[i]));
    }
    *out = status == TL_OK ? term_union(self->pool, each, form->tool_count) : TERM_NOTHING;
    self->cache.direct.distrusts_guesses = self->finisher.needs_history;
    buffer_free(&name);
    free(each);
    return status;
}

static term calls_of(terms *pool, const call_format *format, term tools) {
    const term end = term_text(pool, format->after_arguments);
    term call = after_pattern(pool, format->before_name, term_concat(pool, tools, end));
    if (!format->single && !*format->separator) {
        const term blank = term_or(pool, term_text(pool, " "), term_text(pool, "\n"));
        call = term_concat(pool, call, term_repeat(pool, blank, 0, MAX_SPACE_AFTER_CALL));
    }
    const term others = term_repeat(pool, after_text(pool, format->separator, call), 0,
                                    format->single ? 0 : TERM_UNBOUNDED);
    const term rest = term_concat(pool, others, term_text(pool, format->close));
    return after_text(pool, format->open, term_concat(pool, call, rest));
}

static term content_or_calls(terms *pool, const answer_form *form, term content, term calls) {
    if (form->rule == CALLS_UNKNOWN) {
        return content;
    }
    if (!form->calls.only_at_start) {
        return term_concat(pool, text_without(pool, form->calls.trigger),
                           term_or(pool, TERM_EMPTY, calls));
    }
    content = form->rule == CALLS_REQUIRED ? TERM_NOTHING : content;
    return term_or(pool, not_starting_any(pool, content, &form->triggers),
                   after_any_of(pool, &form->leads, calls));
}

// The gap takes all the newlines that it can.
static term after_gap(terms *pool, term body) {
    const term at_once = not_starting(pool, body, "\n");
    for (size_t i = 0; i < MAX_GAP; i++) {
        body = term_or(pool, at_once, after_text(pool, "\n", body));
    }
    return body;
}

static tl_token token_for(const finisher *finish, const char *text) {
    uint32_t at = trie_child(finish->trie, TRIE_ROOT, (uint8_t)*text);
    while (at != TRIE_ROOT && *++text) {
        at = trie_child(finish->trie, at, (uint8_t)*text);
    }
    return finisher_token_at(finish, at);
}

// Where nothing has to follow it, thinking may run to the end of the answer.
static term after_thinking(tl_guide *self, const answer_form *form, term body) {
    terms *pool = self->pool;
    self->thinking_close = after_text(pool, form->thinking_end, after_gap(pool, body));
    self->thinking_token = token_for(&self->finisher, form->thinking_end);
    const term unclosed = term_accepts(pool, body) ? TERM_EMPTY : TERM_NOTHING;
    const term thinking = term_concat(pool, text_without(pool, form->thinking_end),
                                      term_or(pool, self->thinking_close, unclosed));
    if (form->thinking_starts.count == 0) {
        return thinking;
    }
    return term_or(pool, after_any_of(pool, &form->thinking_starts, thinking),
                   not_starting_any(pool, body, &form->thinking_starts));
}

tl_status guide_extend_to_answer(tl_guide *self, const answer_form *form,
                                 const tl_guide_options *options, tl_error *error) {
    self->form = answer_form_hold(form);
    term calls = TERM_NOTHING;
    if (form->rule >= CALLS_ALLOWED) {
        TRY(compile_tools(&calls, self, form, options, error));
        calls = calls_of(self->pool, &form->calls, calls);
    }
    const term body = content_or_calls(self->pool, form, self->start, calls);
    self->start = form->thinking_end ? after_thinking(self, form, body) : body;
    const tl_status status = terms_status(self->pool, error);
    if (status != TL_OK) {
        error_prefix(error, "%s", self->name);
    }
    return status;
}

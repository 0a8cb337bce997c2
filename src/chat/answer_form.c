// Spells a model's formats for its vocabulary.
#include "chat/answer_form.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/encode.h"
#include "tokenizer/spelling.h"

// Templates and tokenizers put these between the prompt and the first marker.
static const char *const BLANK_LEADS[] = {"", " ", "\n"};

answer_form *answer_form_new(void) {
    answer_form *self = calloc(1, sizeof *self);
    if (self) {
        atomic_init(&self->holders, 1);
    }
    return self;
}

answer_form *answer_form_hold(const answer_form *self) {
    answer_form *held = (answer_form *)self;
    atomic_fetch_add(&held->holders, 1);
    return held;
}

void answer_form_free(answer_form *self) {
    if (!self || atomic_fetch_sub(&self->holders, 1) > 1) {
        return;
    }
    free((void *)self->thinking_starts.items);
    free((void *)self->leads.items);
    free((void *)self->triggers.items);
    free(self->markers);
    arena_free(&self->memory);
    free(self);
}

// The size of the special token in brackets that `text` starts with, or 0.
static size_t special_at(tl_token *token, const tl_tokenizer *tokenizer, const char *text) {
    const char *end = *text == '<' ? strchr(text, '>') : *text == '[' ? strchr(text, ']') : NULL;
    const size_t size = end ? (size_t)(end - text) + 1 : 0;
    const bool found = size > 0 && tokenizer_find(token, tokenizer, text, size) &&
                       tokenizer_is_special(tokenizer, *token);
    return found ? size : 0;
}

// Replaces `*text`, which is taken as "" if NULL, by the form's own spelling of it.
static bool respell(answer_form *self, const tl_tokenizer *tokenizer, const char **text) {
    const char *at = *text ? *text : "";
    char *end = arena_allocate(&self->memory, strlen(at) + 1, SPELLING_SIZE);
    *text = end;
    while (end && *at) {
        tl_token token = 0;
        const size_t size = special_at(&token, tokenizer, at);
        if (size == 0) {
            *end++ = *at++;
            continue;
        }
        if (!RESERVE(self->markers, self->marker_capacity, self->marker_count + 1)) {
            return false;
        }
        self->markers[self->marker_count++] = token;
        spelling_of_id(end, token);
        end += SPELLING_SIZE;
        at += size;
    }
    return end != NULL;
}

// Adds the `parts` up to a NULL as one string.
static bool add_joined(answer_form *self, string_list *list, const char *const *parts) {
    size_t size = 1;
    for (const char *const *part = parts; *part; part++) {
        size += strlen(*part);
    }
    char *end = arena_allocate(&self->memory, size, 1);
    if (!end || !RESERVE(list->items, list->capacity, list->count + 1)) {
        return false;
    }
    list->items[list->count++] = end;
    for (; *parts; parts++) {
        end = stpcpy(end, *parts);
    }
    return true;
}

#define ADD_JOINED(self, list, ...) add_joined(self, list, (const char *[]){__VA_ARGS__, NULL})

bool answer_form_set_thinking(answer_form *self, const tl_tokenizer *tokenizer,
                              const thinking_format *format, bool opened) {
    const char *start = format->start;
    self->thinking_end = format->end;
    bool done = respell(self, tokenizer, &start) && respell(self, tokenizer, &self->thinking_end);
    for (size_t i = 0; i < COUNT_OF(BLANK_LEADS) && done && !opened; i++) {
        done = ADD_JOINED(self, &self->thinking_starts, BLANK_LEADS[i], start);
    }
    return done;
}

// A document may start as a call in bare JSON does, so there a call begins only with its name.
static bool add_lead(answer_form *self, const char *lead) {
    const call_format *calls = &self->calls;
    bool done = ADD_JOINED(self, &self->leads, lead);
    if (!self->has_document || calls->trigger[0] != '{') {
        return done && ADD_JOINED(self, &self->triggers, lead, calls->trigger);
    }
    for (size_t i = 0; i < self->tool_count && done; i++) {
        done = ADD_JOINED(self, &self->triggers, lead, calls->before_name, self->tools[i].name,
                          calls->after_name);
    }
    return done;
}

bool answer_form_set_calls(answer_form *self, const tl_tokenizer *tokenizer,
                           const call_format *format, bool parallel) {
    call_format *calls = &self->calls;
    *calls = *format;
    calls->single |= !parallel;
    calls->only_at_start |= self->has_document || self->rule == CALLS_REQUIRED;
    const char **strings[] = {&calls->trigger,     &calls->tag,        &calls->open,
                              &calls->before_name, &calls->after_name, &calls->after_arguments,
                              &calls->separator,   &calls->close};
    bool done = true;
    for (size_t i = 0; i < COUNT_OF(strings) && done; i++) {
        done = respell(self, tokenizer, strings[i]);
    }
    if (!done || !calls->only_at_start) {
        return done && add_lead(self, "");
    }
    for (size_t i = 0; i < COUNT_OF(BLANK_LEADS) && done; i++) {
        done = add_lead(self, BLANK_LEADS[i]);
    }
    if (done && (uint8_t)calls->tag[0] == SPELLING_LEAD) {
        done = ADD_JOINED(self, &self->leads, calls->tag) &&
               ADD_JOINED(self, &self->triggers, calls->tag);
    }
    return done;
}

static bool write_field(buffer *out, const char *text) {
    return buffer_append(out, text ? text : "", text ? strlen(text) + 1 : 1);
}

// The format's name stands for its strings, as one engine has one vocabulary.
bool answer_form_write_key(buffer *out, const answer_form *self) {
    bool done = buffer_printf(out, "%d %d %d %zu ", self->rule, self->calls.single,
                              self->has_document, self->thinking_starts.count) &&
                write_field(out, self->thinking_end) && write_field(out, self->calls.name);
    for (size_t i = 0; i < self->tool_count && done; i++) {
        done = write_field(out, self->tools[i].name) && write_field(out, self->tools[i].schema);
    }
    return done;
}

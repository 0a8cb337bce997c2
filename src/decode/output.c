// Turns committed tokens into the text that callers read.
#include "decode/output.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/random.h"
#include "base/sizes.h"
#include "tokenizer/spelling.h"

// Each byte of an answer meets each stop string.
enum { MAX_STOP_STRINGS = 1024, MAX_STOP_BYTES = 65536 };

static tl_status add_stop_strings(stop_filter *stops, const json_t *strings, tl_error *error) {
    const size_t count = json_array_size(strings);
    if (count > MAX_STOP_STRINGS) {
        return FAIL(error, TL_ERR_LIMIT, "stop: %zu strings, but the limit is %d", count,
                    MAX_STOP_STRINGS);
    }
    for (size_t i = 0, total = 0; i < count; i++) {
        const json_t *string = json_array_get(strings, i);
        total += json_string_length(string);
        if (total > MAX_STOP_BYTES) {
            return FAIL(error, TL_ERR_LIMIT, "stop: the limit is %d bytes in all", MAX_STOP_BYTES);
        }
        if (!stop_filter_add(stops, json_string_value(string), json_string_length(string))) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

static tl_status start_reading(output *self, const tl_tokenizer *tokenizer, const answer_form *form,
                               bool follows_text, tl_error *error) {
    self->tokenizer = tokenizer;
    self->follows_text = follows_text;
    if (form) {
        self->form = answer_form_hold(form);
        reader_start(&self->parts, self->form);
        // The reader must see every byte that the guide does.
        self->drops_spaces = !follows_text;
        follows_text = true;
    }
    const unsigned flags = TL_DECODE_SKIP_SPECIAL | (follows_text ? TL_DECODE_CONTINUATION : 0);
    return tl_detokenizer_new(&self->detokenizer, self->tokenizer, flags, error);
}

tl_status output_start(output *self, const tl_model *model, const tl_options *options,
                       bool follows_text, tl_error *error) {
    TRY(add_stop_strings(&self->stops, option_given(options, "stop"), error));
    if (!model->tokenizer && self->stops.count > 0) {
        return FAIL(error, model->tokenizer_error.status, "stop needs a tokenizer: %s",
                    model->tokenizer_error.message);
    }
    return model->tokenizer
               ? start_reading(self, model->tokenizer, option_form(options), follows_text, error)
               : TL_OK;
}

tl_status output_start_like(output *self, const output *other, tl_error *error) {
    return start_reading(self, other->tokenizer, other->form, other->follows_text, error);
}

void output_seed_calls(output *self, int64_t seed, const tl_token *prompt, size_t count) {
    self->call_seed = random_start((uint64_t)seed);
    for (size_t i = 0; i < count; i++) {
        self->call_seed = hash_mix(self->call_seed, (uint64_t)prompt[i]);
    }
}

void output_call_id(char out[CALL_ID_SIZE + 1], const output *self, size_t index) {
    call_id_from(out, hash_mix(self->call_seed, index));
}

// Hands on the content that the reader has let go.
static bool take_content(output *self) {
    buffer *content = &self->parts.content;
    const bool follows_thinking = self->parts.thought;
    size_t start = 0;
    for (; start < content->size && self->spaces_to_drop > 0 && !follows_thinking; start++) {
        self->spaces_to_drop--;
    }
    const bool done =
        start == content->size ||
        stop_filter_push(&self->stops, content->data + start, content->size - start, &self->text);
    buffer_truncate(content, 0);
    const bool calling = self->parts.phase > READ_CONTENT;
    return done && (!calling || stop_filter_flush(&self->stops, &self->text));
}

// A byte at a time, so that no call begins after a stop string.
static tl_status take_text(output *self, const char *text, size_t size, tl_error *error) {
    bool done = self->form || stop_filter_push(&self->stops, text, size, &self->text);
    for (size_t i = 0; self->form && i < size && done && !self->stops.stopped; i++) {
        done = reader_push(&self->parts, text + i, 1) && take_content(self);
    }
    return done ? TL_OK : FAIL_MEMORY(error);
}

static tl_status end_character(output *self, tl_error *error) {
    const char *text = NULL;
    size_t size = 0;
    TRY(tl_detokenizer_flush(&text, &size, self->detokenizer, error));
    return take_text(self, text, size, error);
}

static tl_status take_special(output *self, tl_token token, tl_error *error) {
    for (size_t i = 0; i < self->form->marker_count; i++) {
        TRY(self->form->markers[i] == token ? end_character(self, error) : TL_OK);
    }
    char spelling[SPELLING_SIZE];
    spelling_of_id(spelling, token);
    return take_text(self, spelling, sizeof spelling, error);
}

// Notes how many spaces the tokenizer would drop from a text that starts with `token`.
static tl_status count_dropped(output *self, tl_token token, tl_error *error) {
    size_t size = 0;
    const char *bytes = tl_tokenizer_token_bytes(self->tokenizer, token, &size);
    size_t spaces = 0;
    while (spaces < size && bytes[spaces] == ' ') {
        spaces++;
    }
    char *alone = NULL;
    TRY(tl_tokenizer_decode(&alone, &size, self->tokenizer, &token, 1, 0, error));
    self->spaces_to_drop = spaces - MIN(spaces, strspn(alone, " "));
    self->drops_spaces = false;
    free(alone);
    return TL_OK;
}

static tl_status take_token(output *self, tl_token token, tl_error *error) {
    size_t size = 0;
    if (!self->tokenizer || !tl_tokenizer_token_bytes(self->tokenizer, token, &size)) {
        return TL_OK;
    }
    if (self->form && spelling_applies(self->tokenizer, token)) {
        return take_special(self, token, error);
    }
    TRY(self->drops_spaces ? count_dropped(self, token, error) : TL_OK);
    const char *text = NULL;
    TRY(tl_detokenizer_push(&text, &size, self->detokenizer, token, error));
    return take_text(self, text, size, error);
}

tl_status output_push(output *self, tl_token token, tl_error *error) {
    const bool had_thought = self->parts.thought;
    TRY(take_token(self, token, error));
    self->token_count++;
    if (self->parts.phase == READ_THINKING || self->parts.thought != had_thought) {
        self->thinking_tokens = self->token_count;
    }
    return TL_OK;
}

static tl_status flush(output *self, bool cut, tl_error *error) {
    TRY(end_character(self, error));
    const bool done = (!self->form || (reader_flush(&self->parts, cut) && take_content(self))) &&
                      stop_filter_flush(&self->stops, &self->text);
    return done ? TL_OK : FAIL_MEMORY(error);
}

tl_status output_finish(output *self, bool cut, tl_error *error) {
    const tl_status status = self->detokenizer ? flush(self, cut, error) : TL_OK;
    tl_detokenizer_free(self->detokenizer);
    self->detokenizer = NULL;
    self->tokenizer = NULL;
    return status;
}

void output_free(output *self) {
    tl_detokenizer_free(self->detokenizer);
    stop_filter_free(&self->stops);
    buffer_free(&self->text);
    reader_free(&self->parts);
    answer_form_free(self->form);
}

// Turns committed tokens into the text that callers read.
#include "decode/output.h"

// Each byte of an answer meets each stop string.
enum { MAX_STOP_STRINGS = 1024 };

static tl_status add_stop_strings(stop_filter *stops, const json_t *strings, tl_error *error) {
    const size_t count = json_array_size(strings);
    if (count > MAX_STOP_STRINGS) {
        return FAIL(error, TL_ERR_LIMIT, "stop: %zu strings, but the limit is %d", count,
                    MAX_STOP_STRINGS);
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *string = json_array_get(strings, i);
        if (!stop_filter_add(stops, json_string_value(string), json_string_length(string))) {
            return FAIL_MEMORY(error);
        }
    }
    return TL_OK;
}

tl_status output_start(output *self, const tl_model *model, const tl_options *options,
                       bool follows_text, tl_error *error) {
    TRY(add_stop_strings(&self->stops, option_given(options, "stop"), error));
    if (!model->tokenizer && self->stops.count > 0) {
        return FAIL(error, model->tokenizer_error.status, "stop needs a tokenizer: %s",
                    model->tokenizer_error.message);
    }
    if (!model->tokenizer) {
        return TL_OK;
    }
    self->tokenizer = model->tokenizer;
    const unsigned flags = TL_DECODE_SKIP_SPECIAL | (follows_text ? TL_DECODE_CONTINUATION : 0);
    return tl_detokenizer_new(&self->detokenizer, self->tokenizer, flags, error);
}

tl_status output_push(output *self, tl_token token, tl_error *error) {
    size_t size = 0;
    if (!self->tokenizer || !tl_tokenizer_token_bytes(self->tokenizer, token, &size)) {
        return TL_OK;
    }
    const char *text = NULL;
    TRY(tl_detokenizer_push(self->detokenizer, token, &text, &size, error));
    return stop_filter_push(&self->stops, text, size, &self->text) ? TL_OK : FAIL_MEMORY(error);
}

static tl_status flush(output *self, tl_error *error) {
    const char *text = NULL;
    size_t size = 0;
    TRY(tl_detokenizer_flush(self->detokenizer, &text, &size, error));
    const bool done = stop_filter_push(&self->stops, text, size, &self->text) &&
                      stop_filter_flush(&self->stops, &self->text);
    return done ? TL_OK : FAIL_MEMORY(error);
}

tl_status output_finish(output *self, tl_error *error) {
    const tl_status status = self->detokenizer ? flush(self, error) : TL_OK;
    tl_detokenizer_free(self->detokenizer);
    self->detokenizer = NULL;
    self->tokenizer = NULL;
    return status;
}

void output_free(output *self) {
    tl_detokenizer_free(self->detokenizer);
    stop_filter_free(&self->stops);
    buffer_free(&self->text);
}

// The envelope of a chat or text completion, whole or streamed.
#include "dialect.h"

static json_t *usage_json(const exchange *self) {
    const usage used = exchange_usage(self);
    return json_pack("{sI sI sI s{sI} s{sI}}", "prompt_tokens", used.prompt, "completion_tokens",
                     used.completion, "total_tokens", used.prompt + used.completion,
                     "prompt_tokens_details", "cached_tokens", used.cached,
                     "completion_tokens_details", "reasoning_tokens", used.reasoning);
}

static json_t *envelope(const exchange *self, const char *object, json_t *choices, json_t *used) {
    return json_pack("{ss+ ss sI ss so so*}", "id", self->kind->id_prefix, self->id, "object",
                     object, "created", self->created, "model", self->model_name, "choices",
                     choices, "usage", used);
}

static void send_data(json_t *data, text_buffer *out) {
    text_add(out, "data: ");
    text_add_json(out, data);
    text_add(out, "\n\n");
}

json_t *chunks_answer(const exchange *self, const char *object, json_t *choices) {
    return envelope(self, object, choices, usage_json(self));
}

void chunks_send(const exchange *self, const char *object, json_t *one_choice, text_buffer *out) {
    json_t *used = self->streams_usage ? json_null() : NULL;
    send_data(envelope(self, object, json_pack("[o]", one_choice), used), out);
}

void chunks_end(const exchange *self, const char *object, const refusal *failure,
                text_buffer *out) {
    if (failure) {
        send_data(refusal_json(failure), out);
    } else if (self->streams_usage) {
        send_data(chunks_answer(self, object, json_array()), out);
    }
    text_add(out, "data: [DONE]\n\n");
}

bool chunks_read_options(exchange *self, const settings *options) {
    const tl_json_field *field = body_field(options->given, "stream_options");
    body fields = {0};
    const bool read =
        !field || (body_open(&fields, field->value, field->size, field->name, options->why) &&
                   body_boolean(&self->streams_usage, &fields, "include_usage", options->why));
    body_close(&fields);
    return read;
}

// Turns lines of JSON into tokens, and marks those of the answers.
#include "train/examples.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/json_checked.h"
#include "base/sizes.h"
#include "base/tokens.h"
#include "chat/conversation.h"
#include "chat/prompt.h"
#include "decode/turn.h"
#include "model/text.h"
#include "train/records.h"

typedef struct line_source {
    example_list *list;
    const tl_model *model;
    const tl_tokenizer *tokenizer;
    size_t line;
    tl_error *error;
} line_source;

typedef struct token_ids {
    tl_token *ids;
    size_t count;
} token_ids;

// Starts an example, as yet without targets.
static tl_status add_example(const line_source *self, token_ids tokens) {
    example_list *list = self->list;
    if (!RESERVE(list->items, list->capacity, list->count + 1) ||
        !RESERVE(list->rows, list->row_capacity, list->row_count + tokens.count + 1)) {
        return FAIL_MEMORY(self->error);
    }
    for (size_t i = 0; i < tokens.count; i++) {
        if (tokens.ids[i] >= self->model->shape.vocabulary_size) {
            return FAIL(self->error, TL_ERR_ARGUMENT, "token %d is outside the vocabulary of %d",
                        tokens.ids[i], self->model->shape.vocabulary_size);
        }
        list->rows[list->row_count + i] = (example_row){tokens.ids[i], TL_NO_LABEL};
    }
    list->items[list->count++] = (example){list->row_count, 0, self->line};
    return TL_OK;
}

// Makes `token`, at `index` in the latest example, a target. Nothing predicts the first.
static void add_target(const line_source *self, size_t index, tl_token token) {
    example *latest = &self->list->items[self->list->count - 1];
    if (index > 0) {
        self->list->rows[latest->first_row + index - 1].target = token;
        latest->length = index;
        self->list->row_count = latest->first_row + index;
    }
}

static size_t common_start(token_ids one, token_ids other) {
    return tokens_shared(one.ids, other.ids, MIN(one.count, other.count));
}

// A token that straddles the end of the prompt counts as the answer's.
static tl_status add_continuation(const line_source *self, token_ids prompt, token_ids whole) {
    TRY(add_example(self, whole));
    for (size_t i = common_start(prompt, whole); i < whole.count; i++) {
        add_target(self, i, whole.ids[i]);
    }
    const generation_settings *settings = &self->model->generation;
    const tl_token own = tl_tokenizer_end_token(self->tokenizer);
    if (whole.count > 0 && settings->end_token_count > 0 &&
        !model_ends_at(self->model, whole.ids[whole.count - 1])) {
        add_target(self, whole.count,
                   model_ends_at(self->model, own) ? own : settings->end_tokens[0]);
    }
    return TL_OK;
}

// `start` may be NULL.
static tl_status read_text(const line_source *self, const json_t *start, const json_t *answer) {
    buffer text = {0};
    token_ids prompt = {0};
    token_ids whole = {0};
    const size_t size = json_string_length(start);
    const bool joined = buffer_append(&text, start ? json_string_value(start) : "", size) &&
                        buffer_append(&text, json_string_value(answer), json_string_length(answer));
    tl_status status = joined ? TL_OK : FAIL_MEMORY(self->error);
    if (status == TL_OK && start) {
        status = model_encode_prompt(&prompt.ids, &prompt.count, self->model, text.data, size,
                                     self->error);
    }
    if (status == TL_OK) {
        status = model_encode_prompt(&whole.ids, &whole.count, self->model, text.data, text.size,
                                     self->error);
    }
    if (status == TL_OK) {
        status = add_continuation(self, prompt, whole);
    }
    free(prompt.ids);
    free(whole.ids);
    buffer_free(&text);
    return status;
}

typedef enum ending { AS_HISTORY, BEFORE_ANSWER, WITH_ANSWER } ending;

// The tokens of the first `count` messages. The date is fixed, so that a run can be repeated.
static tl_status encode_messages(token_ids *out, const line_source *self, json_t *line,
                                 size_t count, ending end) {
    const bool prompts = end == BEFORE_ANSWER;
    const struct tm date = {.tm_year = 125, .tm_mday = 1};
    const tl_chat_options options = {.size = sizeof options, .now = &date};
    json_t *variables = json_shallow_copy(line);
    json_t *messages = json_array();
    bool made = json_object_set_new(variables, "messages", messages) == 0 &&
                json_object_set_new(variables, "add_generation_prompt", json_boolean(prompts)) == 0;
    for (size_t i = 0; made && i < count; i++) {
        const json_t *message = json_array_get(json_object_get(line, "messages"), i);
        made = json_array_append_new(messages, json_deep_copy(message)) == 0;
    }
    made = made && conversation_tidy(messages, NULL) == TL_OK;
    jinja_output text = {0};
    tl_status status =
        made ? turn_fit_recorded(variables, self->model, end == WITH_ANSWER, self->error)
             : FAIL_MEMORY(self->error);
    if (status == TL_OK) {
        status = chat_render(&text, &self->model->chat, variables, &options, self->error);
    }
    if (status == TL_OK) {
        status = chat_encode_output(&out->ids, &out->count, self->tokenizer, &text, self->error);
    }
    jinja_output_free(&text);
    json_decref(variables);
    return status;
}

// `answered` is `prompt` and an answer. What a template puts after the token that ends it is
// never generated, so it is not learnt.
static void mark_answer(const line_source *self, token_ids prompt, token_ids answered) {
    const size_t start = common_start(prompt, answered);
    size_t end = answered.count;
    while (end > start && !model_ends_at(self->model, answered.ids[end - 1])) {
        end--;
    }
    for (size_t i = start; i < (end > start ? end : answered.count); i++) {
        add_target(self, i, answered.ids[i]);
    }
}

// Some templates write an answer differently once others follow it, as when they drop its thinking.
// Such an answer becomes an example of its own, as the model would have seen it.
static tl_status read_answer(const line_source *self, json_t *line, size_t index, token_ids whole,
                             bool *in_whole) {
    token_ids prompt = {0};
    token_ids answered = {0};
    tl_status status = encode_messages(&prompt, self, line, index, BEFORE_ANSWER);
    if (status == TL_OK) {
        status = encode_messages(&answered, self, line, index + 1, WITH_ANSWER);
    }
    const bool fits = common_start(answered, whole) == answered.count;
    if (status == TL_OK && !(fits && *in_whole)) {
        status = add_example(self, fits ? whole : answered);
    }
    if (status == TL_OK) {
        mark_answer(self, prompt, answered);
    }
    *in_whole = fits;
    free(prompt.ids);
    free(answered.ids);
    return status;
}

static bool has_field(const json_t *object, const char *name) {
    return json_object_get(object, name) && !json_is_null(json_object_get(object, name));
}

// OpenAI's files give an answer that is not to be learnt a weight of 0.
static tl_status is_learnt(bool *out, const json_t *messages, size_t index, tl_error *error) {
    const json_t *message = json_array_get(messages, index);
    const char *role = json_string_value(json_object_get(message, "role"));
    *out = role && strcmp(role, "assistant") == 0;
    if (!*out || !has_field(message, "weight")) {
        return TL_OK;
    }
    const json_t *weight = json_object_get(message, "weight");
    *out = json_number_value(weight) == 1;
    return *out || (json_is_number(weight) && json_number_value(weight) == 0)
               ? TL_OK
               : FAIL(error, TL_ERR_FORMAT, "messages[%zu]: weight: expected 0 or 1", index);
}

// The messages before `first` are only read.
static tl_status read_messages(const line_source *self, json_t *line, size_t first) {
    const json_t *messages = json_object_get(line, "messages");
    if (!json_is_array(messages)) {
        return FAIL(self->error, TL_ERR_FORMAT, "\"messages\" must be an array");
    }
    if (!chat_exists(&self->model->chat)) {
        return FAIL(self->error, TL_ERR_UNSUPPORTED,
                    "the model has no chat template; give \"prompt\" and \"completion\" as text");
    }
    token_ids whole = {0};
    tl_status status = encode_messages(&whole, self, line, json_array_size(messages), AS_HISTORY);
    bool in_whole = false;
    for (size_t i = MAX(first, 1); status == TL_OK && i < json_array_size(messages); i++) {
        bool learnt = false;
        status = is_learnt(&learnt, messages, i, self->error);
        if (learnt) {
            status = read_answer(self, line, i, whole, &in_whole);
        }
    }
    free(whole.ids);
    return status;
}

static tl_status read_pair(const line_source *self, json_t *line) {
    json_t *prompt = json_object_get(line, "prompt");
    json_t *completion = json_object_get(line, "completion");
    if (json_is_string(prompt) && json_is_string(completion)) {
        return read_text(self, prompt, completion);
    }
    if (!json_is_array(prompt) || !json_is_array(completion)) {
        return FAIL(self->error, TL_ERR_FORMAT,
                    "\"prompt\" and \"completion\" must both be text, or both arrays of messages");
    }
    const size_t first = json_array_size(prompt);
    if (json_array_extend(prompt, completion) || json_object_set(line, "messages", prompt)) {
        return FAIL_MEMORY(self->error);
    }
    return read_messages(self, line, first);
}

static tl_status read_example(const line_source *self, json_t *line) {
    const bool is_pair = has_field(line, "prompt") || has_field(line, "completion");
    if (has_field(line, "messages") + is_pair + has_field(line, "text") != 1) {
        return FAIL(self->error, TL_ERR_FORMAT,
                    "expected an object with one of \"messages\", \"prompt\" and \"completion\", "
                    "or \"text\"");
    }
    if (is_pair) {
        return read_pair(self, line);
    }
    if (has_field(line, "messages")) {
        return read_messages(self, line, 0);
    }
    const json_t *text = json_object_get(line, "text");
    return json_is_string(text) ? read_text(self, NULL, text)
                                : FAIL(self->error, TL_ERR_FORMAT, "\"text\" must be a string");
}

static tl_status read_record(void *user, json_t *line, size_t number) {
    line_source *self = user;
    self->line = number;
    const size_t rows_before = self->list->row_count;
    const bool may_be_empty = json_is_string(json_object_get(line, "text"));
    const tl_status status = read_example(self, line);
    if (status == TL_OK && self->list->row_count == rows_before && !may_be_empty) {
        return FAIL(self->error, TL_ERR_FORMAT, "there is no answer to learn after a prompt");
    }
    return status;
}

static void drop_empty_examples(example_list *self) {
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->items[i].length > 0) {
            self->items[kept++] = self->items[i];
        }
    }
    self->count = kept;
}

tl_status examples_read(example_list *self, const tl_model *model, const char *path,
                        tl_error *error) {
    line_source from = {self, model, .error = error};
    TRY(tl_model_tokenizer(&from.tokenizer, model, error));
    const size_t count_before = self->count;
    const tl_status status = records_read(path, read_record, &from, error);
    drop_empty_examples(self);
    if (status == TL_OK && self->count == count_before) {
        return FAIL(error, TL_ERR_FORMAT, "%s: there are no examples", path);
    }
    return status;
}

void examples_free(example_list *self) {
    free(self->rows);
    free(self->items);
}

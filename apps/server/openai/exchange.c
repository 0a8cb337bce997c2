// The life of an exchange, whatever its dialect.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "dialect.h"

enum { LOGPROBS_IN_TRACE_STEP = 8 };

static const dialect *const DIALECTS[] = {&CHAT_DIALECT, &COMPLETIONS_DIALECT, &RESPONSES_DIALECT,
                                          NULL};

// The fields of a result object that the protocol carries in its own way.
static const char *const PROTOCOL_FIELDS[] = {
    "text", "finish_reason", "usage", "logprobs", "tool_calls", "reasoning_content", NULL,
};

const dialect *dialect_find(const char *path) {
    const dialect *const *kind = DIALECTS;
    while (*kind && strcmp((*kind)->path, path) != 0) {
        kind++;
    }
    return *kind;
}

// Only a prepared request knows its limit, so one that could go on too long is prepared again.
static tl_status prepare(tl_request **out, const service *with, tl_prompt_kind kind,
                         const void *prompt, size_t size, tl_options *options, tl_error *error) {
    tl_status status = tl_request_prepare(out, with->engine, kind, prompt, size, options, error);
    if (status != TL_OK || with->longest_answer == 0 ||
        tl_request_get(*out, TL_REQUEST_MAX_TOKENS) <= with->longest_answer) {
        return status;
    }
    tl_request_free(*out);
    char most[sizeof "9223372036854775807"];
    snprintf(most, sizeof most, "%" PRId64, with->longest_answer);
    status = tl_options_set(options, "max_tokens", most, error);
    return status == TL_OK
               ? tl_request_prepare(out, with->engine, kind, prompt, size, options, error)
               : status;
}

bool exchange_add_prompt(exchange *self, const settings *options, tl_prompt_kind kind,
                         const void *prompt, size_t size) {
    const size_t choices = (self->request_count + 1) * (size_t)settings_integer(options, "n", 1);
    if (options->copied_bytes * choices > MAX_COPIED_BYTES) {
        return REFUSE(options->why, NULL,
                      "stop, logit_bias and the like have %zu bytes for each choice, but the limit "
                      "is %d for all together",
                      options->copied_bytes, MAX_COPIED_BYTES);
    }
    tl_request *request = NULL;
    tl_error error;
    if (prepare(&request, self->with, kind, prompt, size, options->options, &error) != TL_OK) {
        const char *param = error.status == TL_ERR_CONTEXT ? self->kind->prompt_field : NULL;
        return REFUSE_ERROR(options->why, param, &error);
    }
    self->requests[self->request_count++] = request;
    return true;
}

static bool add_conversation(exchange *self, const settings *options, const char *json) {
    if (!self->only_tokenizes) {
        return exchange_add_prompt(self, options, TL_PROMPT_MESSAGES, json, strlen(json));
    }
    tl_error error;
    return tl_model_encode_messages(&self->tokens, &self->token_count, self->with->model, json,
                                    strlen(json), options->options, &error) == TL_OK ||
           REFUSE_ERROR(options->why, NULL, &error);
}

bool exchange_add_messages(exchange *self, const settings *options, const json_t *messages) {
    char *json = json_dumps(messages, JSON_COMPACT);
    const bool added = json ? add_conversation(self, options, json) : REFUSE_MEMORY(options->why);
    free(json);
    return added;
}

// Each log-probability becomes an object of a few hundred bytes, so their number is bounded.
static bool check_logprob_count(const exchange *self, const settings *options) {
    const json_int_t for_prompt = settings_integer(options, "prompt_logprobs", -1) + 1;
    const bool traced = is_word(json_object_get(options->chosen, "trace"), "true");
    const json_int_t for_answer =
        settings_integer(options, "logprobs", -1) + 1 + (traced ? LOGPROBS_IN_TRACE_STEP : 0);
    const json_int_t beams = settings_integer(options, "num_beams", 1);
    const json_int_t n = (json_int_t)tl_request_sequence_count(self->requests[0]);
    json_int_t count = 0;
    for (size_t i = 0; i < self->request_count; i++) {
        const json_int_t prompt = tl_request_get(self->requests[i], TL_REQUEST_PROMPT_TOKENS);
        const json_int_t most = tl_request_get(self->requests[i], TL_REQUEST_MAX_TOKENS);
        count += prompt * for_prompt * n + most * for_answer * (beams > n ? beams : n);
    }
    return count <= MAX_LOGPROBS ||
           REFUSE(options->why, "logprobs",
                  "the answer could hold %lld log-probabilities, but the limit is %d; ask for "
                  "fewer tokens, choices, beams or alternatives",
                  count, MAX_LOGPROBS);
}

static bool make_choices(exchange *self, const settings *options) {
    const size_t each = tl_request_sequence_count(self->requests[0]);
    self->choices = calloc(self->request_count * each, sizeof *self->choices);
    if (!self->choices) {
        return REFUSE_MEMORY(options->why);
    }
    self->choice_count = self->request_count * each;
    self->alternatives = settings_integer(options, "logprobs", -1);
    const bool scored = self->alternatives >= 0;
    for (size_t i = 0; i < self->choice_count; i++) {
        self->choices[i].sequence = tl_request_sequence(self->requests[i / each], i % each);
        self->choices[i].scores = scored ? json_array() : NULL;
        self->out_of_memory |= scored && !self->choices[i].scores;
        if (self->kind->begin_choice) {
            self->kind->begin_choice(self, &self->choices[i]);
        }
    }
    return true;
}

static bool read_body(exchange *self, const body *given, refusal *why) {
    const bool generates = !self->only_tokenizes;
    tl_error error;
    if (tl_model_tokenizer(&self->tokenizer, self->with->model, &error) != TL_OK) {
        return REFUSE_ERROR(why, NULL, &error);
    }
    settings options;
    const bool read =
        settings_open(&options, given, self->kind, why) && exchange_pick_adapter(self, &options) &&
        body_boolean(&self->streams, given, "stream", why) && self->kind->open(self, &options) &&
        (!generates || (check_logprob_count(self, &options) && make_choices(self, &options)));
    settings_close(&options);
    return read;
}

bool exchange_open(exchange **out, const service *with, const dialect *kind, const char *json,
                   size_t size, refusal *why) {
    *out = NULL;
    uint64_t random[2];
    if (getentropy(random, sizeof random) != 0) {
        return REFUSE_AS(why, 500, NULL, "the system gives no random numbers");
    }
    exchange *self = malloc(sizeof *self);
    if (!self) {
        return REFUSE_MEMORY(why);
    }
    *self = (exchange){.with = with, .kind = kind, .created = time(NULL)};
    snprintf(self->id, sizeof self->id, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    body given;
    const bool read = body_open(&given, json, size, NULL, why) && read_body(self, &given, why);
    body_close(&given);
    if (!read) {
        exchange_free(self);
        return false;
    }
    *out = self;
    return true;
}

bool exchange_tokenize(tl_token **tokens, size_t *count, const service *with, const body *given,
                       refusal *why) {
    exchange self = {.with = with, .kind = &CHAT_DIALECT, .only_tokenizes = true};
    const bool read = read_body(&self, given, why);
    *tokens = self.tokens;
    *count = self.token_count;
    return read;
}

void exchange_free(exchange *self) {
    if (!self) {
        return;
    }
    for (size_t i = 0; i < self->choice_count; i++) {
        choice_free(&self->choices[i]);
    }
    for (size_t i = 0; i < self->request_count; i++) {
        tl_request_free(self->requests[i]);
    }
    json_decref(self->kept);
    free(self->choices);
    free(self);
}

size_t exchange_request_count(const exchange *self) {
    return self->request_count;
}

tl_request *exchange_request(const exchange *self, size_t index) {
    return self->requests[index];
}

bool exchange_streams(const exchange *self) {
    return self->streams;
}

void exchange_append(exchange *self, json_t *list, json_t *value) {
    self->out_of_memory |= json_array_append_new(list, value) != 0;
}

json_t *exchange_part_id(const exchange *self, const char *prefix, const choice *of, size_t index) {
    return json_sprintf("%s_%.16s%02zx%06zx", prefix, self->id, (size_t)(of - self->choices),
                        index);
}

usage exchange_usage(const exchange *self) {
    usage sum = {0};
    for (size_t i = 0; i < self->request_count; i++) {
        sum.prompt += tl_request_get(self->requests[i], TL_REQUEST_PROMPT_TOKENS);
        sum.cached += tl_request_get(self->requests[i], TL_REQUEST_CACHED_TOKENS);
        sum.completion += tl_request_get(self->requests[i], TL_REQUEST_COMPLETION_TOKENS);
        sum.reasoning += tl_request_get(self->requests[i], TL_REQUEST_REASONING_TOKENS);
    }
    return sum;
}

// A new reference, or NULL if they were not asked for. An echo may have had more computed.
static json_t *prompt_scores(const exchange *self, json_t *result) {
    json_t *scores = json_object_get(result, "prompt_logprobs");
    if (self->echoes && self->prompt_alternatives < 0) {
        return NULL;
    }
    for (size_t i = 0; self->echoes && i < json_array_size(scores); i++) {
        json_t *top = json_object_get(json_array_get(scores, i), "top");
        while (json_array_size(top) > (size_t)self->prompt_alternatives) {
            json_array_remove(top, json_array_size(top) - 1);
        }
    }
    return json_incref(scores);
}

// Gives each choice of request `index` what is left of its result object.
static bool read_details(exchange *self, size_t index) {
    char *json = NULL;
    tl_request_result(&json, self->requests[index], NULL);
    json_t *result = json ? json_loads(json, JSON_ALLOW_NUL, NULL) : NULL;
    tl_free(json);
    json_t *of_prompt = prompt_scores(self, result);
    json_object_del(result, "prompt_logprobs");
    const size_t each = self->choice_count / self->request_count;
    bool read = result != NULL;
    for (size_t i = 0; i < each && read; i++) {
        json_t *own = each > 1 ? json_array_get(json_object_get(result, "sequences"), i) : result;
        for (const char *const *name = PROTOCOL_FIELDS; *name; name++) {
            json_object_del(own, *name);
        }
        self->choices[index * each + i].details = json_incref(own);
        read = own && (!of_prompt || json_object_set(own, "prompt_logprobs", of_prompt) == 0);
    }
    json_decref(of_prompt);
    json_decref(result);
    return read;
}

// An answer that fails a keyword which the caller agreed to leave unenforced is still an answer.
static bool conclude(exchange *self, refusal *why) {
    for (size_t i = 0; i < self->choice_count; i++) {
        tl_error error;
        const tl_status status = tl_request_status(self->choices[i].sequence, &error);
        if (status != TL_OK && status != TL_ERR_INVALID) {
            return REFUSE_ERROR(why, NULL, &error);
        }
    }
    for (size_t i = 0; i < self->request_count; i++) {
        self->out_of_memory |= !read_details(self, i);
    }
    return !self->out_of_memory || REFUSE_MEMORY(why);
}

void exchange_stream_start(exchange *self, text_buffer *out) {
    if (self->kind->stream_start) {
        self->kind->stream_start(self, out);
    }
}

void exchange_stream_pieces(exchange *self, piece_list *pieces, text_buffer *out) {
    self->out_of_memory |= pieces->failed;
    for (const piece *next = pieces->first; next && !self->out_of_memory; next = next->next) {
        if (out) {
            self->kind->stream_piece(self, next, out);
        }
        choice_add(self, next);
    }
    pieces_free(pieces);
}

void exchange_stream_end(exchange *self, refusal *why, text_buffer *out) {
    const bool whole = why->status == 0 && conclude(self, why);
    self->kind->stream_end(self, whole ? NULL : why, out);
}

json_t *exchange_answer(exchange *self, refusal *why) {
    for (size_t i = 0; i < self->request_count; i++) {
        piece_list pieces = {0};
        exchange_read(self, i, &pieces);
        exchange_stream_pieces(self, &pieces, NULL);
    }
    if (!conclude(self, why)) {
        return NULL;
    }
    json_t *answer = self->kind->answer(self);
    if (!answer || self->out_of_memory) {
        json_decref(answer);
        refusal_set(why, 500, NULL, NULL, "out of memory");
        return NULL;
    }
    return answer;
}

// /v1/completions. A choice's scores are kept as rows of [token, logprob, alternatives, offset].
#include <stdlib.h>
#include <string.h>

#include "dialect.h"

static const char OBJECT[] = "text_completion";

static const field_rule RULES[] = {
    {.name = "prompt"},
    {.name = "echo"},
    {.name = "best_of"},
    {.name = "response_format"},
    {"messages", "use prompt, or /v1/chat/completions", NULL},
    {"suffix", "put the model's own fill-in markers in the prompt", "\"\""},
    {0},
};

// The prompt is scored once, with alternatives enough for both the echo and `prompt_logprobs`.
static bool score_prompt(const exchange *self, settings *options, const char *count) {
    if (self->prompt_alternatives >= settings_integer(options, "logprobs", 0)) {
        return true;
    }
    json_object_del(options->chosen, "prompt_logprobs");
    return settings_set(options, "prompt_logprobs", count, "echo");
}

// Evaluation harnesses score a prompt by asking for one more token and dropping the last entry,
// which must therefore be listed even if it is an end token.
static bool take_echo(exchange *self, settings *options) {
    const char *count = json_string_value(json_object_get(options->chosen, "logprobs"));
    self->prompt_alternatives = settings_integer(options, "prompt_logprobs", -1);
    if (!self->echoes || !count) {
        return true;
    }
    bool lists_end = settings_integer(options, "max_tokens", 0) == 1 &&
                     !json_object_get(options->chosen, "ignore_eos");
    for (size_t i = 0; tl_option_at(i); i++) {
        const tl_option_info *option = tl_option_at(i);
        lists_end &=
            strcmp(option->group, "Guides") != 0 || !json_object_get(options->chosen, option->name);
    }
    return score_prompt(self, options, count) &&
           (!lists_end || settings_set(options, "ignore_eos", "true", "echo"));
}

static bool check_best_of(const settings *options) {
    json_t *best_of = NULL;
    const bool good = body_value(&best_of, options->given, "best_of", options->why) &&
                      (!best_of || json_integer_value(best_of) == 1 ||
                       json_integer_value(best_of) == settings_integer(options, "n", 1) ||
                       REFUSE(options->why, "best_of", "best_of is not supported: use n"));
    json_decref(best_of);
    return good;
}

static bool add_prompt(exchange *self, const settings *options, const json_t *prompt) {
    if (json_is_string(prompt)) {
        return exchange_add_prompt(self, options, TL_PROMPT_TEXT, json_string_value(prompt),
                                   json_string_length(prompt));
    }
    tl_token *ids = NULL;
    const bool added =
        ids_read(&ids, prompt, "prompt", options->why) &&
        exchange_add_prompt(self, options, TL_PROMPT_TOKENS, ids, json_array_size(prompt));
    free(ids);
    return added;
}

static bool add_prompts(exchange *self, const settings *options) {
    if (!body_value(&self->kept, options->given, "prompt", options->why)) {
        return false;
    }
    if (json_is_string(self->kept) || json_is_number(json_array_get(self->kept, 0))) {
        self->kept = json_pack("[o]", self->kept);
    }
    const json_int_t count = (json_int_t)json_array_size(self->kept);
    const json_int_t each = settings_integer(options, "n", 1);
    if (count == 0) {
        return REFUSE(options->why, "prompt",
                      "prompt: expected a string, token ids, or a list of either");
    }
    if (count * each > MAX_CHOICES) {
        return REFUSE(options->why, "prompt",
                      "%lld prompts with n = %lld make %lld choices, but the limit is %d", count,
                      each, count * each, MAX_CHOICES);
    }
    bool added = true;
    for (json_int_t i = 0; i < count && added; i++) {
        added = add_prompt(self, options, json_array_get(self->kept, (size_t)i));
    }
    return added;
}

static bool open_completion(exchange *self, settings *options) {
    const body *given = options->given;
    return chunks_read_options(self, options) &&
           body_boolean(&self->echoes, given, "echo", options->why) &&
           settings_take_format(options, body_field(given, "response_format"), "response_format") &&
           settings_complete(options, self, "16") && check_best_of(options) &&
           take_echo(self, options) && add_prompts(self, options);
}

// Where `token` starts, in characters. One that is part of a character points at that character.
// `all` may be NULL; it gets the text.
static size_t count_token(exchange *self, choice *own, tl_token token, text_buffer *all) {
    size_t spelt_size = 0;
    const char *spelt = tl_tokenizer_token_bytes(self->tokenizer, token, &spelt_size);
    const char *text = "";
    size_t size = 0;
    if (spelt && own->counter) {
        self->out_of_memory |=
            tl_detokenizer_push(&text, &size, own->counter, token, NULL) != TL_OK;
    }
    if (all) {
        text_add_bytes(all, text, size);
    }
    // Bytes that were held back come out before it, as U+FFFD, if it does not complete them.
    const bool follows = spelt && size > spelt_size && text_characters(spelt, 1) == 1 &&
                         memcmp(text + size - spelt_size, spelt, spelt_size) == 0;
    const size_t start = own->characters + (follows ? text_characters(text, size - spelt_size) : 0);
    own->characters += text_characters(text, size);
    return start;
}

static void start_counter(exchange *self, choice *own, unsigned flags) {
    tl_detokenizer_free(own->counter);
    own->counter = NULL;
    self->out_of_memory |= tl_detokenizer_new(&own->counter, self->tokenizer, flags, NULL) != TL_OK;
}

// Both give the prompt's text, and add the offset of each of its tokens to `offsets`, if any.

static json_t *locate_ids(exchange *self, choice *own, json_t *offsets) {
    size_t count = 0;
    const tl_token *ids = tl_request_prompt(own->sequence, &count);
    text_buffer all = {0};
    start_counter(self, own, 0);
    for (size_t i = 0; i < count; i++) {
        const size_t offset = count_token(self, own, ids[i], &all);
        if (offsets) {
            exchange_append(self, offsets, json_integer((json_int_t)offset));
        }
    }
    const char *rest = "";
    size_t size = 0;
    if (own->counter && tl_detokenizer_flush(&rest, &size, own->counter, NULL) == TL_OK) {
        text_add_bytes(&all, rest, size);
    }
    json_t *text = text_json(&all);
    free(all.data);
    return text;
}

// The request may have gained or lost a BOS at its start, so tokens are matched from the end.
static json_t *locate_text(exchange *self, const choice *own, json_t *prompt, json_t *offsets) {
    if (!offsets) {
        return json_incref(prompt);
    }
    const char *text = json_string_value(prompt);
    tl_token *tokens = NULL;
    tl_span *spans = NULL;
    size_t found = 0;
    if (tl_tokenizer_encode_offsets(&tokens, &spans, &found, self->tokenizer, text,
                                    json_string_length(prompt),
                                    TL_ENCODE_ADD_SPECIAL | TL_ENCODE_PARSE_SPECIAL, NULL)) {
        return NULL;
    }
    size_t left = (size_t)tl_request_get(own->sequence, TL_REQUEST_PROMPT_TOKENS);
    for (size_t at = 0, characters = 0; left > 0; left--) {
        const size_t start = left <= found ? spans[found - left].start : 0;
        if (start > at) {
            characters += text_characters(text + at, start - at);
            at = start;
        }
        exchange_append(self, offsets, json_integer((json_int_t)characters));
    }
    tl_free(tokens);
    tl_free(spans);
    return json_incref(prompt);
}

// Sets up what comes before a choice's first piece: its echo, and the row of the first token.
static void begin_choice(exchange *self, choice *own) {
    size_t count = 0;
    const tl_token *ids = tl_request_prompt(own->sequence, &count);
    if (self->echoes) {
        const size_t each = self->choice_count / self->request_count;
        json_t *prompt = json_array_get(self->kept, (size_t)(own - self->choices) / each);
        own->offsets = own->scores ? json_array() : NULL;
        own->echo = json_is_string(prompt) ? locate_text(self, own, prompt, own->offsets)
                                           : locate_ids(self, own, own->offsets);
        self->out_of_memory |= !own->echo;
        own->characters =
            text_characters(json_string_value(own->echo), json_string_length(own->echo));
    }
    if (own->scores && self->echoes) {
        exchange_append(self, own->scores, json_pack("[onni]", token_text(self, ids[0]), 0));
    }
    if (own->scores) {
        start_counter(self, own, TL_DECODE_SKIP_SPECIAL | TL_DECODE_CONTINUATION);
    }
}

// The chosen token is always among its alternatives. Of two with one spelling, the better stands.
static json_t *score(exchange *self, choice *own, const tl_logprob *scores, size_t count) {
    json_t *top = json_object();
    for (size_t i = 0; i <= count; i++) {
        const tl_logprob entry = scores[i < count ? i + 1 : 0];
        json_t *text = token_text(self, entry.token);
        const char *key = json_string_value(text);
        const size_t size = json_string_length(text);
        if (!key || !json_object_getn(top, key, size)) {
            self->out_of_memory |= json_object_setn_new(top, key, size, token_logprob(entry)) != 0;
        }
        json_decref(text);
    }
    const json_t *known = json_array_get(own->offsets, ++own->scored);
    const json_int_t offset = known ? json_integer_value(known)
                                    : (json_int_t)count_token(self, own, scores[0].token, NULL);
    return json_pack("[oooI]", token_text(self, scores[0].token), token_logprob(scores[0]), top,
                     offset);
}

static json_t *logprobs_json(exchange *self, choice *own) {
    static const char *const NAMES[] = {"tokens", "token_logprobs", "top_logprobs", "text_offset"};
    json_t *rows = choice_take_scores(self, own);
    json_t *columns = rows ? json_object() : json_null();
    for (size_t column = 0; column < 4 && rows; column++) {
        json_t *values = json_array();
        for (size_t i = 0; i < json_array_size(rows); i++) {
            json_t *value = json_array_get(json_array_get(rows, i), column);
            exchange_append(self, values, json_incref(value));
        }
        self->out_of_memory |= json_object_set_new(columns, NAMES[column], values) != 0;
    }
    json_decref(rows);
    return columns;
}

// The echo goes before the first text that is sent.
static json_t *choice_json(exchange *self, size_t index, const char *text, size_t size, bool ends) {
    choice *own = &self->choices[index];
    text_buffer all = {0};
    text_add_bytes(&all, json_string_value(own->echo), json_string_length(own->echo));
    text_add_bytes(&all, text, size);
    json_decref(own->echo);
    own->echo = NULL;
    json_t *made =
        json_pack("{sI so so ss? sO*}", "index", (json_int_t)index, "text", text_json(&all),
                  "logprobs", logprobs_json(self, own), "finish_reason",
                  ends ? choice_finish_reason(own) : NULL, "tokenloom", ends ? own->details : NULL);
    free(all.data);
    return made;
}

static json_t *answer(exchange *self) {
    json_t *choices = json_array();
    for (size_t i = 0; i < self->choice_count; i++) {
        size_t size = 0;
        const char *text = tl_request_text(self->choices[i].sequence, &size);
        exchange_append(self, choices, choice_json(self, i, text, size, true));
    }
    return chunks_answer(self, OBJECT, choices);
}

static void stream_piece(exchange *self, const piece *next, text_buffer *out) {
    if (next->kind == PIECE_TEXT) {
        chunks_send(self, OBJECT, choice_json(self, next->choice, next->bytes, next->size, false),
                    out);
    }
}

static void stream_end(exchange *self, const refusal *failure, text_buffer *out) {
    for (size_t i = 0; i < self->choice_count && !failure; i++) {
        chunks_send(self, OBJECT, choice_json(self, i, "", 0, true), out);
    }
    chunks_end(self, OBJECT, failure, out);
}

const dialect COMPLETIONS_DIALECT = {
    .path = "/v1/completions",
    .id_prefix = "cmpl-",
    .prompt_field = "prompt",
    .rules = RULES,
    .open = open_completion,
    .begin_choice = begin_choice,
    .score = score,
    .answer = answer,
    .stream_piece = stream_piece,
    .stream_end = stream_end,
};

// The guide protocol's operations on the current output: allowed, greedy, advance and result.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guide.h"
#include "openai/text.h"

enum { PADDING = 32 };  // models pad their logits to a multiple of this

static bool is_accepting(const guide_walk *walk) {
    return !walk->dead && tl_guide_accepting(walk->state);
}

static bool fill_mask(guide_session *self, tl_error *error) {
    memset(self->setup.mask, 0, self->setup.words * sizeof *self->setup.mask);
    return self->walk.dead || !tl_guide_mask(self->setup.mask, self->walk.state, 0, error);
}

json_t *guide_allowed(guide_session *self, const json_t *request, tl_error *error) {
    (void)request;
    json_t *tokens = fill_mask(self, error) ? json_array() : NULL;
    for (size_t id = 0; tokens && id < 32 * self->setup.words; id++) {
        if (mask_has(&self->setup, id) &&
            json_array_append_new(tokens, json_integer((json_int_t)id))) {
            json_decref(tokens);
            tokens = NULL;
        }
    }
    return json_pack("{so sb}", "tokens", tokens, "accepting", is_accepting(&self->walk));
}

static bool make_room(guide_walk *walk) {
    if (walk->count < walk->capacity) {
        return true;
    }
    const size_t capacity = 2 * walk->capacity + 64;
    tl_token *grown = realloc(walk->tokens, capacity * sizeof *grown);
    if (grown) {
        walk->tokens = grown;
        walk->capacity = capacity;
    }
    return grown != NULL;
}

// A token that is not allowed still adds its text, so that `result` can judge an unguided output.
static bool take(guide_session *self, tl_token token, tl_error *error) {
    guide_walk *walk = &self->walk;
    bool allowed = false;
    if (!make_room(walk) ||
        (!walk->dead && tl_guide_allows(&allowed, walk->state, token, 0, error)) ||
        (allowed && tl_guide_advance(walk->state, token, error))) {
        return false;
    }
    walk->dead = !allowed;
    walk->ended = walk->ended || token == tl_tokenizer_end_token(self->setup.tokenizer);
    if (!walk->ended) {
        walk->tokens[walk->count++] = token;
    }
    return true;
}

json_t *guide_advance(guide_session *self, const json_t *request, tl_error *error) {
    const tl_tokenizer *tokenizer = self->setup.tokenizer;
    int64_t token = 0;
    size_t size = 0;
    if (!guide_integer(&token, request, "token", (int64_t)tl_tokenizer_size(tokenizer) - 1,
                       error)) {
        return NULL;
    }
    if (!tl_tokenizer_token_bytes(tokenizer, (tl_token)token, &size)) {
        return guide_refuse(error, "token: the vocabulary has no token %d", (int)token);
    }
    if (!take(self, (tl_token)token, error)) {
        return NULL;
    }
    return json_pack("{sb sb}", "accepting", is_accepting(&self->walk), "dead", self->walk.dead);
}

// The caller frees the row.
static float *read_logits(const json_t *list, size_t vocabulary_size, tl_error *error) {
    const size_t count = json_array_size(list);
    if (count != vocabulary_size && (count < vocabulary_size || count % PADDING != 0)) {
        guide_refuse(error,
                     "logits: expected a list of %zu numbers, or one padded to a multiple of %d; "
                     "got %zu",
                     vocabulary_size, PADDING, count);
        return NULL;
    }
    float *logits = calloc(count + 1, sizeof *logits);
    for (size_t i = 0; logits && i < count; i++) {
        const json_t *value = json_array_get(list, i);
        logits[i] = json_is_null(value) ? -INFINITY : (float)json_number_value(value);
        if (!(json_is_number(value) || json_is_null(value)) || logits[i] == INFINITY) {
            guide_refuse(error, "logits: item %zu is neither null nor a finite 32-bit float", i);
            free(logits);
            return NULL;
        }
    }
    return logits;
}

static json_t *choose(guide_session *self, const json_t *request, const float *logits, size_t count,
                      tl_error *error) {
    const json_t *finish = json_object_get(request, "finish");
    if (finish && !json_is_boolean(finish)) {
        return guide_refuse(error, "finish: expected true or false");
    }
    int64_t raw_token = -1;
    if (!guide_integer(&raw_token, request, "raw_token", (int64_t)count - 1, error) ||
        !fill_mask(self, error)) {
        return NULL;
    }
    const unsigned flags = json_is_true(finish) ? TL_GUIDE_FINISH : 0;
    tl_token token = -1;
    const tl_status status =
        self->walk.dead ? TL_ERR_NO_TOKEN
                        : tl_guide_greedy(&token, self->walk.state, logits, count, flags, error);
    if (status != TL_ERR_NO_TOKEN && (status != TL_OK || !take(self, token, error))) {
        return NULL;
    }
    return json_pack(
        "{so sI so sb}", "token", status == TL_OK ? json_integer(token) : json_null(),
        "allowed_count", (json_int_t)mask_count(&self->setup), "raw_allowed",
        raw_token < 0 ? json_null() : json_boolean(mask_has(&self->setup, (size_t)raw_token)),
        "ended", self->walk.ended);
}

json_t *guide_greedy(guide_session *self, const json_t *request, tl_error *error) {
    const json_t *list = json_object_get(request, "logits");
    float *logits = read_logits(list, tl_tokenizer_size(self->setup.tokenizer), error);
    json_t *reply = logits ? choose(self, request, logits, json_array_size(list), error) : NULL;
    free(logits);
    return reply;
}

// The caller frees `*bytes` either way.
static bool gather_bytes(char **bytes, size_t *size, const guide_session *self) {
    text_buffer out = {0};
    for (size_t i = 0; i < self->walk.count; i++) {
        size_t length = 0;
        const char *piece =
            tl_tokenizer_token_bytes(self->setup.tokenizer, self->walk.tokens[i], &length);
        text_add_bytes(&out, piece, length);
    }
    *size = out.size;
    text_add_bytes(&out, "", 1);
    *bytes = out.data;
    return !out.failed;
}

// JSON is judged by the validator, which shares no logic with the guide.
static bool judge(bool *valid, const guide_session *self, const char *bytes, size_t size,
                  tl_error *error) {
    const json_t *schema = self->setup.schema;
    *valid = is_accepting(&self->walk);
    if (!schema) {
        return true;
    }
    tl_validator *validator = NULL;
    if (tl_validator_new(&validator, json_string_value(schema), json_string_length(schema), NULL,
                         error)) {
        return false;
    }
    const tl_status status = tl_validator_check(validator, bytes, size, NULL, error);
    tl_validator_free(validator);
    *valid = status == TL_OK;
    return status == TL_OK || status == TL_ERR_INVALID || status == TL_ERR_FORMAT;
}

static json_t *byte_list(const char *bytes, size_t size) {
    json_t *list = json_array();
    for (size_t i = 0; list && i < size; i++) {
        if (json_array_append_new(list, json_integer((unsigned char)bytes[i]))) {
            json_decref(list);
            list = NULL;
        }
    }
    return list;
}

json_t *guide_result(guide_session *self, const json_t *request, tl_error *error) {
    (void)request;
    const guide_walk *walk = &self->walk;
    char *bytes = NULL;
    size_t size = 0;
    bool valid = false;
    json_t *reply = NULL;
    if (gather_bytes(&bytes, &size, self) && judge(&valid, self, bytes, size, error)) {
        reply = json_pack("{so so sb sb sb}", "bytes", byte_list(bytes, size), "text",
                          guide_text(self->setup.tokenizer, walk->tokens, walk->count, error),
                          "accepting", is_accepting(walk), "ended", walk->ended, "valid", valid);
    }
    free(bytes);
    return reply;
}

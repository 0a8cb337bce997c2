// /tokenize and /detokenize, in the shape that vLLM gave them.
#include <stdlib.h>
#include <string.h>

#include "openai/body.h"
#include "visit.h"

static bool check_names(const body *given, const char *const *names, refusal *why) {
    for (size_t i = 0; i < given->count; i++) {
        const char *name = given->fields[i].name;
        const char *const *known = names;
        while (*known && strcmp(*known, name) != 0) {
            known++;
        }
        if (!*known && strcmp(name, "model") != 0) {
            return REFUSE(why, name, "unknown field \"%.80s\"; the input goes in %s", name, *names);
        }
    }
    return true;
}

static bool open_body(body *out, const tl_tokenizer **tokenizer, visit *self) {
    tl_error error;
    return body_open(out, self->received.data, self->received.size, NULL, &self->why) &&
           (tl_model_tokenizer(tokenizer, self->owner->settings.with.model, &error) == TL_OK ||
            REFUSE_ERROR(&self->why, NULL, &error));
}

static enum MHD_Result reply_tokens(visit *self, const tl_token *tokens, size_t count) {
    text_buffer text = {0};
    text_add(&text, "{\"tokens\":[");
    for (size_t i = 0; i < count; i++) {
        text_add(&text, i > 0 ? "," : "");
        text_add_json(&text, json_integer(tokens[i]));
    }
    text_add(&text, "],\"count\":");
    text_add_json(&text, json_integer((json_int_t)count));
    text_add(&text, "}\n");
    return reply_text(self, 200, "application/json", text);
}

// A template can be slow, so this takes a place in the queue as a chat completion does.
static enum MHD_Result tokenize_messages(visit *self, const body *given) {
    tl_token *tokens = NULL;
    size_t count = 0;
    const bool encoded =
        job_new(&self->progress, self->owner->engine_thread, &self->why) &&
        exchange_tokenize(&tokens, &count, &self->owner->settings.with, given, &self->why);
    const enum MHD_Result result =
        encoded ? reply_tokens(self, tokens, count) : reply_refusal(self);
    tl_free(tokens);
    return result;
}

static enum MHD_Result tokenize_text(visit *self, const body *given,
                                     const tl_tokenizer *tokenizer) {
    static const char *const NAMES[] = {"prompt", "add_special_tokens", "parse_special", NULL};
    refusal *why = &self->why;
    bool adds = true;
    bool parses = true;
    json_t *text = NULL;
    tl_token *tokens = NULL;
    size_t count = 0;
    tl_error error;
    const bool encoded =
        check_names(given, NAMES, why) && body_value(&text, given, NAMES[0], why) &&
        body_boolean(&adds, given, NAMES[1], why) && body_boolean(&parses, given, NAMES[2], why) &&
        (json_is_string(text) || REFUSE(why, "prompt", "prompt: expected a string")) &&
        (tl_tokenizer_encode(
             &tokens, &count, tokenizer, json_string_value(text), json_string_length(text),
             adds * TL_ENCODE_ADD_SPECIAL | parses * TL_ENCODE_PARSE_SPECIAL, &error) == TL_OK ||
         REFUSE_ERROR(why, "prompt", &error));
    const enum MHD_Result result =
        encoded ? reply_tokens(self, tokens, count) : reply_refusal(self);
    tl_free(tokens);
    json_decref(text);
    return result;
}

enum MHD_Result answer_tokenize(visit *self, const char *path) {
    (void)path;
    body given;
    const tl_tokenizer *tokenizer = NULL;
    enum MHD_Result result = MHD_NO;
    if (!open_body(&given, &tokenizer, self)) {
        result = reply_refusal(self);
    } else if (body_field(&given, "messages")) {
        result = tokenize_messages(self, &given);
    } else {
        result = tokenize_text(self, &given, tokenizer);
    }
    body_close(&given);
    return result;
}

enum MHD_Result answer_detokenize(visit *self, const char *path) {
    (void)path;
    static const char *const NAMES[] = {"tokens", "skip_special_tokens", NULL};
    refusal *why = &self->why;
    body given;
    const tl_tokenizer *tokenizer = NULL;
    bool skips = false;
    json_t *list = NULL;
    tl_token *ids = NULL;
    char *text = NULL;
    size_t size = 0;
    tl_error error;
    const bool decoded = open_body(&given, &tokenizer, self) && check_names(&given, NAMES, why) &&
                         body_boolean(&skips, &given, NAMES[1], why) &&
                         body_value(&list, &given, NAMES[0], why) &&
                         ids_read(&ids, list, NAMES[0], why) &&
                         (tl_tokenizer_decode(&text, &size, tokenizer, ids, json_array_size(list),
                                              skips * TL_DECODE_SKIP_SPECIAL, &error) == TL_OK ||
                          REFUSE_ERROR(why, NAMES[0], &error));
    const enum MHD_Result result =
        decoded ? reply_json(self, 200, json_pack("{ss%}", "prompt", text, size))
                : reply_refusal(self);
    tl_free(text);
    free(ids);
    json_decref(list);
    body_close(&given);
    return result;
}

// Gathers the pieces of an answer, and spells its tokens.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "dialect.h"

bool choice_starts_part(const choice *self, const piece *next) {
    const bool is_text = next->kind == PIECE_TEXT || next->kind == PIECE_REASONING;
    return next->kind == PIECE_CALL ||
           (is_text &&
            (self->part_count == 0 || self->parts[self->part_count - 1].kind != next->kind));
}

void choice_add(exchange *owner, const piece *next) {
    choice *self = &owner->choices[next->choice];
    if (next->kind == PIECE_SCORE) {
        const tl_logprob *scores = (const void *)next->bytes;
        const size_t count = next->size / sizeof *scores - 1;
        exchange_append(owner, self->scores, owner->kind->score(owner, self, scores, count));
        return;
    }
    if (choice_starts_part(self, next)) {
        part *parts = realloc(self->parts, (self->part_count + 1) * sizeof *parts);
        if (!parts) {
            owner->out_of_memory = true;
            return;
        }
        self->parts = parts;
        self->parts[self->part_count++] = (part){.kind = next->kind};
        self->call_count += next->kind == PIECE_CALL;
    }
    part *last = &self->parts[self->part_count - 1];
    text_buffer *text = next->kind == PIECE_CALL ? &last->name : &last->text;
    text_add_bytes(text, next->bytes, next->size);
    owner->out_of_memory |= text->failed;
}

json_t *choice_take_scores(exchange *owner, choice *self) {
    json_t *scores = self->scores;
    if (scores) {
        self->scores = json_array();
        owner->out_of_memory |= !self->scores;
    }
    return scores;
}

json_t *choice_text(const choice *self, piece_kind kind) {
    text_buffer all = {0};
    for (size_t i = 0; i < self->part_count; i++) {
        if (self->parts[i].kind == kind) {
            text_add_bytes(&all, self->parts[i].text.data, self->parts[i].text.size);
        }
    }
    json_t *text = text_json(&all);
    free(all.data);
    return text;
}

const char *choice_finish_reason(const choice *self) {
    if (tl_request_finish_reason(self->sequence) == TL_FINISH_LENGTH ||
        tl_request_get(self->sequence, TL_REQUEST_BUDGET_STEERED) == 1) {
        return "length";
    }
    return self->call_count > 0 ? "tool_calls" : "stop";
}

void choice_free(choice *self) {
    for (size_t i = 0; i < self->part_count; i++) {
        free(self->parts[i].name.data);
        free(self->parts[i].text.data);
    }
    free(self->parts);
    json_decref(self->scores);
    json_decref(self->details);
    json_decref(self->echo);
    json_decref(self->offsets);
    tl_detokenizer_free(self->counter);
}

// A model may score more ids than its vocabulary spells.
static const char *bytes_of(const exchange *self, tl_token token, size_t *size) {
    const char *bytes = tl_tokenizer_token_bytes(self->tokenizer, token, size);
    *size = bytes ? *size : 0;
    return bytes ? bytes : "";
}

json_t *token_text(const exchange *self, tl_token token) {
    size_t size = 0;
    const char *bytes = bytes_of(self, token, &size);
    json_t *text = json_stringn(bytes, size);
    if (text) {
        return text;
    }
    text_buffer escaped = {0};
    text_add(&escaped, "bytes:");
    for (size_t i = 0; i < size; i++) {
        char escape[5];
        snprintf(escape, sizeof escape, "\\x%02x", (unsigned char)bytes[i]);
        text_add(&escaped, escape);
    }
    text = text_json(&escaped);
    free(escaped.data);
    return text;
}

json_t *token_logprob(tl_logprob score) {
    return json_real(isfinite(score.logprob) ? score.logprob : -9999.0);
}

// Takes over `top`, which is NULL for an alternative.
static json_t *describe(exchange *self, tl_logprob score, json_t *top) {
    size_t size = 0;
    const char *bytes = bytes_of(self, score.token, &size);
    json_t *numbers = json_array();
    for (size_t i = 0; i < size; i++) {
        exchange_append(self, numbers, json_integer((unsigned char)bytes[i]));
    }
    return json_pack("{so so so so*}", "token", token_text(self, score.token), "logprob",
                     token_logprob(score), "bytes", numbers, "top_logprobs", top);
}

json_t *token_entry(exchange *self, choice *to, const tl_logprob *scores, size_t count) {
    (void)to;
    json_t *top = json_array();
    for (size_t i = 1; i <= count; i++) {
        exchange_append(self, top, describe(self, scores[i], NULL));
    }
    return top ? describe(self, scores[0], top) : NULL;
}

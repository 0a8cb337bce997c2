// Writes a rank file, and the pattern and special tokens that tiktoken needs beside it.
#include <string.h>

#include "base/base64.h"
#include "tokenizer/export.h"

// Single digits and then GPT-2's pattern, as one.
#define DIGITS_GPT2_PATTERN                                       \
    "'(?:[stmd]|re|ve|ll)| ?\\p{L}+|\\p{N}| ?[^\\s\\p{L}\\p{N}]+" \
    "|\\s+(?=\\p{N})|\\s+(?!\\S)|\\s+"

static bool is_single_regex(const stage *step) {
    return step->kind == STAGE_SPLIT && step->pattern.is_regex && step->behavior == SPLIT_ISOLATED;
}

static bool isolates(const stage *step, const char *regex) {
    return is_single_regex(step) && strcmp(step->pattern.source, regex) == 0;
}

// In tiktoken's syntax, ^ and $ know nothing of lines.
static bool has_line_anchor(const pattern *regex) {
    bool in_class = false;
    for (size_t at = 0; at < regex->size;
         at += pattern_unit_size(regex->source + at, regex->size - at)) {
        const char letter = regex->source[at];
        if (!in_class && (letter == '^' || letter == '$')) {
            return true;
        }
        in_class = letter == '[' || (in_class && letter != ']');
    }
    return false;
}

// tiktoken drops what its pattern does not match, so that gets an alternative of its own.
static json_t *total_pattern(const pattern *regex) {
    if (regex->by_hand && splitter_matches_everywhere(regex->by_hand)) {
        return json_string(regex->source);
    }
    return json_sprintf("(?:%s)|(?:(?!%s)[\\s\\S])++", regex->source, regex->source);
}

static tl_status set_pattern(exporter *self, json_t *rest) {
    const stage_list *stages = &self->tokenizer->pre_tokenizer;
    const stage *first = &stages->items[0];
    if (stages->count == 2 && isolates(first, "\\p{N}") && isolates(first + 1, GPT2_PATTERN)) {
        return export_set(self, rest, "pat_str", json_string(DIGITS_GPT2_PATTERN));
    }
    if (stages->count != 1 || !is_single_regex(first) || has_line_anchor(&first->pattern)) {
        return FAIL_INEXPRESSIBLE(self->error,
                                  "the pre-tokenizer is not one pattern that tiktoken could take");
    }
    return export_set(self, rest, "pat_str", total_pattern(&first->pattern));
}

static tl_status set_special_tokens(exporter *self, json_t *rest) {
    json_t *special = json_object();
    TRY(export_set(self, rest, "special_tokens", special));
    for (tl_token token = 0; (size_t)token < self->tokens->size; token++) {
        const added_token *item = self->added[token].item;
        if (!item) {
            continue;
        }
        const char *spelling = NULL;
        TRY(export_spelling(self, token, &spelling));
        if (item->strip_left || item->strip_right || item->single_word) {
            return FAIL_INEXPRESSIBLE(self->error,
                                      "tiktoken has no lstrip, rstrip or single_word for \"%.80s\"",
                                      spelling);
        }
        TRY(export_set(self, special, spelling, json_integer(token)));
    }
    return TL_OK;
}

static tl_status check_model(exporter *self) {
    const tl_tokenizer *tokenizer = self->tokenizer;
    if (tokenizer->kind != MODEL_BPE || !self->tokens->byte_level) {
        return FAIL_INEXPRESSIBLE(self->error, "a rank file holds only byte-level BPE");
    }
    if (tokenizer->normalizer.count > 0) {
        return FAIL_INEXPRESSIBLE(self->error, "tiktoken has no normalizer");
    }
    return export_check_ranks(self);
}

tl_status export_tiktoken(exporter *self, json_t *rest) {
    TRY(check_model(self));
    TRY(set_pattern(self, rest));
    TRY(set_special_tokens(self, rest));
    for (tl_token token = 0; (size_t)token < self->tokens->size; token++) {
        size_t size = 0;
        const char *piece = vocabulary_piece(self->tokens, token, &size);
        if (!export_is_ranked(self, token)) {
            continue;
        }
        if (vocabulary_find(self->tokens, piece, size) != token) {
            return FAIL_INEXPRESSIBLE(self->error, "token %d repeats an earlier one", token);
        }
        if (!base64_append(&self->file, piece, size) ||
            !buffer_printf(&self->file, " %d\n", token)) {
            return FAIL_MEMORY(self->error);
        }
    }
    return TL_OK;
}

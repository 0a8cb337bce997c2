// The last steps of loading a model: the caller's overrides, and the tables that follow from them.
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/encode.h"
#include "tokenizer/pipeline.h"

static tl_status check_options(model_kind kind, const tl_tokenizer_options *options,
                               tl_error *error) {
    const struct {
        bool misplaced;
        const char *name;
        const char *models;
    } rows[] = {
        {options->unk_token && kind == MODEL_BPE, "unk_token", "WordPiece or Unigram"},
        {options->continuing_subword_prefix && kind != MODEL_WORDPIECE, "continuing_subword_prefix",
         "WordPiece"},
        {options->max_input_chars_per_word && kind != MODEL_WORDPIECE, "max_input_chars_per_word",
         "WordPiece"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].misplaced) {
            return FAIL(error, TL_ERR_ARGUMENT, "%s applies only to a %s vocabulary", rows[i].name,
                        rows[i].models);
        }
    }
    return TL_OK;
}

static tl_status set_unknown(tl_token *unknown, const tl_tokenizer *self, const char *spelling,
                             tl_error *error) {
    if (spelling && !tokenizer_find(unknown, self, spelling, strlen(spelling))) {
        return FAIL(error, TL_ERR_ARGUMENT, "unk_token is \"%.80s\", which the vocabulary lacks",
                    spelling);
    }
    return TL_OK;
}

// The decoder glues by the same prefix.
static tl_status set_prefix(tl_tokenizer *self, const char *prefix, tl_error *error) {
    const size_t size = strlen(prefix);
    self->wordpiece.prefix = arena_copy(&self->strings, prefix, size);
    if (!self->wordpiece.prefix) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < self->decoder.count; i++) {
        stage *step = &self->decoder.items[i];
        if (step->kind == STAGE_WORD_PIECE) {
            step->text = self->wordpiece.prefix;
            step->text_size = size;
        }
    }
    return TL_OK;
}

static tl_status settle_wordpiece(tl_tokenizer *self, const tl_tokenizer_options *options,
                                  tl_error *error) {
    TRY(set_unknown(&self->wordpiece.unknown, self, options->unk_token, error));
    if (options->continuing_subword_prefix) {
        TRY(set_prefix(self, options->continuing_subword_prefix, error));
    }
    if (options->max_input_chars_per_word) {
        self->wordpiece.longest_word = options->max_input_chars_per_word;
    }
    return wordpiece_finish(&self->wordpiece, &self->tokens, error);
}

static void bound_special_tokens(tl_tokenizer *self) {
    const uint8_t both = TOKEN_SPECIAL | TOKEN_INDEXED;
    self->first_special = MAX_TOKENS;
    self->last_special = NO_TOKEN;
    for (tl_token token = 0; (size_t)token < self->tokens.size; token++) {
        if ((self->tokens.entries[token].flags & both) == both) {
            self->first_special = MIN(self->first_special, token);
            self->last_special = token;
        }
    }
}

tl_status pipeline_settle_model(tl_tokenizer *self, const tl_tokenizer_options *options,
                                tl_error *error) {
    TRY(check_options(self->kind, options, error));
    bound_special_tokens(self);
    if (self->kind == MODEL_UNIGRAM) {
        TRY(set_unknown(&self->unigram.unknown, self, options->unk_token, error));
        return unigram_finish(&self->unigram, &self->tokens, error);
    }
    return self->kind == MODEL_WORDPIECE ? settle_wordpiece(self, options, error) : TL_OK;
}

// Loading, finishing and freeing a tokenizer.
#include "tokenizer/pipeline.h"

#include <stdlib.h>

#include "tokenizer/sources.h"

static tl_status normalize_added_token(tl_tokenizer *self, added_token *token,
                                       stage_output storage[MAX_STAGES], tl_error *error) {
    fragment text = {.data = token->text, .size = token->size, .first = true};
    matcher state = {0};
    tl_status status = matcher_start(&state, text, error);
    if (status == TL_OK) {
        status = stage_list_rewrite(&self->normalizer, &text, storage, &state, error);
    }
    matcher_free(&state);
    TRY(status);
    if (text.size == 0) {
        return FAIL(error, TL_ERR_FORMAT, "the normalizer leaves nothing of added token %d",
                    token->token);
    }
    token->text = arena_copy(&self->normalized_tokens.strings, text.data, text.size);
    token->size = text.size;
    return token->text ? TL_OK : FAIL_MEMORY(error);
}

static tl_status decode_token(tl_tokenizer *self, tl_token token, stage_output storage[MAX_STAGES],
                              tl_error *error) {
    if (self->tokens.entries[token].flags & TOKEN_LITERAL ||
        !vocabulary_has(&self->tokens, token)) {
        return TL_OK;
    }
    fragment text = {0};
    const char *piece = vocabulary_piece(&self->tokens, token, &text.size);
    text.data = piece;
    TRY(stage_list_rewrite(&self->decoder, &text, storage, NULL, error));
    if (text.data == piece) {
        return TL_OK;
    }
    return vocabulary_set_text(&self->tokens, token, text.data, text.size, error);
}

static tl_status rewrite_tokens(tl_tokenizer *self, stage_output storage[MAX_STAGES],
                                tl_error *error) {
    for (size_t i = 0; i < self->normalized_tokens.count; i++) {
        TRY(normalize_added_token(self, &self->normalized_tokens.items[i], storage, error));
    }
    for (size_t i = 0; self->decoder.count > 0 && i < self->tokens.size; i++) {
        TRY(decode_token(self, (tl_token)i, storage, error));
    }
    return TL_OK;
}

static tl_status finish(tl_tokenizer *self, const tl_tokenizer_options *options, tl_error *error) {
    TRY(pipeline_settle_model(self, options, error));
    stage_output storage[MAX_STAGES] = {0};
    const tl_status status = rewrite_tokens(self, storage, error);
    stage_storage_free(storage);
    TRY(status);
    added_set_finish(&self->raw_tokens);
    added_set_finish(&self->normalized_tokens);
    return self->kind == MODEL_BPE ? bpe_finish(&self->model, &self->tokens, error) : TL_OK;
}

// Reads `content` if there is no `path`.
static tl_status fill(tl_tokenizer *self, const char *path, fragment content,
                      const tl_tokenizer_options *options, tl_error *error) {
    self->end_token = NO_TOKEN;
    TRY(path ? pipeline_from_path(self, path, options, error)
             : pipeline_from_memory(self, content, options, error));
    const tl_status status = finish(self, options, error);
    if (status != TL_OK) {
        error_prefix(error, "%s", path ? path : MEMORY_SOURCE);
    }
    return status;
}

static tl_status load(tl_tokenizer **out, const char *path, fragment content,
                      const tl_tokenizer_options *options, tl_error *error) {
    static const tl_tokenizer_options defaults = {.size = sizeof defaults};
    *out = NULL;
    TRY(options ? CHECK_SIZE(options, tl_tokenizer_options, error) : TL_OK);
    tl_tokenizer *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    const tl_status status = fill(self, path, content, options ? options : &defaults, error);
    if (status != TL_OK) {
        tl_tokenizer_free(self);
        return status;
    }
    *out = self;
    return TL_OK;
}

tl_status tl_tokenizer_load(tl_tokenizer **out, const char *path,
                            const tl_tokenizer_options *options, tl_error *error) {
    return load(out, path, (fragment){.data = ""}, options, error);
}

tl_status tl_tokenizer_from_text(tl_tokenizer **out, const char *text, size_t size,
                                 const tl_tokenizer_options *options, tl_error *error) {
    return load(out, NULL, (fragment){.data = size > 0 ? text : "", .size = size}, options, error);
}

void tl_tokenizer_free(tl_tokenizer *tokenizer) {
    if (!tokenizer) {
        return;
    }
    if (tokenizer->free_attached) {
        tokenizer->free_attached(tokenizer->attached);
    }
    vocabulary_free(&tokenizer->tokens);
    added_set_free(&tokenizer->raw_tokens);
    stage_list_free(&tokenizer->normalizer);
    added_set_free(&tokenizer->normalized_tokens);
    stage_list_free(&tokenizer->pre_tokenizer);
    bpe_free(&tokenizer->model);
    unigram_free(&tokenizer->unigram);
    trie_free(&tokenizer->wordpiece.pieces);
    arena_free(&tokenizer->strings);
    free(tokenizer->prefix.items);
    free(tokenizer->suffix.items);
    stage_list_free(&tokenizer->decoder);
    json_decref(tokenizer->sections);
    free(tokenizer);
}

const char *tl_tokenizer_note(const tl_tokenizer *tokenizer, size_t index) {
    return index == 0 ? tokenizer->note : NULL;
}

size_t tl_tokenizer_size(const tl_tokenizer *tokenizer) {
    return tokenizer->tokens.size;
}

tl_token tl_tokenizer_end_token(const tl_tokenizer *tokenizer) {
    return tokenizer->end_token;
}

const char *tl_tokenizer_token_bytes(const tl_tokenizer *tokenizer, tl_token token, size_t *size) {
    const vocabulary *tokens = &tokenizer->tokens;
    if (!vocabulary_has(tokens, token)) {
        *size = 0;
        return NULL;
    }
    *size = tokens->entries[token].text_size;
    return tokens->pool.data + tokens->entries[token].text;
}

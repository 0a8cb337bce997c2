// Reads a model's tokenizer and chat template, and applies its start and end tokens to them.
#include "model/text.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "model/generation.h"
#include "tokenizer/encode.h"

// Converting to GGUF drops the list in generation_config.json, so readers go by these spellings.
static const char *const GGUF_END_TOKENS[] = {
    "<|endoftext|>", "<|end_of_text|>", "<|im_end|>", "<|eot_id|>",
    "<|eom_id|>",    "<end_of_turn>",   "<|end|>",
};

static bool find_token(tl_token *token, const tl_model *model, const char *spelling, size_t size) {
    return spelling && tokenizer_find(token, model->tokenizer, spelling, size) &&
           *token < model->shape.vocabulary_size;
}

static tl_status add_declared_end_token(tl_model *model, const char *path, tl_error *error) {
    const json_t *spelling = json_object_get(model->chat.special_tokens, "eos_token");
    tl_token token = 0;
    return find_token(&token, model, json_string_value(spelling), json_string_length(spelling))
               ? generation_add_end_token(model, token, path, error)
               : TL_OK;
}

static bool find_known_end_token(tl_token *token, const tl_model *model, size_t index) {
    const char *spelling = GGUF_END_TOKENS[index];
    return model->tokenizer && chat_exists(&model->chat) &&
           find_token(token, model, spelling, strlen(spelling)) &&
           tokenizer_is_special(model->tokenizer, *token);
}

bool model_ends_by_spelling(const tl_model *model, tl_token token) {
    for (size_t i = 0; i < COUNT_OF(GGUF_END_TOKENS); i++) {
        tl_token known = 0;
        if (find_known_end_token(&known, model, i) && known == token) {
            return true;
        }
    }
    return false;
}

static tl_status add_known_end_tokens(tl_model *model, const char *path, tl_error *error) {
    for (size_t i = 0; i < COUNT_OF(GGUF_END_TOKENS); i++) {
        tl_token token = 0;
        if (find_known_end_token(&token, model, i)) {
            TRY(generation_add_end_token(model, token, path, error));
        }
    }
    return TL_OK;
}

tl_status model_read_text(tl_model *model, const model_source *source, tl_error *error) {
    const bool is_gguf = source->format == SOURCE_GGUF;
    // Both keep a failure for whoever asks for them, unless it says nothing about the files.
    const tl_status read = is_gguf ? chat_read_gguf(&model->chat, &source->gguf, NULL)
                                   : chat_read_folder(&model->chat, source->path, NULL);
    if (read == TL_ERR_MEMORY) {
        return FAIL_MEMORY(error);
    }
    if (tl_tokenizer_load(&model->tokenizer, source->path, NULL, &model->tokenizer_error)) {
        model->tokenizer = NULL;
        return model->tokenizer_error.status == TL_ERR_MEMORY ? FAIL_MEMORY(error) : TL_OK;
    }
    if (!is_gguf) {
        return add_declared_end_token(model, source->path, error);
    }
    return add_known_end_tokens(model, source->path, error);
}

static tl_status adds_start_token(bool *out, const tl_model *model, tl_error *error) {
    tl_token *added = NULL;
    size_t count = 0;
    TRY(tl_tokenizer_encode(&added, &count, model->tokenizer, "a", 1, TL_ENCODE_ADD_SPECIAL,
                            error));
    *out = count > 0 && added[0] == model->generation.start_token;
    free(added);
    return TL_OK;
}

tl_status model_encode_prompt(tl_token **tokens, size_t *count, const tl_model *model,
                              const char *text, size_t size, tl_error *error) {
    const tl_tokenizer *tokenizer = NULL;
    TRY(tl_model_tokenizer(&tokenizer, model, error));
    TRY(tl_tokenizer_encode(tokens, count, tokenizer, text, size,
                            TL_ENCODE_ADD_SPECIAL | TL_ENCODE_PARSE_SPECIAL, error));
    tl_token *ids = *tokens;
    const tl_token bos = model->generation.start_token;
    if (*count < 2 || ids[0] != bos || ids[1] != bos) {
        return TL_OK;
    }
    bool added = false;
    const tl_status status = adds_start_token(&added, model, error);
    if (status != TL_OK) {
        free(ids);
        *tokens = NULL;
        *count = 0;
    } else if (added) {
        memmove(ids, ids + 1, --*count * sizeof *ids);
    }
    return status;
}

// The public view of a loaded model.
#include "model/model.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/tokens.h"

void tl_model_free(tl_model *model) {
    if (!model) {
        return;
    }
    tl_tokenizer_free(model->tokenizer);
    chat_clear(&model->chat);
    free(model->notes);
    region_free(&model->matrices);
    arena_free(&model->memory);
    free(model);
}

tl_status tl_model_tokenizer(const tl_tokenizer **out, const tl_model *model, tl_error *error) {
    if (!model->tokenizer) {
        const tl_error *cause = &model->tokenizer_error;
        return FAIL(error, cause->status, "%s", cause->message);
    }
    *out = model->tokenizer;
    return TL_OK;
}

tl_status tl_model_chat_template(const tl_chat_template **out, const tl_model *model,
                                 tl_error *error) {
    *out = NULL;
    if (chat_exists(&model->chat)) {
        const jinja_template *compiled = NULL;
        TRY(chat_choose(&compiled, &model->chat, false, error));
        *out = &model->chat;
    }
    return TL_OK;
}

const tl_token *tl_model_end_tokens(const tl_model *model, size_t *count) {
    *count = model->generation.end_token_count;
    return model->generation.end_tokens;
}

bool model_ends_at(const tl_model *model, tl_token token) {
    return tokens_include(model->generation.end_tokens, model->generation.end_token_count, token);
}

size_t tl_model_width(const tl_model *model) {
    return (size_t)model->shape.width;
}

size_t tl_model_layer_count(const tl_model *model) {
    return (size_t)model->shape.layer_count;
}

size_t tl_model_vocabulary_size(const tl_model *model) {
    return (size_t)model->shape.vocabulary_size;
}

uint64_t tl_model_bytes_per_token(const tl_model *model) {
    return model->bytes_per_token;
}

tl_status model_add_note(tl_model *model, const char *note, tl_error *error) {
    if (!RESERVE(model->notes, model->note_capacity, model->note_count + 1)) {
        return FAIL_MEMORY(error);
    }
    model->notes[model->note_count++] = note;
    return TL_OK;
}

const char *tl_model_note(const tl_model *model, size_t index) {
    if (index < model->note_count) {
        return model->notes[index];
    }
    return model->tokenizer ? tl_tokenizer_note(model->tokenizer, index - model->note_count) : NULL;
}

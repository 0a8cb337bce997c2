// Configures the pipeline from a tokenizer.json: the order of its parts, and its added tokens.
#include "tokenizer/json_components.h"
#include "tokenizer/json_fields.h"
#include "tokenizer/json_models.h"

static tl_status read_added_token(tl_tokenizer *self, const json_t *item, const json_t *model,
                                  tl_error *error) {
    fragment content;
    size_t id = 0;
    TRY(field_text(&content, item, "content", error));
    TRY(field_count(&id, item, "id", error));
    added_token added = {.text = content.data, .size = content.size, .token = (tl_token)id};
    TRY(field_flag(&added.special, item, "special", error));
    TRY(field_flag(&added.strip_left, item, "lstrip", error));
    TRY(field_flag(&added.strip_right, item, "rstrip", error));
    TRY(field_flag(&added.single_word, item, "single_word", error));
    bool normalized = !added.special;
    TRY(field_flag(&normalized, item, "normalized", error));

    const tl_token model_id = json_model_find(self, model, content);
    if (model_id != NO_TOKEN) {  // `tokenizers` lets the model's id win
        added.token = model_id;
    } else {
        TRY(vocabulary_add_outside(&self->tokens, added.token, content.data, content.size, error));
    }
    if (added.special) {
        self->tokens.entries[added.token].flags |= TOKEN_SPECIAL;
    }
    return added_set_add(normalized ? &self->normalized_tokens : &self->raw_tokens, added, error);
}

static tl_status read_added_tokens(tl_tokenizer *self, const json_t *root, tl_error *error) {
    const json_t *model = field_get(root, "model");
    json_t *items = NULL;
    if (field_get(root, "added_tokens")) {
        TRY(field_array(&items, root, "added_tokens", error));
    }
    for (size_t i = 0; i < json_array_size(items); i++) {
        const tl_status status = read_added_token(self, json_array_get(items, i), model, error);
        if (status != TL_OK) {
            error_prefix(error, "added_tokens[%zu]", i);
            return status;
        }
    }
    return TL_OK;
}

static tl_status check_template(const tl_tokenizer *self, const token_list *list, tl_error *error) {
    for (size_t i = 0; i < list->count; i++) {
        if (!vocabulary_has(&self->tokens, list->items[i])) {
            return FAIL(error, TL_ERR_FORMAT, "post_processor: the vocabulary has no token %d",
                        list->items[i]);
        }
    }
    return TL_OK;
}

static tl_status in_model(tl_status status, tl_error *error) {
    if (status != TL_OK) {
        error_prefix(error, "model");
    }
    return status;
}

tl_status pipeline_from_json(tl_tokenizer *self, const json_t *root, tl_error *error) {
    const json_t *model = field_get(root, "model");
    if (!json_is_object(model)) {
        return FAIL(error, TL_ERR_FORMAT,
                    "not a tokenizer.json: it has no \"model\" object; for a vocab.json, give its "
                    "folder");
    }
    TRY(in_model(json_check_model(self, model, error), error));
    TRY(json_read_components(self, root, error));
    TRY(in_model(json_read_model(self, model, field_get(root, "added_tokens"), error), error));
    TRY(read_added_tokens(self, root, error));
    TRY(check_template(self, &self->prefix, error));
    return check_template(self, &self->suffix, error);
}

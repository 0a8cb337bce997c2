// Configures the pipeline from a tokenizer.json: its model and added tokens.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/json_components.h"
#include "tokenizer/json_fields.h"

static tl_status check_model(const json_t *model, tl_error *error) {
    static const char *const model_types[] = {"BPE", NULL};
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
    if (field_get(model, "type")) {
        size_t type = 0;
        TRY(field_choice(&type, model, "type", model_types, error));
    } else if (!field_get(model, "merges")) {  // older files name no type
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "it has no \"type\" and no \"merges\", so is not BPE");
    }
    for (size_t i = 0; i < COUNT_OF(affixes); i++) {
        if (json_string_length(field_get(model, affixes[i])) > 0) {
            return FAIL(error, TL_ERR_UNSUPPORTED, "\"%s\" is not supported", affixes[i]);
        }
    }
    const json_t *dropout = field_get(model, "dropout");
    if (dropout && !json_is_number(dropout)) {
        return FAIL(error, TL_ERR_FORMAT, "\"dropout\" must be a number");
    }
    if (json_number_value(dropout) != 0) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "\"dropout\" is not supported");
    }
    if (!json_is_object(field_get(model, "vocab"))) {
        return FAIL(error, TL_ERR_FORMAT, "\"vocab\" must be an object");
    }
    return TL_OK;
}

// One more than the highest id. A bad id of an added token is reported when that is read.
static tl_status count_ids(size_t *size, json_t *vocab, const json_t *added, tl_error *error) {
    const char *spelling = NULL;
    const json_t *id = NULL;
    json_object_foreach (vocab, spelling, id) {
        const json_int_t token = json_is_integer(id) ? json_integer_value(id) : NO_TOKEN;
        if (token < 0 || token > INT32_MAX) {
            return FAIL(error, TL_ERR_FORMAT, "\"%.80s\" has a bad id", spelling);
        }
        *size = MAX(*size, (size_t)token + 1);
    }
    for (size_t i = 0; *size > 0 && i < json_array_size(added); i++) {
        size_t token = 0;
        if (field_count(&token, json_array_get(added, i), "id", NULL) == TL_OK) {
            *size = MAX(*size, token + 1);
        }
    }
    return TL_OK;
}

static tl_status read_vocabulary(vocabulary *tokens, json_t *vocab, const json_t *added,
                                 tl_error *error) {
    size_t size = 0;
    TRY(count_ids(&size, vocab, added, error));
    TRY(vocabulary_reserve(tokens, size, error));
    const char *spelling = NULL;
    const json_t *id = NULL;
    json_object_foreach (vocab, spelling, id) {
        const tl_token token = (tl_token)json_integer_value(id);
        TRY(vocabulary_add(tokens, token, spelling, strlen(spelling), error));
    }
    vocabulary_index(tokens);
    return TL_OK;
}

static merge_spelling next_merge(void *merges, size_t rank) {
    const json_t *merge = json_array_get(merges, rank);
    const merge_spelling pair = {fragment_of_json(json_array_get(merge, 0)),
                                 fragment_of_json(json_array_get(merge, 1))};
    if (json_array_size(merge) == 2 && pair.left.data && pair.right.data) {
        return pair;
    }
    return (merge_spelling){.left = fragment_of_json(merge)};
}

static tl_status read_unknown(bpe_model *bpe, const json_t *model, tl_error *error) {
    bpe->unknown = NO_TOKEN;
    if (!field_get(model, "unk_token")) {
        return TL_OK;
    }
    fragment name;
    TRY(field_text(&name, model, "unk_token", error));
    const json_t *id = field_get(field_get(model, "vocab"), name.data);
    bpe->unknown = id ? (tl_token)json_integer_value(id) : NO_TOKEN;
    return TL_OK;
}

static tl_status read_model(tl_tokenizer *self, const json_t *root, tl_error *error) {
    const json_t *model = field_get(root, "model");
    bpe_model *bpe = &self->model;
    json_t *merges = NULL;
    TRY(read_vocabulary(&self->tokens, field_get(model, "vocab"), field_get(root, "added_tokens"),
                        error));
    TRY(field_flag(&bpe->ignore_merges, model, "ignore_merges", error));
    TRY(field_flag(&bpe->byte_fallback, model, "byte_fallback", error));
    TRY(field_flag(&bpe->fuse_unknown, model, "fuse_unk", error));
    TRY(read_unknown(bpe, model, error));
    TRY(field_array(&merges, model, "merges", error));
    return merges_read(&bpe->merges, &self->tokens, json_array_size(merges), next_merge, merges,
                       error);
}

static tl_status read_added_token(tl_tokenizer *self, const json_t *item, const json_t *vocab,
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

    const json_t *model_id = field_get(vocab, content.data);
    if (model_id) {  // `tokenizers` lets the model's id win
        added.token = (tl_token)json_integer_value(model_id);
    } else {
        TRY(vocabulary_add_outside(&self->tokens, added.token, content.data, content.size, error));
    }
    if (added.special) {
        self->tokens.entries[added.token].flags |= TOKEN_SPECIAL;
    }
    return added_set_add(normalized ? &self->normalized_tokens : &self->raw_tokens, added, error);
}

static tl_status read_added_tokens(tl_tokenizer *self, const json_t *root, tl_error *error) {
    const json_t *vocab = field_get(field_get(root, "model"), "vocab");
    json_t *items = NULL;
    if (field_get(root, "added_tokens")) {
        TRY(field_array(&items, root, "added_tokens", error));
    }
    for (size_t i = 0; i < json_array_size(items); i++) {
        const tl_status status = read_added_token(self, json_array_get(items, i), vocab, error);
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
        return FAIL(error, TL_ERR_FORMAT, "not a tokenizer.json: it has no \"model\" object");
    }
    TRY(in_model(check_model(model, error), error));
    TRY(json_read_components(self, root, error));
    TRY(in_model(read_model(self, root, error), error));
    TRY(read_added_tokens(self, root, error));
    TRY(check_template(self, &self->prefix, error));
    return check_template(self, &self->suffix, error);
}

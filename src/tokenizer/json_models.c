// Each type of model is a table row.
#include "tokenizer/json_models.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/json_fields.h"

static tl_status check_bpe(const json_t *model, tl_error *error) {
    static const char *const affixes[] = {"continuing_subword_prefix", "end_of_word_suffix"};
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
    return TL_OK;
}

// Older files name no type, and are known by their fields.
static tl_status read_kind(model_kind *kind, const json_t *model, tl_error *error) {
    static const char *const types[] = {
        [MODEL_BPE] = "BPE", [MODEL_UNIGRAM] = "Unigram", [MODEL_WORDPIECE] = "WordPiece", NULL};
    size_t type = MODEL_BPE;
    if (field_get(model, "type")) {
        TRY(field_choice(&type, model, "type", types, error));
    } else if (field_get(model, "merges")) {
        type = MODEL_BPE;
    } else if (json_is_array(field_get(model, "vocab"))) {
        type = MODEL_UNIGRAM;
    } else if (field_get(model, "max_input_chars_per_word")) {
        type = MODEL_WORDPIECE;
    } else {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    "it has no \"type\", and by its fields is not BPE, Unigram or WordPiece");
    }
    *kind = (model_kind)type;
    return TL_OK;
}

tl_status json_check_model(tl_tokenizer *self, const json_t *model, tl_error *error) {
    TRY(read_kind(&self->kind, model, error));
    if (self->kind == MODEL_BPE) {
        TRY(check_bpe(model, error));
    }
    const json_t *vocab = field_get(model, "vocab");
    const bool listed = self->kind == MODEL_UNIGRAM;
    if (listed ? !json_is_array(vocab) : !json_is_object(vocab)) {
        return FAIL(error, TL_ERR_FORMAT, "\"vocab\" must be %s", listed ? "a list" : "an object");
    }
    return TL_OK;
}

// The model has the ids below `size`. A bad id of an added token is reported when that is read.
static tl_status reserve_ids(vocabulary *tokens, size_t size, const json_t *added,
                             tl_error *error) {
    for (size_t i = 0; size > 0 && i < json_array_size(added); i++) {
        size_t token = 0;
        if (field_count(&token, json_array_get(added, i), "id", NULL) == TL_OK) {
            size = MAX(size, token + 1);
        }
    }
    return vocabulary_reserve(tokens, size, error);
}

static tl_status count_ids(size_t *size, json_t *vocab, tl_error *error) {
    const char *spelling = NULL;
    const json_t *id = NULL;
    json_object_foreach (vocab, spelling, id) {
        const json_int_t token = json_is_integer(id) ? json_integer_value(id) : NO_TOKEN;
        if (token < 0 || token > INT32_MAX) {
            return FAIL(error, TL_ERR_FORMAT, "\"%.80s\" has a bad id", spelling);
        }
        *size = MAX(*size, (size_t)token + 1);
    }
    return TL_OK;
}

static tl_status read_vocabulary(vocabulary *tokens, json_t *vocab, const json_t *added,
                                 tl_error *error) {
    size_t size = 0;
    TRY(count_ids(&size, vocab, error));
    TRY(reserve_ids(tokens, size, added, error));
    const char *spelling = NULL;
    const json_t *id = NULL;
    json_object_foreach (vocab, spelling, id) {
        const tl_token token = (tl_token)json_integer_value(id);
        TRY(vocabulary_add(tokens, token, spelling, strlen(spelling), error));
    }
    vocabulary_index(tokens);
    return TL_OK;
}

tl_token json_model_find(const tl_tokenizer *self, const json_t *model, fragment spelling) {
    if (self->kind == MODEL_UNIGRAM) {
        return vocabulary_find_spelling(&self->tokens, spelling.data, spelling.size);
    }
    const json_t *id = field_get(field_get(model, "vocab"), spelling.data);
    return id ? (tl_token)json_integer_value(id) : NO_TOKEN;
}

static tl_status read_unknown(tl_token *unknown, const tl_tokenizer *self, const json_t *model,
                              tl_error *error) {
    *unknown = NO_TOKEN;
    if (field_get(model, "unk_token")) {
        fragment name;
        TRY(field_text(&name, model, "unk_token", error));
        *unknown = json_model_find(self, model, name);
    }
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

static tl_status read_bpe(tl_tokenizer *self, const json_t *model, const json_t *added,
                          tl_error *error) {
    bpe_model *bpe = &self->model;
    json_t *merges = NULL;
    TRY(read_vocabulary(&self->tokens, field_get(model, "vocab"), added, error));
    TRY(field_flag(&bpe->ignore_merges, model, "ignore_merges", error));
    TRY(field_flag(&bpe->byte_fallback, model, "byte_fallback", error));
    TRY(field_flag(&bpe->fuse_unknown, model, "fuse_unk", error));
    TRY(read_unknown(&bpe->unknown, self, model, error));
    TRY(field_array(&merges, model, "merges", error));
    return merges_read(&bpe->merges, &self->tokens, json_array_size(merges), next_merge, merges,
                       error);
}

static tl_status read_wordpiece(tl_tokenizer *self, const json_t *model, const json_t *added,
                                tl_error *error) {
    wordpiece_model *wordpiece = &self->wordpiece;
    TRY(read_vocabulary(&self->tokens, field_get(model, "vocab"), added, error));
    TRY(read_unknown(&wordpiece->unknown, self, model, error));
    wordpiece->longest_word = WORDPIECE_LONGEST_WORD;
    if (field_get(model, "max_input_chars_per_word")) {
        TRY(field_count(&wordpiece->longest_word, model, "max_input_chars_per_word", error));
    }
    fragment prefix = {.data = WORDPIECE_PREFIX, .size = strlen(WORDPIECE_PREFIX)};
    if (field_get(model, "continuing_subword_prefix")) {
        TRY(field_text(&prefix, model, "continuing_subword_prefix", error));
    }
    wordpiece->prefix = arena_copy(&self->strings, prefix.data, prefix.size);
    return wordpiece->prefix ? TL_OK : FAIL_MEMORY(error);
}

static tl_status read_scored_pieces(tl_tokenizer *self, const json_t *vocab, tl_error *error) {
    self->unigram.scores = calloc(self->tokens.size, sizeof *self->unigram.scores);
    if (!self->unigram.scores) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < json_array_size(vocab); i++) {
        const json_t *pair = json_array_get(vocab, i);
        const fragment piece = fragment_of_json(json_array_get(pair, 0));
        const json_t *score = json_array_get(pair, 1);
        if (json_array_size(pair) != 2 || !piece.data || !json_is_number(score)) {
            return FAIL(error, TL_ERR_FORMAT, "vocab[%zu] must be a piece and its score", i);
        }
        TRY(vocabulary_add(&self->tokens, (tl_token)i, piece.data, piece.size, error));
        self->unigram.scores[i] = json_number_value(score);
    }
    vocabulary_index(&self->tokens);
    return TL_OK;
}

static tl_status read_unigram(tl_tokenizer *self, const json_t *model, const json_t *added,
                              tl_error *error) {
    const json_t *vocab = field_get(model, "vocab");
    TRY(reserve_ids(&self->tokens, json_array_size(vocab), added, error));
    TRY(read_scored_pieces(self, vocab, error));
    self->unigram.from_json = true;
    self->unigram.unknown = NO_TOKEN;
    if (field_get(model, "unk_id")) {
        size_t unknown = 0;
        TRY(field_count(&unknown, model, "unk_id", error));
        if (unknown >= json_array_size(vocab)) {
            return FAIL(error, TL_ERR_FORMAT, "\"unk_id\" is %zu, which the vocabulary lacks",
                        unknown);
        }
        self->unigram.unknown = (tl_token)unknown;
    }
    return field_flag(&self->unigram.byte_fallback, model, "byte_fallback", error);
}

tl_status json_read_model(tl_tokenizer *self, const json_t *model, const json_t *added,
                          tl_error *error) {
    static tl_status (*const readers[])(tl_tokenizer *, const json_t *, const json_t *,
                                        tl_error *) = {
        [MODEL_BPE] = read_bpe,
        [MODEL_UNIGRAM] = read_unigram,
        [MODEL_WORDPIECE] = read_wordpiece,
    };
    return readers[self->kind](self, model, added, error);
}

// Writes a tokenizer.json: its added tokens and its model.
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_checked.h"
#include "base/sizes.h"
#include "tokenizer/export.h"

static tl_status set_added_tokens(exporter *self, json_t *root) {
    json_t *list = json_array();
    TRY(export_set(self, root, "added_tokens", list));
    for (tl_token token = 0; (size_t)token < self->tokens->size; token++) {
        const added_token *item = self->added[token].item;
        if (!item) {
            continue;
        }
        const char *content = NULL;
        TRY(export_spelling(self, token, &content));
        TRY(export_append(
            self, list,
            json_pack("{si ss sb sb sb sb sb}", "id", token, "content", content, "single_word",
                      item->single_word, "lstrip", item->strip_left, "rstrip", item->strip_right,
                      "normalized", self->added[token].normalized, "special", item->special)));
    }
    return TL_OK;
}

// How many ids the model lists. `tokenizers` numbers an added token that the model lacks by
// counting on from the model's size, so after a gap in the ids the model must list them all.
static size_t model_size(const exporter *self) {
    size_t size = 0;
    for (tl_token token = 0; (size_t)token < self->tokens->size; token++) {
        if (!vocabulary_has(self->tokens, token)) {
            return self->tokens->size;
        }
        if (self->tokens->entries[token].flags & TOKEN_INDEXED || !self->added[token].item) {
            size = (size_t)token + 1;
        }
    }
    return size;
}

static tl_status set_vocabulary(exporter *self, json_t *model) {
    json_t *vocab = json_object();
    TRY(export_set(self, model, "vocab", vocab));
    const size_t size = model_size(self);
    for (tl_token token = 0; (size_t)token < size; token++) {
        if (!vocabulary_has(self->tokens, token)) {
            continue;
        }
        const char *spelling = NULL;
        TRY(export_spelling(self, token, &spelling));
        if (json_object_get(vocab, spelling)) {
            return FAIL_INEXPRESSIBLE(self->error, "token %d repeats an earlier one, \"%.80s\"",
                                      token, spelling);
        }
        TRY(export_set(self, vocab, spelling, json_integer(token)));
    }
    return TL_OK;
}

static tl_status set_unknown(exporter *self, json_t *model, tl_token unknown) {
    if (unknown == NO_TOKEN) {
        return export_set(self, model, "unk_token", json_null());
    }
    const char *spelling = NULL;
    TRY(export_spelling(self, unknown, &spelling));
    return export_set(self, model, "unk_token", json_string(spelling));
}

static tl_status set_merges(exporter *self, json_t *model, token_list *pairs) {
    json_t *merges = json_array();
    TRY(export_set(self, model, "merges", merges));
    TRY(export_merges(self, pairs));
    json_t *pair = NULL;
    for (size_t i = 0; i < pairs->count; i++) {
        if (i % 2 == 0) {
            pair = json_array();
            TRY(export_append(self, merges, pair));
        }
        const char *spelling = NULL;
        TRY(export_spelling(self, pairs->items[i], &spelling));
        TRY(export_append(self, pair, json_string(spelling)));
    }
    return TL_OK;
}

static tl_status set_bpe(exporter *self, json_t *root) {
    const bpe_model *bpe = &self->tokenizer->model;
    json_t *model =
        json_pack("{ss sn sn sn sb sb sb}", "type", "BPE", "dropout", "continuing_subword_prefix",
                  "end_of_word_suffix", "fuse_unk", bpe->fuse_unknown, "byte_fallback",
                  bpe->byte_fallback, "ignore_merges", bpe->ignore_merges);
    TRY(export_set(self, root, "model", model));
    TRY(set_unknown(self, model, bpe->unknown));
    TRY(set_vocabulary(self, model));
    token_list pairs = {0};
    const tl_status status = set_merges(self, model, &pairs);
    free(pairs.items);
    return status;
}

static tl_status set_wordpiece(exporter *self, json_t *root) {
    const wordpiece_model *wordpiece = &self->tokenizer->wordpiece;
    json_t *model = json_pack("{ss ss sI}", "type", "WordPiece", "continuing_subword_prefix",
                              wordpiece->prefix, "max_input_chars_per_word",
                              (json_int_t)MIN(wordpiece->longest_word, MAX_TEXT_BYTES));
    TRY(export_set(self, root, "model", model));
    TRY(set_unknown(self, model, wordpiece->unknown));
    return set_vocabulary(self, model);
}

// Its list stays empty until write_scored_pieces.
static tl_status set_unigram(exporter *self, json_t *root) {
    const unigram_model *unigram = &self->tokenizer->unigram;
    return export_set(self, root, "model",
                      json_pack("{ss si sb s[]}", "type", "Unigram", "unk_id", unigram->unknown,
                                "byte_fallback", unigram->byte_fallback, "vocab"));
}

static size_t fewest_digits(double score) {
    for (int digits = DBL_DIG; digits < DBL_DECIMAL_DIG; digits++) {
        char text[40];
        snprintf(text, sizeof text, "%.*g", digits, score);
        if (strtod(text, NULL) == score) {
            return (size_t)digits;
        }
    }
    return DBL_DECIMAL_DIG;
}

static tl_status write_scored_piece(exporter *self, tl_token token) {
    const double score = self->tokenizer->unigram.scores[token];
    if (!vocabulary_has(self->tokens, token) || !isfinite(score)) {
        return FAIL_INEXPRESSIBLE(self->error, "id %d has no piece with a finite score", token);
    }
    const char *spelling = NULL;
    TRY(export_spelling(self, token, &spelling));
    json_t *row = json_pack("[sf]", spelling, score);
    const size_t flags = JSON_REAL_PRECISION(fewest_digits(score));
    const bool fits = row && buffer_printf(&self->file, "%c\n      ", token == 0 ? '[' : ',') &&
                      json_append_text(&self->file, row, flags);
    json_decref(row);
    return fits ? TL_OK : FAIL_MEMORY(self->error);
}

// Takes the place of the empty list that ends the document. jansson would give every score 17
// digits, and the last bit that `tokenizers` reads, which settles ties, depends on the digits.
static tl_status write_scored_pieces(exporter *self) {
    buffer_truncate(&self->file, (size_t)(strrchr(self->file.data, '[') - self->file.data));
    const size_t size = MAX(model_size(self), (size_t)self->tokenizer->unigram.unknown + 1);
    for (tl_token token = 0; (size_t)token < size; token++) {
        TRY(write_scored_piece(self, token));
    }
    return buffer_append_text(&self->file, "\n    ]\n  }\n}\n") ? TL_OK : FAIL_MEMORY(self->error);
}

static tl_status write_document(exporter *self, json_t *root) {
    static tl_status (*const set_model[])(exporter *, json_t *) = {
        [MODEL_BPE] = set_bpe,
        [MODEL_UNIGRAM] = set_unigram,
        [MODEL_WORDPIECE] = set_wordpiece,
    };
    TRY(set_added_tokens(self, root));
    TRY(export_components(self, root));
    TRY(set_model[self->tokenizer->kind](self, root));
    const bool fits = json_append_text(&self->file, root, JSON_INDENT(2)) &&
                      buffer_append_text(&self->file, "\n");
    if (!fits) {
        return FAIL_MEMORY(self->error);
    }
    return self->tokenizer->kind == MODEL_UNIGRAM ? write_scored_pieces(self) : TL_OK;
}

tl_status export_json(exporter *self) {
    json_t *root = json_pack("{ss sn sn}", "version", "1.0", "truncation", "padding");
    const tl_status status = root ? write_document(self, root) : FAIL_MEMORY(self->error);
    json_decref(root);
    return status;
}

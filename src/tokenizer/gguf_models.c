// The stages and the model for each kind of GGUF vocabulary.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/character_map.h"
#include "tokenizer/gguf_settings.h"
#include "tokenizer/gguf_splits.h"

static merge_spelling next_merge(void *merges, size_t rank) {
    (void)rank;
    const gguf_string line = gguf_next_string(merges);
    return (merge_spelling){.left = {.data = line.data, .size = line.size}};
}

static tl_status read_merges(tl_tokenizer *self, const gguf_settings *keys, tl_error *error) {
    gguf_array merges = keys->merges;
    return merges_read(&self->model.merges, &self->tokens, merges.count, next_merge, &merges,
                       error);
}

static double next_score(gguf_array *scores) {
    return scores->kind == GGUF_INTEGER ? (double)gguf_next_integer(scores)
                                        : gguf_next_float(scores);
}

static tl_token unknown_token(const tl_tokenizer *self, const gguf_settings *keys) {
    return vocabulary_has(&self->tokens, keys->unknown) ? (tl_token)keys->unknown : NO_TOKEN;
}

tl_status gguf_configure_byte_level(tl_tokenizer *self, const gguf_settings *keys,
                                    tl_error *error) {
    const gguf_split *split = gguf_split_find(keys->pre);
    if (!split) {
        return FAIL(error, TL_ERR_UNSUPPORTED, "the pre-tokenizer \"%.*s\" is not supported",
                    (int)MIN(keys->pre.size, QUOTED_BYTES), keys->pre.data);
    }
    if (keys->add_space_prefix) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    KEY("add_space_prefix") " is not supported with a byte-level vocabulary");
    }
    if (keys->pre.size == 0) {
        self->note =
            "the GGUF file has no tokenizer.ggml.pre, so the default pre-tokenizer is used; "
            "its tokens may not be those that the model was trained on";
    }
    for (const char *const *regex = split->patterns; *regex; regex++) {
        TRY(stage_list_add(&self->pre_tokenizer, stage_isolate(*regex), error));
    }
    self->tokens.byte_level = true;
    self->model.ignore_merges = split->ignore_merges;
    self->model.unknown = NO_TOKEN;
    TRY(gguf_read_tokens(self, keys, error));
    return read_merges(self, keys, error);
}

// Text never merges into a special token.
static tl_status read_ranks(tl_tokenizer *self, const gguf_settings *keys, tl_error *error) {
    int32_t *ranks = calloc(self->tokens.size, sizeof *ranks);
    if (!ranks) {
        return FAIL_MEMORY(error);
    }
    gguf_array scores = keys->scores;
    for (size_t i = 0; i < self->tokens.size; i++) {
        const float score = (float)next_score(&scores);
        const bool special = self->tokens.entries[i].flags & TOKEN_SPECIAL;
        ranks[i] = special ? NO_RANK : bpe_rank_of_score(score);
    }
    self->model.ranks = ranks;
    return TL_OK;
}

// What all of SentencePiece's vocabularies do with spaces.
static tl_status mark_spaces(tl_tokenizer *self, bool prepend, tl_error *error) {
    if (prepend) {
        TRY(stage_list_add(&self->normalizer, stage_prepend(" "), error));
        self->dropped.spaces = 1;
    }
    TRY(stage_list_add(&self->normalizer, stage_replace(" ", SPACE_MARK), error));
    TRY(stage_list_add(&self->decoder, stage_replace(SPACE_MARK, " "), error));
    return stage_list_add(&self->decoder, (stage){.kind = STAGE_BYTE_FALLBACK}, error);
}

static tl_status read_characters(tl_tokenizer *self, const gguf_settings *keys, tl_error *error) {
    TRY(mark_spaces(self, keys->add_space_prefix, error));
    TRY(gguf_read_tokens(self, keys, error));
    self->model.byte_fallback = true;
    self->model.fuse_unknown = true;
    self->model.unknown = unknown_token(self, keys);
    return TL_OK;
}

tl_status gguf_configure_scored(tl_tokenizer *self, const gguf_settings *keys, tl_error *error) {
    TRY(read_characters(self, keys, error));
    return read_ranks(self, keys, error);
}

tl_status gguf_configure_gemma4(tl_tokenizer *self, const gguf_settings *keys, tl_error *error) {
    TRY(stage_list_add(&self->pre_tokenizer, stage_isolate("\\n+"), error));
    TRY(read_characters(self, keys, error));
    return read_merges(self, keys, error);
}

static tl_status normalize_for_unigram(tl_tokenizer *self, const gguf_settings *keys,
                                       tl_error *error) {
    const gguf_array *bytes = &keys->character_map;
    if (bytes->count > 0 && bytes->item_size != 1) {
        return FAIL(error, TL_ERR_FORMAT, KEY("precompiled_charsmap") " must be a list of bytes");
    }
    const fragment map = {.data = (const char *)bytes->items.next, .size = bytes->count};
    TRY(character_map_add(&self->normalizer, STAGE_MAP_PREFIXES, map, error));
    stage extra_spaces[] = {stage_replace(" {2,}", " "), stage_replace("\\A | \\z", "")};
    for (size_t i = 0; keys->merge_spaces && i < COUNT_OF(extra_spaces); i++) {
        extra_spaces[i].pattern.is_regex = true;
        TRY(stage_list_add(&self->normalizer, extra_spaces[i], error));
    }
    return mark_spaces(self, keys->add_space_prefix || keys->merge_spaces, error);
}

tl_status gguf_configure_unigram(tl_tokenizer *self, const gguf_settings *keys, tl_error *error) {
    self->kind = MODEL_UNIGRAM;
    TRY(normalize_for_unigram(self, keys, error));
    TRY(gguf_read_tokens(self, keys, error));
    self->unigram.unknown = unknown_token(self, keys);
    self->unigram.scores = calloc(self->tokens.size, sizeof *self->unigram.scores);
    if (!self->unigram.scores) {
        return FAIL_MEMORY(error);
    }
    gguf_array scores = keys->scores;
    for (size_t i = 0; i < self->tokens.size; i++) {
        const double score = next_score(&scores);
        uint8_t *flags = &self->tokens.entries[i].flags;
        if (*flags & TOKEN_SPECIAL) {  // text never becomes one by way of the model
            *flags &= (uint8_t)~TOKEN_INDEXED;
        } else {
            self->unigram.scores[i] = score;
        }
    }
    return TL_OK;
}

tl_status gguf_configure_wordpiece(tl_tokenizer *self, const gguf_settings *keys, tl_error *error) {
    if (keys->add_space_prefix) {
        return FAIL(error, TL_ERR_UNSUPPORTED,
                    KEY("add_space_prefix") " is not supported with WordPiece");
    }
    const bert_normalizer steps = {.clean = true,
                                   .space_ideographs = true,
                                   .strip_accents = keys->strip_accents,
                                   .lowercase = keys->lowercase};
    const stage glue = {.kind = STAGE_WORD_PIECE,
                        .text = WORDPIECE_PREFIX,
                        .text_size = strlen(WORDPIECE_PREFIX),
                        .cleanup = true};
    self->kind = MODEL_WORDPIECE;
    self->dropped.first_token_as_spelt = true;
    TRY(stage_list_add_bert_normalizer(&self->normalizer, steps, error));
    TRY(stage_list_add_bert_splits(&self->pre_tokenizer, error));
    TRY(stage_list_add(&self->decoder, glue, error));
    TRY(gguf_read_tokens(self, keys, error));
    self->wordpiece = (wordpiece_model){.unknown = unknown_token(self, keys),
                                        .prefix = WORDPIECE_PREFIX,
                                        .longest_word = WORDPIECE_LONGEST_WORD};
    return TL_OK;
}

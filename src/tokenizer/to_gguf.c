// The reverse of from_gguf.c. GGUF has names for whole pipelines, so the stages must be one of
// them.
#include "tokenizer/to_gguf.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "tokenizer/export.h"
#include "tokenizer/gguf_settings.h"
#include "tokenizer/gguf_splits.h"

typedef struct writing {
    exporter source;
    gguf_writer *keys;
    size_t size;
    token_list pairs;
    int32_t *ranks;
    buffer line;
    gguf_vocabulary *out;
    tl_error *error;
} writing;

static bool is_text(const char *text, size_t size, const char *wanted) {
    return gguf_string_equals((gguf_string){text, size}, wanted);
}

static tl_status refuse_stage(const writing *self, const stage *step, const char *section) {
    if (step->pattern.size > 0) {
        return FAIL_INEXPRESSIBLE(self->error,
                                  "GGUF has no name for a %s with the pattern \"%.*s\"", section,
                                  (int)MIN(step->pattern.size, 200), step->pattern.source);
    }
    if (step->kind == STAGE_PREPEND) {
        return FAIL_INEXPRESSIBLE(self->error, "GGUF cannot hold the prefix \"%.80s\" of this %s",
                                  step->text, section);
    }
    return FAIL_INEXPRESSIBLE(self->error, "GGUF cannot hold this %s", section);
}

static tl_status put_byte_level_rules(writing *self) {
    const tl_tokenizer *tokenizer = self->source.tokenizer;
    for (size_t i = 0; i < tokenizer->normalizer.count; i++) {
        if (tokenizer->normalizer.items[i].kind != STAGE_NFC) {
            return refuse_stage(self, &tokenizer->normalizer.items[i], "normalizer");
        }
    }
    const stage_list *stages = &tokenizer->pre_tokenizer;
    gguf_string patterns[MAX_STAGES];
    for (size_t i = 0; i < stages->count; i++) {
        const stage *step = &stages->items[i];
        if (step->kind != STAGE_SPLIT || !step->pattern.is_regex || step->invert ||
            step->behavior != SPLIT_ISOLATED) {
            return refuse_stage(self, step, "pre-tokenizer");
        }
        patterns[i] = (gguf_string){step->pattern.source, step->pattern.size};
    }
    const bool whole_words = tokenizer->model.ignore_merges;
    const char *name = gguf_split_name(patterns, stages->count, whole_words);
    if (!name && gguf_split_name(patterns, stages->count, !whole_words)) {
        return FAIL_INEXPRESSIBLE(self->error,
                                  "GGUF cannot hold ignore_merges = %s with this pattern",
                                  whole_words ? "true" : "false");
    }
    if (!name) {
        return refuse_stage(self, stages->count ? stages->items : &(stage){0}, "pre-tokenizer");
    }
    gguf_put_string(self->keys, KEY("model"), "gpt2");
    gguf_put_string(self->keys, KEY("pre"), name);
    if (tokenizer->normalizer.count > 0) {
        gguf_put_integer(self->keys, KEY("normalizer.nfc"), GGUF_TYPE_BOOL, true);
    }
    return TL_OK;
}

// Spaces become marks, and one may go first. A split at spaces after that finds none.
static tl_status put_space_rules(writing *self) {
    const tl_tokenizer *tokenizer = self->source.tokenizer;
    const size_t normalizers = tokenizer->normalizer.count;
    bool marks = false;
    bool prepends = false;
    for (size_t i = 0; i < normalizers + tokenizer->pre_tokenizer.count; i++) {
        const stage *step = i < normalizers ? &tokenizer->normalizer.items[i]
                                            : &tokenizer->pre_tokenizer.items[i - normalizers];
        const bool at_spaces = is_text(step->pattern.source, step->pattern.size, " ");
        const bool gives_mark = is_text(step->text, step->text_size, SPACE_MARK);
        const bool becomes_mark = !marks && is_text(step->text, step->text_size, " ");
        if (step->kind == STAGE_REPLACE && at_spaces && gives_mark) {
            marks = true;
        } else if (step->kind == STAGE_PREPEND && (gives_mark || becomes_mark) && !prepends) {
            prepends = true;
            self->out->note = step->unless_present
                                  ? "as in SentencePiece, the GGUF tokenizer also puts a space "
                                    "before text that starts with one or follows a special token"
                                  : NULL;
        } else if (step->kind != STAGE_SPLIT || !at_spaces || !marks || step->invert) {
            return refuse_stage(self, step, i < normalizers ? "normalizer" : "pre-tokenizer");
        }
    }
    if (!marks || !tokenizer->model.byte_fallback || tokenizer->model.ignore_merges) {
        return FAIL_INEXPRESSIBLE(self->error,
                                  "GGUF holds BPE on characters only as SentencePiece has it: with "
                                  "marks for spaces and byte_fallback, and without ignore_merges");
    }
    gguf_put_string(self->keys, KEY("model"), "llama");
    gguf_put_string(self->keys, KEY("pre"), "default");
    gguf_put_integer(self->keys, KEY("add_space_prefix"), GGUF_TYPE_BOOL, prepends);
    return TL_OK;
}

// Readers know by a model's name alone that its added tokens take the spaces after them.
static tl_status put_stripping(writing *self) {
    const size_t size = MIN(self->size, self->source.tokens->size);
    const added_entry *added = self->source.added;
    bool strips = false;
    for (size_t token = 0; token < size; token++) {
        strips |= added[token].item && added[token].item->strip_right;
    }
    for (size_t token = 0; token < size; token++) {
        const added_token *item = added[token].item;
        if (!item) {
            continue;
        }
        const bool as_read = strips && gguf_phi3_strips((gguf_string){item->text, item->size});
        if (item->strip_left || item->single_word || item->strip_right != as_read) {
            return FAIL_INEXPRESSIBLE(
                self->error, "GGUF cannot hold the %s of the added token \"%.80s\"",
                item->single_word ? "single_word" : (item->strip_left ? "lstrip" : "rstrip"),
                item->text);
        }
    }
    if (strips) {
        gguf_put_string(self->keys, "general.name", "Phi-3");
    }
    return TL_OK;
}

static int type_of(const writing *self, tl_token token) {
    const exporter *source = &self->source;
    if (!vocabulary_has(source->tokens, token)) {
        return TYPE_UNUSED;
    }
    const bool characters = !source->tokens->byte_level;
    if (characters && token == source->tokenizer->model.unknown) {
        return TYPE_UNKNOWN;
    }
    const added_token *item = source->added[token].item;
    if (item && (item->special || !characters || !export_can_be_merged(source, token))) {
        return item->special ? TYPE_CONTROL : TYPE_USER_DEFINED;
    }
    size_t size = 0;
    const char *piece = vocabulary_piece(source->tokens, token, &size);
    const bool is_byte = size == 6 && memcmp(piece, "<0x", 3) == 0 && piece[5] == '>';
    return characters && is_byte ? TYPE_BYTE : TYPE_NORMAL;
}

// An added token is plain text, even in a byte-level vocabulary.
static tl_status add_token(writing *self, tl_token token) {
    char padding[32];
    gguf_string text = {padding, 0};
    if (!vocabulary_has(self->source.tokens, token)) {
        text.size = (size_t)snprintf(padding, sizeof padding, "[PAD%d]", token);
    } else if (self->source.added[token].item) {
        text.data = vocabulary_piece(self->source.tokens, token, &text.size);
    } else {
        TRY(export_spelling(&self->source, token, &text.data));
        text.size = strlen(text.data);
    }
    gguf_add_string(self->keys, text);
    return TL_OK;
}

static tl_status put_tokens(writing *self) {
    for (size_t token = self->size; token < self->source.tokens->size; token++) {
        if (vocabulary_has(self->source.tokens, (int64_t)token) &&
            !self->source.added[token].item) {
            return FAIL_INEXPRESSIBLE(self->error, "token %zu is beyond the model's vocabulary",
                                      token);
        }
    }
    gguf_put_array(self->keys, KEY("tokens"), GGUF_TYPE_STRING, self->size);
    for (tl_token token = 0; (size_t)token < self->size; token++) {
        TRY(add_token(self, token));
    }
    gguf_put_array(self->keys, KEY("token_type"), GGUF_TYPE_INT32, self->size);
    for (tl_token token = 0; (size_t)token < self->size; token++) {
        gguf_add_integer(self->keys, GGUF_TYPE_INT32, type_of(self, token));
    }
    return TL_OK;
}

static tl_status put_merges(writing *self) {
    TRY(export_merges(&self->source, &self->pairs));
    gguf_put_array(self->keys, KEY("merges"), GGUF_TYPE_STRING, self->pairs.count / 2);
    for (size_t i = 0; i < self->pairs.count; i++) {
        const char *spelling = NULL;
        TRY(export_spelling(&self->source, self->pairs.items[i], &spelling));
        if (!buffer_printf(&self->line, "%s%s", i % 2 ? " " : "", spelling)) {
            return FAIL_MEMORY(self->error);
        }
        if (i % 2) {
            gguf_add_string(self->keys, (gguf_string){self->line.data, self->line.size});
            buffer_truncate(&self->line, 0);
        }
    }
    return TL_OK;
}

static tl_status put_scores(writing *self) {
    const size_t known = self->source.tokens->size;
    self->ranks = calloc(known, sizeof *self->ranks);
    TRY(self->ranks ? export_ranks(&self->source, self->ranks) : FAIL_MEMORY(self->error));
    gguf_put_array(self->keys, KEY("scores"), GGUF_TYPE_FLOAT32, self->size);
    for (size_t token = 0; token < self->size; token++) {
        gguf_add_float(self->keys, token < known ? (float)-self->ranks[token] : 0);
    }
    return TL_OK;
}

static tl_status put_all(writing *self) {
    const tl_tokenizer *tokenizer = self->source.tokenizer;
    if (tokenizer->kind != MODEL_BPE) {
        return FAIL_INEXPRESSIBLE(self->error, "a %s tokenizer is not written to GGUF, only BPE",
                                  tokenizer->kind == MODEL_UNIGRAM ? "Unigram" : "WordPiece");
    }
    if (tokenizer->prefix.count > 1 || tokenizer->suffix.count > 1) {
        return FAIL_INEXPRESSIBLE(self->error,
                                  "GGUF cannot hold a post-processor that adds several tokens");
    }
    const bool bytes = tokenizer->tokens.byte_level;
    TRY(export_find_added(&self->source));
    TRY(put_stripping(self));
    TRY(bytes ? put_byte_level_rules(self) : put_space_rules(self));
    TRY(put_tokens(self));
    TRY(bytes ? put_merges(self) : put_scores(self));
    self->out->prefix = tokenizer->prefix.count ? tokenizer->prefix.items[0] : NO_TOKEN;
    self->out->suffix = tokenizer->suffix.count ? tokenizer->suffix.items[0] : NO_TOKEN;
    gguf_put_integer(self->keys, KEY("add_bos_token"), GGUF_TYPE_BOOL, self->out->prefix >= 0);
    gguf_put_integer(self->keys, KEY("add_eos_token"), GGUF_TYPE_BOOL, self->out->suffix >= 0);
    return TL_OK;
}

tl_status tokenizer_to_gguf(gguf_vocabulary *out, gguf_writer *writer,
                            const tl_tokenizer *tokenizer, size_t size, tl_error *error) {
    *out = (gguf_vocabulary){0};
    writing self = {
        .source = {.tokenizer = tokenizer, .tokens = &tokenizer->tokens, .error = error},
        .keys = writer,
        .size = size,
        .out = out,
        .error = error,
    };
    const tl_status status = put_all(&self);
    export_close(&self.source);
    free(self.pairs.items);
    free(self.ranks);
    buffer_free(&self.line);
    return status;
}

// Runs a text through the pipeline.
#include "tokenizer/encode.h"

#include <stdlib.h>

#include "tokenizer/bpe_parts.h"
#include "tokenizer/characters.h"
#include "tokenizer/pipeline.h"
#include "tokenizer/words.h"

// All that changes during one call.
typedef struct encoder {
    const tl_tokenizer *tokenizer;
    protection guard;
    origin *origins;  // of the caller's text, if they are needed
    matcher state;
    stage_output normalized[MAX_STAGES];
    word_reader words;
    bpe_scratch scratch;
    token_list merged;
    unigram_scratch paths;
    token_list out;
    token_sink sink;  // fills `out`
    tl_error *error;
} encoder;

typedef tl_status (*fragment_encoder)(encoder *self, fragment text);

// Emits the added tokens in `text`, and hands what lies between them to `encode_rest`.
static tl_status encode_around(encoder *self, const added_set *added, fragment text,
                               fragment_encoder encode_rest) {
    for (size_t done = 0; done < text.size;) {
        const size_t start = done;
        fragment before;
        const added_token *found = added_set_take(added, text, &done, &before, &self->guard);
        if (before.size > 0) {
            TRY(encode_rest(self, before));
        }
        if (found) {
            TRY(sink_push_added(&self->sink, found->token,
                                fragment_part(text, start + before.size, done)));
        }
    }
    return TL_OK;
}

static tl_status encode_word(encoder *self, fragment word) {
    const tl_tokenizer *tokenizer = self->tokenizer;
    if (tokenizer->kind == MODEL_UNIGRAM) {
        return unigram_encode(&tokenizer->unigram, &self->paths, word, &self->sink);
    }
    if (tokenizer->kind == MODEL_WORDPIECE) {
        return wordpiece_encode(&tokenizer->wordpiece, word, &self->sink);
    }
    return bpe_encode_parts(&tokenizer->model, &self->scratch, &self->merged, word, &self->sink);
}

// The last stage of the pre-tokenizer, if BPE can run it by itself.
static const splitter *last_splitter(const encoder *self) {
    const stage_list *stages = &self->tokenizer->pre_tokenizer;
    if (stages->count == 0 || !self->tokenizer->tokens.byte_level || !self->state.valid_utf8) {
        return NULL;
    }
    const stage *last = &stages->items[stages->count - 1];
    const splitter *words = last->pattern.by_hand;
    const bool isolates = last->kind == STAGE_SPLIT && last->behavior == SPLIT_ISOLATED;
    return isolates && words && splitter_matches_everywhere(words) ? words : NULL;
}

// `ids_only` is BPE's fast way, which knows nothing of offsets and protected text.
static tl_status encode_each_word(encoder *self, fragment text, bool ids_only) {
    const tl_tokenizer *tokenizer = self->tokenizer;
    const splitter *last = ids_only ? last_splitter(self) : NULL;
    word_reader_start(&self->words, text, tokenizer->pre_tokenizer.count - (last != NULL));
    for (;;) {
        fragment word;
        TRY(word_reader_next(&self->words, &word, self->error));
        if (word.size == 0) {
            return TL_OK;
        }
        if (last) {
            TRY(bpe_encode_text(&tokenizer->model, &tokenizer->tokens, &self->scratch, last, word,
                                &self->out, self->error));
            continue;
        }
        TRY(ids_only ? bpe_encode(&tokenizer->model, &tokenizer->tokens, &self->scratch, word,
                                  &self->out, self->error)
                     : encode_word(self, word));
    }
}

static bool made_special_token(const encoder *self, size_t first) {
    const tl_tokenizer *tokenizer = self->tokenizer;
    for (size_t i = first; i < self->out.count; i++) {
        const tl_token token = self->out.items[i];
        if (token >= tokenizer->first_special && token <= tokenizer->last_special &&
            tokenizer->tokens.entries[token].flags & TOKEN_SPECIAL) {
            return true;
        }
    }
    return false;
}

// Merges hardly ever make a special token, so the fast way is tried first.
static tl_status encode_words(encoder *self, fragment text) {
    if (self->tokenizer->kind == MODEL_BPE && !self->sink.wants_offsets) {
        const size_t first = self->out.count;
        TRY(encode_each_word(self, text, true));
        if (!protection_covers(&self->guard, text) || !made_special_token(self, first)) {
            return TL_OK;
        }
        self->out.count = first;
    }
    return encode_each_word(self, text, false);
}

static tl_status encode_normalized(encoder *self, fragment text) {
    const tl_tokenizer *tokenizer = self->tokenizer;
    TRY(stage_list_rewrite(&tokenizer->normalizer, &text, self->normalized, &self->state,
                           self->error));
    return encode_around(self, &tokenizer->normalized_tokens, text, encode_words);
}

static tl_status emit_all(encoder *self, const token_list *tokens) {
    for (size_t i = 0; i < tokens->count; i++) {
        TRY(sink_push(&self->sink, tokens->items[i], (fragment){.data = ""}));
    }
    return TL_OK;
}

// Each byte starts out as coming from its whole character.
static tl_status trace_text(encoder *self, fragment *text) {
    self->origins = calloc(text->size + 1, sizeof *self->origins);
    if (!self->origins) {
        return FAIL_MEMORY(self->error);
    }
    for (size_t at = 0; at < text->size;) {
        int32_t code = 0;
        const size_t size = character_first(text->data + at, text->size - at, &code);
        const origin whole = {(uint32_t)at, (uint32_t)(at + size)};
        while (at < whole.end) {
            self->origins[at++] = whole;
        }
    }
    text->origins = self->origins;
    return TL_OK;
}

static tl_status encode_text(encoder *self, fragment text, bool add_special) {
    const tl_tokenizer *tokenizer = self->tokenizer;
    token_sink *sink = &self->sink;
    if (!RESERVE(self->out.items, self->out.capacity, 1) ||  // an empty result is not NULL
        (sink->wants_offsets && !RESERVE(sink->offsets, sink->capacity, 1))) {
        return FAIL_MEMORY(self->error);
    }
    if (self->guard.count > 0 || sink->wants_offsets) {
        TRY(trace_text(self, &text));
    }
    TRY(matcher_start(&self->state, text, self->error));
    if (add_special) {
        TRY(emit_all(self, &tokenizer->prefix));
    }
    TRY(encode_around(self, &tokenizer->raw_tokens, text, encode_normalized));
    return add_special ? emit_all(self, &tokenizer->suffix) : TL_OK;
}

// `offsets` may be NULL.
static tl_status encode(tl_token **tokens, tl_span **offsets, size_t *count,
                        const tl_tokenizer *tokenizer, const encode_request *request,
                        tl_error *error) {
    const fragment text = {.data = request->text, .size = request->size, .first = true};
    const unsigned flags = request->flags;
    *tokens = NULL;
    *count = 0;
    if (flags & ~(unsigned)(TL_ENCODE_ADD_SPECIAL | TL_ENCODE_PARSE_SPECIAL)) {
        return FAIL(error, TL_ERR_ARGUMENT, "unknown encoding flags in %#x", flags);
    }
    if (text.size > MAX_TEXT_BYTES) {
        return FAIL(error, TL_ERR_LIMIT, "the text has %zu bytes; the limit is 1 GiB", text.size);
    }
    encoder self = {.tokenizer = tokenizer,
                    .guard = {.everything = !(flags & TL_ENCODE_PARSE_SPECIAL),
                              .ranges = request->protected_ranges,
                              .count = request->protected_count},
                    .words = {.stages = &tokenizer->pre_tokenizer, .state = &self.state},
                    .error = error};
    self.sink = (token_sink){.vocabulary = &tokenizer->tokens,
                             .guard = &self.guard,
                             .tokens = &self.out,
                             .wants_offsets = offsets != NULL,
                             .source = text.data,
                             .trim = tokenizer->trim,
                             .error = error};
    const tl_status status = encode_text(&self, text, flags & TL_ENCODE_ADD_SPECIAL);
    free(self.origins);
    matcher_free(&self.state);
    stage_storage_free(self.normalized);
    word_reader_free(&self.words);
    bpe_scratch_free(&self.scratch);
    free(self.merged.items);
    free(self.paths.paths);
    if (status != TL_OK) {
        free(self.out.items);
        free(self.sink.offsets);
        return status;
    }
    if (offsets) {
        *offsets = self.sink.offsets;
    }
    *tokens = self.out.items;
    *count = self.out.count;
    return TL_OK;
}

tl_status tokenizer_encode(tl_token **tokens, size_t *count, const tl_tokenizer *tokenizer,
                           const encode_request *request, tl_error *error) {
    return encode(tokens, NULL, count, tokenizer, request, error);
}

tl_status tl_tokenizer_encode_offsets(tl_token **tokens, tl_span **offsets, size_t *count,
                                      const tl_tokenizer *tokenizer, const char *text, size_t size,
                                      unsigned flags, tl_error *error) {
    const encode_request request = {.text = text, .size = size, .flags = flags};
    *offsets = NULL;
    return encode(tokens, offsets, count, tokenizer, &request, error);
}

tl_status tl_tokenizer_encode(tl_token **tokens, size_t *count, const tl_tokenizer *tokenizer,
                              const char *text, size_t size, unsigned flags, tl_error *error) {
    const encode_request request = {.text = text, .size = size, .flags = flags};
    return tokenizer_encode(tokens, count, tokenizer, &request, error);
}

// Viterbi's search over the positions of a word.
#include "tokenizer/unigram.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "tokenizer/characters.h"
#include "tokenizer/json_scores.h"

enum { UNKNOWN_PENALTY = 10, QUOTED_BYTES = 80 };

// The best way to reach a position: its last token, and that token's other end.
typedef struct unigram_path {
    double score;
    tl_token token;  // NO_TOKEN until one is found
    uint32_t link;
} unigram_path;

static tl_status set_weights(unigram_model *self, size_t count, tl_error *error) {
    self->weights = calloc(count, sizeof *self->weights);
    if (!self->weights) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < count; i++) {
        self->weights[i] =
            self->from_json ? score_as_tokenizers_reads(self->scores[i]) : self->scores[i];
    }
    return TL_OK;
}

tl_status unigram_finish(unigram_model *self, const vocabulary *tokens, tl_error *error) {
    if (self->unknown == NO_TOKEN) {
        self->unknown = MAX(vocabulary_find(tokens, "<unk>", sizeof "<unk>" - 1), 0);
    }
    TRY(set_weights(self, tokens->size, error));
    double lowest = self->weights[self->unknown];
    for (tl_token token = 0; (size_t)token < tokens->size; token++) {
        if (!(tokens->entries[token].flags & TOKEN_INDEXED)) {
            continue;
        }
        size_t size = 0;
        const char *piece = vocabulary_piece(tokens, token, &size);
        const tl_token first = vocabulary_find(tokens, piece, size);
        if (first != token) {
            return FAIL(error, TL_ERR_FORMAT, "tokens %d and %d are both the piece \"%.*s\"", first,
                        token, (int)MIN(size, QUOTED_BYTES), piece);
        }
        lowest = MIN(lowest, self->weights[token]);
    }
    self->unknown_score = lowest - UNKNOWN_PENALTY;
    for (unsigned byte = 0; byte < COUNT_OF(self->fallback_bytes); byte++) {
        self->fallback_bytes[byte] =
            self->byte_fallback ? vocabulary_find_byte(tokens, (uint8_t)byte) : NO_TOKEN;
    }
    return trie_build(&self->pieces, tokens, error);
}

void unigram_free(unigram_model *self) {
    free(self->scores);
    free(self->weights);
    trie_free(&self->pieces);
}

// Of equal sums the first stays, which is the one with the longest last piece.
static void offer(unigram_path *paths, size_t start, size_t end, tl_token token, double score) {
    const double sum = paths[start].score + score;
    if (paths[end].token == NO_TOKEN || sum > paths[end].score) {
        paths[end] = (unigram_path){sum, token, (uint32_t)start};
    }
}

// Offers each piece that begins at `start`. Gives the end of the character there.
static size_t extend(const unigram_model *self, unigram_path *paths, fragment word, size_t start,
                     const token_sink *out) {
    int32_t code = 0;
    const size_t next = start + (out->vocabulary->byte_level
                                     ? 1
                                     : character_next(word.data + start, word.size - start, &code));
    bool covered = false;
    uint32_t node = TRIE_ROOT;
    for (size_t end = start + 1; end <= word.size && node != NO_NODE; end++) {
        node = trie_step(&self->pieces, node, word.data[end - 1]);
        const tl_token token = self->pieces.tokens.items[node];
        if (token != NO_TOKEN && !sink_forbids(out, token, fragment_part(word, start, end))) {
            offer(paths, start, end, token, self->weights[token]);
            covered = covered || end == next;
        }
    }
    if (!covered) {
        offer(paths, start, next, self->unknown, self->unknown_score);
    }
    return next;
}

// Turns the best path around, so that the entry at each token's start holds it and its end.
static void reverse(unigram_path *paths, size_t size) {
    unigram_path step = paths[size];
    for (size_t end = size; end > 0;) {
        const size_t start = step.link;
        const unigram_path before = paths[start];
        paths[start] = (unigram_path){.token = step.token, .link = (uint32_t)end};
        step = before;
        end = start;
    }
}

static tl_status push_unknown(const unigram_model *self, fragment run, token_sink *out) {
    for (size_t i = 0; i < run.size; i++) {
        if (self->fallback_bytes[(uint8_t)run.data[i]] == NO_TOKEN) {
            return sink_push(out, self->unknown, run);
        }
    }
    for (size_t i = 0; i < run.size; i++) {
        TRY(sink_push(out, self->fallback_bytes[(uint8_t)run.data[i]], run));
    }
    return TL_OK;
}

static tl_status push_path(const unigram_model *self, const unigram_path *paths, fragment word,
                           token_sink *out) {
    for (size_t start = 0, end = 0; start < word.size; start = end) {
        const tl_token token = paths[start].token;
        end = paths[start].link;
        while (token == self->unknown && end < word.size && paths[end].token == token) {
            end = paths[end].link;
        }
        const fragment text = fragment_part(word, start, end);
        const bool stands_in = token == self->unknown &&
                               vocabulary_find(out->vocabulary, text.data, text.size) != token;
        TRY(stands_in ? push_unknown(self, text, out) : sink_push(out, token, text));
    }
    return TL_OK;
}

tl_status unigram_encode(const unigram_model *self, unigram_scratch *scratch, fragment word,
                         token_sink *out) {
    if (!RESERVE(scratch->paths, scratch->capacity, word.size + 1)) {
        return FAIL_MEMORY(out->error);
    }
    for (size_t i = 0; i <= word.size; i++) {
        scratch->paths[i] = (unigram_path){.token = NO_TOKEN};
    }
    for (size_t start = 0; start < word.size;) {
        start = extend(self, scratch->paths, word, start, out);
    }
    reverse(scratch->paths, word.size);
    return push_path(self, scratch->paths, word, out);
}

// The merge loop, over a linked list of symbols and a tournament of their pairs.
#include "tokenizer/bpe.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/half.h"
#include "tokenizer/characters.h"

// A symbol sits at the offset of its first byte, and links hold offsets. The list is a ring through
// one more symbol at the word's size.
typedef struct bpe_symbol {
    tl_token token;
    tl_token merged;  // what it makes with the next symbol
    uint32_t previous;
    uint32_t next;
} bpe_symbol;

typedef struct merging {
    const bpe_model *model;
    const vocabulary *tokens;
    const char *word;
    uint32_t end;
    bpe_symbol *symbols;
    tournament *pairs;
} merging;

int32_t bpe_rank_of_score(float score) {
    const uint32_t bits = float_to_bits(score);
    const int32_t magnitude = (int32_t)(bits & INT32_MAX);
    return bits >> 31 ? magnitude : -magnitude;
}

void bpe_finish(bpe_model *self, const vocabulary *tokens) {
    for (unsigned byte = 0; byte < 256; byte++) {
        const char alone = (char)byte;
        char name[sizeof "<0x00>"];
        snprintf(name, sizeof name, "<0x%02X>", byte);
        self->single_bytes[byte] = vocabulary_find(tokens, &alone, 1);
        self->fallback_bytes[byte] =
            self->byte_fallback ? vocabulary_find(tokens, name, sizeof name - 1) : NO_TOKEN;
    }
}

void bpe_free(bpe_model *self) {
    merges_free(&self->merges);
    free(self->ranks);
}

void bpe_scratch_free(bpe_scratch *self) {
    free(self->symbols);
    free(self->pairs.ranks);
}

static void append_symbol(merging *job, uint32_t at, tl_token token) {
    bpe_symbol *ring = &job->symbols[job->end];
    job->symbols[at] = (bpe_symbol){.token = token, .previous = ring->previous, .next = job->end};
    job->symbols[ring->previous].next = at;
    ring->previous = at;
}

// Turns a character without a token into what stands for it. `previous` is the token before it.
// Gives the count, which is at most `size`.
static size_t fall_back(const bpe_model *model, const char *character, size_t size,
                        tl_token previous, tl_token *stand_ins) {
    size_t count = 0;
    while (count < size && model->fallback_bytes[(uint8_t)character[count]] != NO_TOKEN) {
        stand_ins[count] = model->fallback_bytes[(uint8_t)character[count]];
        count++;
    }
    if (count == size) {
        return count;
    }
    stand_ins[0] = model->unknown;
    const bool fused = model->fuse_unknown && previous == model->unknown;
    return model->unknown == NO_TOKEN || fused ? 0 : 1;
}

static void lay_out_symbols(merging *job) {
    const bpe_model *model = job->model;
    bpe_symbol *ring = &job->symbols[job->end];
    *ring = (bpe_symbol){.token = NO_TOKEN, .previous = job->end, .next = job->end};
    uint32_t size = 1;
    for (uint32_t at = 0; at < job->end; at += size) {
        const char *text = job->word + at;
        int32_t code = 0;
        size = job->tokens->byte_level || (uint8_t)*text < 0x80
                   ? 1
                   : (uint32_t)character_first(text, job->end - at, &code);
        tl_token found[4] = {size == 1 ? model->single_bytes[(uint8_t)*text]
                                       : vocabulary_find(job->tokens, text, size)};
        size_t count = 1;
        if (found[0] == NO_TOKEN && !model->late_fallback) {
            count = fall_back(model, text, size, job->symbols[ring->previous].token, found);
        }
        for (uint32_t i = 0; i < count; i++) {
            append_symbol(job, at + i, found[i]);
        }
    }
}

static int32_t rank_pair(const merging *job, uint32_t at) {
    const bpe_model *model = job->model;
    bpe_symbol *left = &job->symbols[at];
    const bpe_symbol *right = &job->symbols[left->next];
    if (left->next == job->end) {
        return NO_RANK;
    }
    if (model->ranks) {
        left->merged = vocabulary_find(job->tokens, job->word + at, right->next - at);
        return left->merged == NO_TOKEN ? NO_RANK : model->ranks[left->merged];
    }
    if (left->token == NO_TOKEN || right->token == NO_TOKEN) {
        return NO_RANK;
    }
    const int32_t rank = merges_rank(&model->merges, left->token, right->token);
    if (rank < 0) {
        return NO_RANK;
    }
    left->merged = model->merges.results[rank];
    return rank;
}

static void merge_symbols(merging *job) {
    bpe_symbol *symbols = job->symbols;
    for (uint32_t at = symbols[job->end].next; at != job->end; at = symbols[at].next) {
        tournament_set(job->pairs, at, rank_pair(job, at));
    }
    size_t winner = 0;
    while (tournament_winner(job->pairs, &winner)) {
        const uint32_t at = (uint32_t)winner;
        bpe_symbol *left = &symbols[at];
        tournament_set(job->pairs, left->next, NO_RANK);
        left->token = left->merged;
        left->next = symbols[left->next].next;
        symbols[left->next].previous = at;
        tournament_set(job->pairs, at, rank_pair(job, at));
        if (left->previous != job->end) {
            tournament_set(job->pairs, left->previous, rank_pair(job, left->previous));
        }
    }
}

// `out` has room for a token for each byte.
static void collect_tokens(const merging *job, token_list *out) {
    const bpe_symbol *symbols = job->symbols;
    for (uint32_t at = symbols[job->end].next; at != job->end; at = symbols[at].next) {
        tl_token *next = out->items + out->count;
        if (symbols[at].token != NO_TOKEN) {
            *next = symbols[at].token;
            out->count++;
        } else {
            const tl_token previous = at > 0 && out->count > 0 ? next[-1] : NO_TOKEN;
            out->count +=
                fall_back(job->model, job->word + at, symbols[at].next - at, previous, next);
        }
    }
}

tl_status bpe_encode(const bpe_model *self, const vocabulary *tokens, bpe_scratch *scratch,
                     fragment word, token_list *out, tl_error *error) {
    if (self->ignore_merges) {
        const tl_token whole = vocabulary_find(tokens, word.data, word.size);
        if (whole != NO_TOKEN) {
            return token_list_push(out, whole, error);
        }
    }
    if (!RESERVE(scratch->symbols, scratch->capacity, word.size + 1) ||
        !RESERVE(out->items, out->capacity, out->count + word.size) ||
        !tournament_reset(&scratch->pairs, word.size)) {
        return FAIL_MEMORY(error);
    }
    merging job = {.model = self,
                   .tokens = tokens,
                   .word = word.data,
                   .end = (uint32_t)word.size,
                   .symbols = scratch->symbols,
                   .pairs = &scratch->pairs};
    lay_out_symbols(&job);
    merge_symbols(&job);
    collect_tokens(&job, out);
    return TL_OK;
}

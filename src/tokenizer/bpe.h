// Byte-pair encoding (Sennrich 2016, arXiv 1508.07909): a word starts as bytes or characters, and
// the adjacent pair of the lowest rank merges, leftmost first, until none can.
#ifndef TOKENIZER_BPE_H
#define TOKENIZER_BPE_H

#include <stdatomic.h>

#include "tokenizer/bpe_cuts.h"
#include "tokenizer/merges.h"
#include "tokenizer/short_words.h"
#include "tokenizer/splitters.h"
#include "tokenizer/tournament.h"
#include "tokenizer/word_cache.h"

// What calls learn for the calls after them. It changes their speed, and never their tokens.
typedef struct bpe_hints {
    short_word short_words[SHORT_WORD_ENTRIES];
    atomic_bool cache_taken;  // by one scratch; another that runs meanwhile makes its own
    word_cache cache;

    // A bit for each token, set once its piece has been seen to merge into that very token. Finding
    // all of them would take longer than the rest of the load.
    _Atomic uint32_t whole[];
} bpe_hints;

typedef struct bpe_model {
    merge_table merges;
    int32_t *ranks;  // by token. If set, any pair that spells a token merges, with that rank

    bool ignore_merges;  // a word that is a token stays whole
    bool byte_fallback;  // a character without a token becomes <0xNN> tokens
    tl_token unknown;    // or else this one; with NO_TOKEN it is left out
    bool fuse_unknown;   // one `unknown` stands for a whole run
    bool late_fallback;  // all that happens after the merges, as in llama.cpp, and not before

    // Set by bpe_finish.
    tl_token single_bytes[256];
    tl_token fallback_bytes[256];
    bool plain_bytes[256];  // never dropped, unknown, or merged as a <0xNN> token
    cut_table cuts;
    bpe_hints *hints;
} bpe_model;

// The rank that puts higher scores first.
int32_t bpe_rank_of_score(float score);

tl_status bpe_finish(bpe_model *self, const vocabulary *tokens, tl_error *error);
void bpe_free(bpe_model *self);

// One thread's working memory for one model, which must outlive it. Starts as {0}.
typedef struct bpe_scratch {
    struct bpe_symbol *symbols;
    size_t capacity;
    tournament pairs;
    bpe_hints *lender;  // whose cache is taken, or NULL
    word_cache own_cache;
} bpe_scratch;

void bpe_scratch_free(bpe_scratch *self);

// Appends the tokens of a word that is not empty.
tl_status bpe_encode(const bpe_model *self, const vocabulary *tokens, bpe_scratch *scratch,
                     fragment word, token_list *out, tl_error *error);

// The same for each word of a text in valid UTF-8, for a byte-level vocabulary and a splitter that
// matches everywhere. Without `words`, the text is one word, which always goes through the merges.
tl_status bpe_encode_text(const bpe_model *self, const vocabulary *tokens, bpe_scratch *scratch,
                          const splitter *words, fragment text, token_list *out, tl_error *error);

#endif

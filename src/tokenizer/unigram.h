// The Unigram model (Kudo 2018, arXiv 1804.10959): of all the ways to cut a word into pieces, the
// one whose scores have the highest sum.
#ifndef TOKENIZER_UNIGRAM_H
#define TOKENIZER_UNIGRAM_H

#include "tokenizer/sink.h"
#include "tokenizer/trie.h"

typedef struct unigram_model {
    double *scores;      // by token
    tl_token unknown;    // one stands for a whole run of characters without a piece
    bool byte_fallback;  // or else <0xNN> tokens do
    bool from_json;      // the scores count as `tokenizers` reads them

    double *weights;  // set by unigram_finish: the scores that the search adds up
    double unknown_score;
    tl_token fallback_bytes[256];
    trie pieces;
} unigram_model;

// With no `unknown`, takes <unk> or else token 0. Fails if two tokens have one piece.
tl_status unigram_finish(unigram_model *self, const vocabulary *tokens, tl_error *error);
void unigram_free(unigram_model *self);

// One thread's working memory. Starts as {0}; free `paths`.
typedef struct unigram_scratch {
    struct unigram_path *paths;
    size_t capacity;
} unigram_scratch;

tl_status unigram_encode(const unigram_model *self, unigram_scratch *scratch, fragment word,
                         token_sink *out);

#endif

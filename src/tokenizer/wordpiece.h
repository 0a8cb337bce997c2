// WordPiece (Wu 2016, arXiv 1609.08144): the longest piece that fits, again and again.
#ifndef TOKENIZER_WORDPIECE_H
#define TOKENIZER_WORDPIECE_H

#include "tokenizer/sink.h"
#include "tokenizer/trie.h"

#define WORDPIECE_PREFIX "##"

enum { WORDPIECE_LONGEST_WORD = 100 };

typedef struct wordpiece_model {
    tl_token unknown;     // stands for a whole word that gets stuck or is too long
    const char *prefix;   // starts the spelling of each piece after a word's first
    size_t longest_word;  // in characters

    trie pieces;  // set by wordpiece_finish
    uint32_t after_prefix;
} wordpiece_model;

// With no `unknown`, takes [UNK] or else token 0.
tl_status wordpiece_finish(wordpiece_model *self, const vocabulary *tokens, tl_error *error);

tl_status wordpiece_encode(const wordpiece_model *self, fragment word, token_sink *out);

#endif

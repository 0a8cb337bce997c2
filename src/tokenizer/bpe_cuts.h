// Where a word can be cut without changing its tokens: between two characters that stand side by
// side in no piece. SentencePiece vocabularies need it, for their words are whole texts.
#ifndef TOKENIZER_BPE_CUTS_H
#define TOKENIZER_BPE_CUTS_H

#include "tokenizer/vocabulary.h"

// Starts as {0}, which cuts nowhere.
typedef struct cut_table {
    uint64_t apart[256][256 / 64];  // [the byte before][the class of the character after]
} cut_table;

// Leaves the table alone if a piece is not UTF-8. No cut falls beside a byte that is not `plain`.
void cuts_find(cut_table *self, const vocabulary *tokens, const bool plain[256]);

// The size of the start of a word, which is not empty, up to the first cut.
size_t cuts_first(const cut_table *self, const char *word, size_t size);

#endif

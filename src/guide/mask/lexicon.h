// What all the guides of one tokenizer share. It is made when the first is compiled.
#ifndef GUIDE_MASK_LEXICON_H
#define GUIDE_MASK_LEXICON_H

#include "guide/mask/table.h"

enum { STRING_TABLES = 2 };

typedef struct lexicon {
    token_trie trie;
    byte_bits spelt;                           // the bytes that are tokens by themselves
    const mask_table *strings[STRING_TABLES];  // loops of lexicon_string_body, before a quote
    table_store store;
} lexicon;

// The tokenizer owns it. NULL when out of memory.
const lexicon *lexicon_of(const tl_tokenizer *tokenizer);

// One character of a JSON string.
term lexicon_string_body(terms *pool, size_t table);

#endif

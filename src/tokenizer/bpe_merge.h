// The merge loop, for a word that is not empty. Its tokens are appended to `out`, which has room
// for one for each byte. Each function gives false when out of memory.
#ifndef TOKENIZER_BPE_MERGE_H
#define TOKENIZER_BPE_MERGE_H

#include "tokenizer/bpe.h"

// As the method is defined, in O(n log n) time and with up to 48 bytes for each of the word's.
bool bpe_merge_whole(const bpe_model *model, const vocabulary *tokens, bpe_scratch *scratch,
                     fragment word, token_list *out);

// The same tokens, a window at a time if the word is long.
bool bpe_merge(const bpe_model *model, const vocabulary *tokens, bpe_scratch *scratch,
               fragment word, token_list *out);

// Where the two parts meet that the last merge joins into the whole word; 0 if none does.
bool bpe_last_cut(size_t *cut, const bpe_model *model, const vocabulary *tokens,
                  bpe_scratch *scratch, fragment word);

#endif

// Sets of characters exactly as `tokenizers` has them, whatever Unicode version is installed.
#ifndef TOKENIZER_CHARACTER_TABLES_H
#define TOKENIZER_CHARACTER_TABLES_H

#include "tokenizer/characters.h"

bool character_is_control(int32_t code);      // what BERT's cleaning drops
bool character_is_punctuation(int32_t code);  // ASCII's symbols too
bool character_is_mark(int32_t code);
bool character_is_nonspacing(int32_t code);
bool character_is_normalizable(int32_t code);  // it decomposes, or has a combining class

#endif

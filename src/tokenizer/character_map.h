// SentencePiece's precompiled character map, which a stage holds as its `text`.
#ifndef TOKENIZER_CHARACTER_MAP_H
#define TOKENIZER_CHARACTER_MAP_H

#include "tokenizer/stage.h"

// Checks `map` and adds a stage of `kind` for it. An empty map adds nothing.
tl_status character_map_add(stage_list *stages, stage_kind kind, fragment map, tl_error *error);

#endif

// The `pattern` option: a name, or a regular expression in tiktoken's syntax.
#ifndef TOKENIZER_USER_PATTERN_H
#define TOKENIZER_USER_PATTERN_H

#include "tokenizer/stage.h"

// Adds the stage that isolates the pattern's matches.
tl_status user_pattern_add(stage_list *stages, const char *option, tl_error *error);

#endif

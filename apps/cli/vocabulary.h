// From a command's VOCAB operand to a tokenizer.
#ifndef CLI_VOCABULARY_H
#define CLI_VOCABULARY_H

#include "arguments.h"

// The row for the flags of a command that takes a VOCAB.
#define PATTERN_FLAG                                                                           \
    {                                                                                          \
        "pattern", "REGEX",                                                                    \
            "How a .tiktoken file cuts text into words: gpt2, cl100k, o200k or an expression." \
    }

// Downloads no weights. Says what went wrong and gives an exit status; on success the caller calls
// tl_tokenizer_free.
int load_vocabulary(tl_tokenizer **out, const arguments *given);

#endif

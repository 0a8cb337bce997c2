// The pre-tokenizers that a GGUF file can name in tokenizer.ggml.pre.
#ifndef TOKENIZER_GGUF_SPLITS_H
#define TOKENIZER_GGUF_SPLITS_H

#include "format/gguf.h"

enum { MAX_SPLIT_NAMES = 16, MAX_SPLIT_PATTERNS = 7 };

typedef struct gguf_split {
    const char *names[MAX_SPLIT_NAMES];        // both lists end with NULL
    const char *patterns[MAX_SPLIT_PATTERNS];  // each isolates its matches in the words before it
    bool ignore_merges;
    bool add_bos;  // unless the file says otherwise
} gguf_split;

// NULL for an unknown name. An empty name is "default".
const gguf_split *gguf_split_find(gguf_string name);

// The reverse, for the patterns of a tokenizer.json; NULL if GGUF has no name for them.
const char *gguf_split_name(const gguf_string *patterns, size_t count, bool ignore_merges);

#endif

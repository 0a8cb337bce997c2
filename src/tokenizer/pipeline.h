// A tokenizer is one pipeline, which each file format only configures:
//
//   text -> raw_tokens -> normalizer -> normalized_tokens -> pre_tokenizer -> model -> ids
//
// `prefix` and `suffix` go around the ids. The decoder runs once for each token, at load.
// Nothing changes after that, so threads may share a tokenizer.
#ifndef TOKENIZER_PIPELINE_H
#define TOKENIZER_PIPELINE_H

#include "base/json.h"
#include "tokenizer/added.h"
#include "tokenizer/bpe.h"
#include "tokenizer/stage.h"
#include "tokenizer/vocabulary.h"
#include "tokenloom/tokenizer.h"

// What decoding drops at the start of a text.
typedef struct text_start {
    size_t spaces;            // up to this many leading spaces
    bool first_token_spaces;  // every space of the first token
} text_start;

struct tl_tokenizer {
    vocabulary tokens;
    added_set raw_tokens;
    stage_list normalizer;
    added_set normalized_tokens;  // their texts are normalized too, at load
    stage_list pre_tokenizer;
    bpe_model model;
    token_list prefix;
    token_list suffix;
    stage_list decoder;  // rewrites with no regex
    text_start dropped;
    tl_token end_token;  // or NO_TOKEN
};

// Each fills an empty tokenizer. Only the second names the file in its messages of failure.
tl_status pipeline_from_json(tl_tokenizer *self, const json_t *root, tl_error *error);
tl_status pipeline_from_gguf(tl_tokenizer *self, const char *path, tl_error *error);

#endif

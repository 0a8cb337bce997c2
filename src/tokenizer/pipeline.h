// A tokenizer is one pipeline, which each file format only configures:
//
//   text -> raw_tokens -> normalizer -> normalized_tokens -> pre_tokenizer -> model -> ids
//
// `prefix` and `suffix` go around the ids. The decoder runs once for each token, at load.
// Only the hints of a BPE model change after that, under atomics, so threads may share a tokenizer.
#ifndef TOKENIZER_PIPELINE_H
#define TOKENIZER_PIPELINE_H

#include "base/json.h"
#include "tokenizer/added.h"
#include "tokenizer/bpe.h"
#include "tokenizer/stage.h"
#include "tokenizer/unigram.h"
#include "tokenizer/vocabulary.h"
#include "tokenizer/wordpiece.h"
#include "tokenloom/tokenizer.h"

// What decoding drops at the start of a text.
typedef struct text_start {
    size_t spaces;              // up to this many leading spaces
    bool first_token_spaces;    // every space of the first token
    bool first_token_as_spelt;  // all that the decoder did to the first token
} text_start;

typedef enum model_kind { MODEL_BPE, MODEL_UNIGRAM, MODEL_WORDPIECE } model_kind;

struct tl_tokenizer {
    vocabulary tokens;
    added_set raw_tokens;
    stage_list normalizer;
    added_set normalized_tokens;  // their texts are normalized too, at load
    stage_list pre_tokenizer;
    model_kind kind;  // which of the next three is in use
    bpe_model model;
    unigram_model unigram;
    wordpiece_model wordpiece;
    offset_trim trim;
    token_list prefix;
    token_list suffix;
    stage_list decoder;  // rewrites with no regex
    text_start dropped;
    tl_token end_token;      // or NO_TOKEN
    tl_token first_special;  // the special tokens that the model can produce lie within these
    tl_token last_special;
    const char *note;  // or NULL
    json_t *sections;  // of a tokenizer.json, without its tokens, for export; else NULL
    arena strings;
    void *_Atomic attached;  // see attachment.h
    void (*free_attached)(void *);
};

// Each fills an empty tokenizer. Only the second names the file in its messages of failure.
tl_status pipeline_from_json(tl_tokenizer *self, const json_t *root, tl_error *error);
tl_status pipeline_from_gguf(tl_tokenizer *self, const char *path, tl_error *error);

// Applies the options that override the model's settings, and prepares all but a BPE model.
tl_status pipeline_settle_model(tl_tokenizer *self, const tl_tokenizer_options *options,
                                tl_error *error);

#endif

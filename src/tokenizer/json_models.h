// The model of a tokenizer.json, with its vocabulary.
#ifndef TOKENIZER_JSON_MODELS_H
#define TOKENIZER_JSON_MODELS_H

#include "base/json.h"
#include "tokenizer/pipeline.h"

// Sets the tokenizer's kind, and refuses what is not supported.
tl_status json_check_model(tl_tokenizer *self, const json_t *model, tl_error *error);

// Leaves room in the vocabulary for the ids of the `added` tokens.
tl_status json_read_model(tl_tokenizer *self, const json_t *model, const json_t *added,
                          tl_error *error);

// The id of `spelling` in the model that was read, or NO_TOKEN.
tl_token json_model_find(const tl_tokenizer *self, const json_t *model, fragment spelling);

#endif

// The normalizer, pre-tokenizer, post-processor and decoder of a tokenizer.json.
#ifndef TOKENIZER_JSON_COMPONENTS_H
#define TOKENIZER_JSON_COMPONENTS_H

#include "base/json.h"
#include "tokenizer/pipeline.h"

// Comes before the vocabulary is read, since the pre-tokenizer says how that is spelt.
tl_status json_read_components(tl_tokenizer *self, const json_t *root, tl_error *error);

#endif

// The parts of a model that deal in text: its tokenizer and chat template.
#ifndef MODEL_TEXT_H
#define MODEL_TEXT_H

#include "model/model.h"
#include "model/source.h"

// Loads both, and adds the end tokens that they bring. One that is missing or broken is
// no failure here, but for whatever later needs it.
tl_status model_read_text(tl_model *model, const model_source *source, tl_error *error);

// The ids of a text prompt, which the caller frees. A BOS that the text spells out takes the place
// of one that the tokenizer adds.
tl_status model_encode_prompt(tl_token **tokens, size_t *count, const tl_model *model,
                              const char *text, size_t size, tl_error *error);

// Whether a GGUF file of the model would end its answers at `token` without declaring it.
bool model_ends_by_spelling(const tl_model *model, tl_token token);

#endif

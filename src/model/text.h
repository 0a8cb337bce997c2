// The parts of a model that deal in text: its tokenizer and chat template.
#ifndef MODEL_TEXT_H
#define MODEL_TEXT_H

#include "model/model.h"
#include "model/source.h"

// Loads both, and adds the end tokens that they bring. One that is missing or broken is
// no failure here, but for whatever later needs it.
tl_status model_read_text(tl_model *model, const model_source *source, tl_error *error);

// Whether a GGUF file of the model would end its answers at `token` without declaring it.
bool model_ends_by_spelling(const tl_model *model, tl_token token);

#endif

// A model's own generation settings.
#ifndef MODEL_GENERATION_H
#define MODEL_GENERATION_H

#include "model/model.h"
#include "model/source.h"

// Fills the generation settings and the notes of a model whose shape is known.
tl_status generation_read(tl_model *model, const model_source *source, tl_error *error);

#endif

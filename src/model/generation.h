// A model's own generation settings.
#ifndef MODEL_GENERATION_H
#define MODEL_GENERATION_H

#include "model/model.h"
#include "model/source.h"

// Fills the generation settings and the notes of a model whose shape is known.
tl_status generation_read(tl_model *model, const model_source *source, tl_error *error);

// Adds an id of the vocabulary that the file at `path` declares, unless it is there already.
tl_status generation_add_end_token(tl_model *model, tl_token token, const char *path,
                                   tl_error *error);

#endif

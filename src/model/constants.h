// What the forward function needs that follows from a model's settings alone.
#ifndef MODEL_CONSTANTS_H
#define MODEL_CONSTANTS_H

#include "model/config.h"

// Sets the scales, caps, windows and position constants of a model that has its layers.
tl_status constants_fill(tl_model *model, const model_config *config, tl_error *error);

#endif

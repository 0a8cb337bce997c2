// Telling one loaded model from another.
#ifndef MODEL_IDENTITY_H
#define MODEL_IDENTITY_H

#include "model/model.h"

// A checksum of the model's shape and of every weight as it is held. Reads them all once.
uint64_t model_identity(const tl_model *model);

#endif

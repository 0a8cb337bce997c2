// Gives a model's weights to a device.
#ifndef MODEL_HOLD_H
#define MODEL_HOLD_H

#include "kernels/device.h"
#include "model/model.h"

tl_status model_hold(const tl_model *model, device *on, tl_error *error);

#endif

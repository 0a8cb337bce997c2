// Which type each matrix takes when a model is converted or loaded with the option `weights`.
#ifndef MODEL_STORAGE_H
#define MODEL_STORAGE_H

#include "model/plan.h"

// Reads a name such as "q8_0" or "q4_k_m", in any letter case, into `rule` and `weights`. NULL
// keeps the weights as stored.
tl_status storage_parse(load_settings *settings, const char *name, tl_error *error);

// The reverse; NULL for weights as stored.
const char *storage_name(const load_settings *settings);

// Sets the type of every matrix of the plan. Fails, naming the tensor, if one cannot take it.
tl_status storage_apply(const model_plan *plan, const load_settings *settings, tl_error *error);

#endif

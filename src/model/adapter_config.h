// What PEFT's adapter_config.json says: which modules there are, of which rank and scale.
#ifndef MODEL_ADAPTER_CONFIG_H
#define MODEL_ADAPTER_CONFIG_H

#include "model/adapter.h"

// Refuses, by name, each setting that is malformed or would need more than plain LoRA.
tl_status adapter_check_config(json_t *config, tl_error *error);

// Lists every linear layer of the model in `modules`, with no rank yet. The names of those within
// layers start with `prefix`.
tl_status adapter_list_modules(adapter *self, const char *prefix, tl_error *error);

// Keeps the listed modules that the checked `config` asks for, with their ranks and scales.
tl_status adapter_choose_modules(adapter *self, tl_error *error);

// Gives the chosen modules their values, all 0.
tl_status adapter_allocate(adapter *self, tl_error *error);

// Whether `name` is `end`, or ends with a dot and `end`.
bool adapter_name_ends_with(const char *name, const char *end);

#endif

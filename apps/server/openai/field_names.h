// The names that a body's fields may have: those of options, and its reader's own.
#ifndef SERVER_OPENAI_FIELD_NAMES_H
#define SERVER_OPENAI_FIELD_NAMES_H

#include "refusal.h"

// NULL if there is none of that name.
const tl_option_info *option_named(const char *name);

// Strangers may not choose a path, nor change what all requests share.
bool option_is_for_bodies(const tl_option_info *option);

// Refuses the unknown field `name`, and gives false. The message ends with the nearest of `own`,
// a list that ends with NULL, and of the options for bodies; or else with `advice`.
bool refuse_field(const char *name, const char *const *own, const char *advice, refusal *why);

#endif

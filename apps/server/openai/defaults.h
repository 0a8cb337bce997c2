// How the options of one request meet those of the command line.
#ifndef SERVER_OPENAI_DEFAULTS_H
#define SERVER_OPENAI_DEFAULTS_H

#include "refusal.h"

// NULL if there is none of that name.
const tl_option_info *option_named(const char *name);

// Whether an option with this JSON value asks for a search, which draws no tokens.
bool option_searches(const char *name, const char *json);

// Whether a default gives way to another option of the request, with which it could not work.
bool default_yields_to(const tl_option_info *fallback, const char *name, const char *json);

#endif

// Looking options up by name.
#ifndef DECODE_OPTION_NAMES_H
#define DECODE_OPTION_NAMES_H

#include "base/error.h"
#include "tokenloom/options.h"

// Only an exact name is found. The failure suggests the nearest one.
tl_status option_find(const tl_option_info **out, const char *name, tl_error *error);

#endif

// Looking options up by name.
#ifndef DECODE_OPTION_NAMES_H
#define DECODE_OPTION_NAMES_H

#include "base/error.h"
#include "tokenloom/options.h"

// Only an exact name is found. The failure suggests the nearest one.
tl_status option_find(const tl_option_info **out, const char *name, tl_error *error);

// Lower case for ASCII letters, whatever the locale.
static inline char lower_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

#endif

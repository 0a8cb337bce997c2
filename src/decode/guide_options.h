// From options to a guide: which one they ask for, whether they agree, and compiling it.
#ifndef DECODE_GUIDE_OPTIONS_H
#define DECODE_GUIDE_OPTIONS_H

#include "decode/options.h"

// The name of the option that gives a guide, or NULL if there is none.
const char *guide_option(const tl_options *options);

// Refuses options that cannot work together, naming both.
tl_status guide_options_check(const tl_options *options, tl_error *error);

// Everything in `options` that compiling reads, to compare with json_equal. NULL without memory.
json_t *guide_options_key(const tl_options *options);

#endif

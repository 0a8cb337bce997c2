// From options to a guide: which one they ask for, whether they agree, and compiling it.
#ifndef DECODE_GUIDE_OPTIONS_H
#define DECODE_GUIDE_OPTIONS_H

#include "decode/options.h"

// The name of the option that gives a guide, or NULL if there is none.
const char *guide_option(const tl_options *options);

// Whether that is a guide which neither thinking nor calls can be added to.
bool guide_is_sealed(const tl_options *options);

// Whether there is such an option, or the answer's form calls for a guide.
bool guide_is_needed(const tl_options *options);

// Refuses options that cannot work together, naming both.
tl_status guide_options_check(const tl_options *options, tl_error *error);

// Whether `name`, if it gives a guide, replaces the default of `other`: a guide of any kind, or a
// setting that this kind does not take.
bool guide_displaces(const char *name, const char *other);

// Everything in `options` that compiling reads, to compare with json_equal. NULL without memory.
json_t *guide_options_key(const tl_options *options);

#endif

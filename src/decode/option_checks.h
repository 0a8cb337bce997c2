// Options that are refused without another.
#ifndef DECODE_OPTION_CHECKS_H
#define DECODE_OPTION_CHECKS_H

#include "decode/options.h"

// Checks the options that have a bit of `scope`. `engine` is NULL, or the settings of a running
// engine, which then count in place of the engine's options in `options`.
tl_status options_check_needs(const tl_options *options, unsigned scope, const tl_options *engine,
                              tl_error *error);

#endif

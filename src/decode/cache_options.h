// The engine's options that decide what its cache holds, and how far it reaches.
#ifndef DECODE_CACHE_OPTIONS_H
#define DECODE_CACHE_OPTIONS_H

#include "decode/options.h"
#include "model/forward.h"

// Fills in the `kv_type` and `self_extend` of `settings`, and gives the context. Where that is
// out of reach, it does both and then fails with TL_ERR_CONTEXT.
tl_status cache_options_read(runner_settings *settings, int *context, const tl_model *model,
                             const tl_options *options, tl_error *error);

#endif

// An engine's draft model, Medusa heads and prompt cache only save time. So a request that cannot
// use one runs without it, wherever the option was given, and says so.
#ifndef DECODE_SHORTCUTS_H
#define DECODE_SHORTCUTS_H

#include "decode/options.h"
#include "tokenloom/engine.h"

// Adds a note for each that the request goes without. It has its policy, adapter and strategy.
tl_status shortcuts_note_unused(tl_request *request, const tl_engine *engine,
                                const tl_options *options, tl_error *error);

#endif

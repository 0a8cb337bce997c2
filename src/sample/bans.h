// The steps that rule tokens out whatever their logits: min_tokens, then repeated n-grams.
#ifndef SAMPLE_BANS_H
#define SAMPLE_BANS_H

#include "sample/repeats.h"

// Whether bans_apply can change anything.
bool bans_wanted(const tl_sampling *sampling, const tl_history *history);

// A ban that would leave no token is not applied. `marks` [count] is all zero before and after.
// Fails only for want of memory.
tl_status bans_apply(float *logits, uint32_t *marks, size_t count, repeats *scratch,
                     const tl_sampling *sampling, const tl_history *history, tl_error *error);

#endif

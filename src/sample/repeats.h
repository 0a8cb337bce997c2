// The steps that look for the end of the history earlier in it: DRY and the n-gram ban.
#ifndef SAMPLE_REPEATS_H
#define SAMPLE_REPEATS_H

#include "base/error.h"
#include "tokenloom/sample.h"

// Working memory, which grows with the history. Starts as {0}; the owner frees `lengths`.
typedef struct repeats {
    size_t
        *lengths;  // [back]: how many last tokens also come just before the one `back` from the end
    size_t capacity;
} repeats;

// Both take time in proportion to the history, and fail only for want of memory.

// Applies DRY, if it is on. `tallies` [count] is all zero before and after.
tl_status repeats_penalize(float *logits, uint32_t *tallies, size_t count, repeats *self,
                           const tl_sampling *sampling, const tl_history *history, tl_error *error);

// Fills `lengths` from 1 to `span`, looking at only the last `span` tokens.
tl_status repeats_measure(repeats *self, const tl_history *history, size_t span, tl_error *error);

#endif

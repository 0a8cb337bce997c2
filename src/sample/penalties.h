// The steps that move single logits: the three penalties, then the bias.
#ifndef SAMPLE_PENALTIES_H
#define SAMPLE_PENALTIES_H

#include "tokenloom/sample.h"

// Whether penalties_apply can change anything.
bool penalties_wanted(const tl_sampling *sampling);

// Takes time in proportion to the history and the bias. `tallies` [count] is all zero before and
// after.
void penalties_apply(float *logits, uint32_t *tallies, size_t count, const tl_sampling *sampling,
                     const tl_history *history);

#endif

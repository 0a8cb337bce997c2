// Marking: the step of the sampler that favours green tokens, in either of its two places.
#ifndef SAMPLE_WATERMARK_H
#define SAMPLE_WATERMARK_H

#include "sample/candidates.h"
#include "sample/watermark_list.h"
#include "tokenloom/sample.h"

// Fails for a setting out of range or too large a vocabulary. NULL, which is no watermark, passes.
tl_status watermark_check(const tl_watermark *watermark, size_t vocabulary_size, tl_error *error);

// The place with the bias, where it does nothing if the watermark asks for the other.
void watermark_logits(float *logits, green_list *list, const tl_sampling *sampling,
                      const tl_history *history);

// The place after the filters, where it does nothing unless the watermark asks for that.
void watermark_candidates(candidates *tokens, green_list *list, const tl_sampling *sampling,
                          const tl_history *history);

#endif

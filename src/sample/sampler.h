// The one function that chooses a token. The types, the working memory (tl_sampler_new) and
// log-probabilities (tl_sample_logprobs) are in the public header.
#ifndef SAMPLE_SAMPLER_H
#define SAMPLE_SAMPLER_H

#include "tokenloom/sample.h"

// tl_sample for arguments that are known to be right; `history` is not NULL. Allocates nothing,
// leaves `logits` as they are, and fails only with TL_ERR_NO_TOKEN, for a row with no token to
// choose.
tl_status sampler_choose(tl_token *out, tl_sampler *sampler, const float *logits,
                         const tl_sampling *sampling, const tl_history *history, double random,
                         tl_error *error);

#endif

// The stages of tl_sample, for arguments that are known to be right; `history` is never NULL. A
// guide's mask belongs between sampler_penalize and the bans: a processor then cannot undo it, and
// the bans yield to it. The types and the working memory (tl_sampler_new) are in the public header.
#ifndef SAMPLE_SAMPLER_H
#define SAMPLE_SAMPLER_H

#include "tokenloom/sample.h"

// Whether sampler_penalize can change anything.
bool sampler_penalizes(const tl_sampling *sampling);

// Applies the penalties, the bias, DRY, the watermark and the processor, in place.
tl_status sampler_penalize(float *logits, tl_sampler *sampler, const tl_sampling *sampling,
                           const tl_history *history, tl_error *error);

// Applies min_tokens and the n-gram ban, in place. Each yields where it would leave no token.
tl_status sampler_ban(float *logits, tl_sampler *sampler, const tl_sampling *sampling,
                      const tl_history *history, tl_error *error);

// tl_sample and tl_sample_distribution from the bans on, for `logits` that are already penalised.
// They change neither those nor Mirostat's mu.
tl_status sampler_choose(tl_token *out, tl_sampler *sampler, const float *logits,
                         const tl_sampling *sampling, const tl_history *history, double random,
                         tl_error *error);
tl_status sampler_spread(float *probabilities, tl_sampler *sampler, const float *logits,
                         const tl_sampling *sampling, const tl_history *history, tl_error *error);

// Mirostat's mu after `token`, which had a chance in the last of those two calls; 0 if it is off.
double sampler_next_mu(const tl_sampler *sampler, const tl_sampling *sampling, tl_token token);

#endif

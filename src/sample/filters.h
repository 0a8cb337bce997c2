// The steps that rule out unlikely tokens.
#ifndef SAMPLE_FILTERS_H
#define SAMPLE_FILTERS_H

#include "sample/candidates.h"
#include "tokenloom/sample.h"

// Runs, in order, each filter that `sampling` turns on. Each sees what the ones before it kept, and
// keeps at least one token.
void filters_apply(candidates *tokens, const tl_sampling *sampling);

// Mirostat's mu once `token` has been drawn from what the filters kept.
double filters_next_mu(const candidates *tokens, const tl_sampling *sampling, tl_token token);

#endif

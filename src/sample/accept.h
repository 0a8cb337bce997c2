// The acceptance rules of speculation, for one drafted token and one row of probabilities.
#ifndef SAMPLE_ACCEPT_H
#define SAMPLE_ACCEPT_H

#include "tokenloom/common.h"

typedef enum accept_rule { ACCEPT_EXACT, ACCEPT_REJECTION, ACCEPT_TYPICAL } accept_rule;

typedef struct drafted_token {
    accept_rule rule;
    tl_token token;
    const float *chances;  // that the drafter gave each token, or NULL if it was certain
    // For the typical rule: the likeliest token, not a drawn one, takes its place. It may then be
    // -1, which never passes.
    bool or_likeliest;
} drafted_token;

// What a typical token's probability is above. An `epsilon` or `delta` of 0 or less is the default.
double typical_cut(const float *target, size_t width, double epsilon, double delta);

// The proposed token if its rule accepts it, else the one that takes its place; -1 if `target`
// gives none a chance. The drafter may have drawn with the same `random`.
tl_token accept_or_replace(const drafted_token *drafted, const float *target, size_t width,
                           double random);

#endif

// What a guide can tell about the next tokens without a model.
#ifndef GUIDE_AHEAD_H
#define GUIDE_AHEAD_H

#include "tokenloom/guide.h"

enum { MAX_GUIDE_GUESSES = 6 };

typedef enum guess_kind {
    GUESS_FORCED,
    GUESS_FORCED_END,  // free text follows, which the model may join to it
    GUESS_BRANCH,      // one of a few ways on
    GUESS_END_OF_STRING,
    GUESS_END_OF_NUMBER,
    GUESS_KIND_COUNT,
} guess_kind;

typedef struct guide_guess {
    tl_token token;
    guess_kind kind;
    float share;  // of the ways that were followed
} guide_guess;

// The tokens that the forced or likely text starts with, as the tokenizer would write it. The
// budget may still refuse them. A failure gives none, and is left for the next call to report.
size_t guide_guesses(guide_guess out[MAX_GUIDE_GUESSES], tl_guide_state *state);

// Whether the mask is quick to work out, and probably leaves out most tokens.
bool guide_is_narrow(const tl_guide_state *state);

#endif

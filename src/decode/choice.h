// The choice of one token, under a guide or not. It is a function of its position alone, and moves
// neither the guide's state, the random stream nor Mirostat's mu, so it can be made at drafted
// positions too.
#ifndef DECODE_CHOICE_H
#define DECODE_CHOICE_H

#include "base/error.h"
#include "sample/accept.h"
#include "sample/contrast.h"
#include "tokenloom/guide.h"
#include "tokenloom/sample.h"

// Working memory, which requests share since it remembers nothing. Starts as {0}.
typedef struct choice_memory {
    size_t width;        // of a row of logits
    size_t token_count;  // of the tokenizer, or 0 if there is none
    tl_sampler *sampler;
    float *penalized;  // [width]
    float *masked;     // [width]
    float *chances;    // [width]
    uint32_t *mask;    // [words]; has a bit for each logit and for each token
    size_t words;
} choice_memory;

typedef struct position {
    const float *logits;  // raw
    bool masked;  // only those that the guide allows are there; if that is one, perhaps none
    tl_history history;
    double random;
    tl_guide_state *guide;  // after the history's output, or NULL
    bool finishing;
    const contrast *contrast;  // NULL, or applied to the logits that the guide allows
    drafted_token drafted;     // changes the choice unless its rule is ACCEPT_EXACT
    float *chances;            // NULL, or gets the distribution that the token is drawn from
} position;

typedef struct choice {
    tl_token token;
    bool steered;       // the budget ruled out the token that would have been chosen
    double mu;          // Mirostat's, if the token is committed
    double sampler_ms;  // the part of the time that is not the guide's
} choice;

tl_status choice_memory_start(choice_memory *self, size_t width, size_t token_count,
                              tl_error *error);
void choice_memory_free(choice_memory *self);

// Fails with TL_ERR_NO_TOKEN if the guide allows nothing or the logits are broken, and with
// TL_ERR_CANCELLED if the caller's processor does.
tl_status choice_make(choice *out, choice_memory *memory, const tl_sampling *sampling,
                      const position *at, tl_error *error);

#endif

// One request's guide: its state, where its document may end, and the check afterwards.
#ifndef DECODE_GUIDANCE_H
#define DECODE_GUIDANCE_H

#include "decode/engine.h"
#include "decode/output.h"
#include "tokenloom/validate.h"

// Starts as {0}, which guides nothing.
typedef struct guidance {
    tl_guide_state *state;  // NULL without a guide, and once the request has finished
    const tl_tokenizer *tokenizer;
    size_t finish_after;
    bool steered;
    double milliseconds;

    // A second state, with no budget, that stop strings are tried on; NULL if they need no leave.
    tl_guide_state *probe;
    size_t probe_count;  // the tokens that it has taken
    size_t probe_size;   // and their bytes

    tl_validator *validator;  // with `unenforced: warn`
    bool checks_calls;        // likewise
    bool validated;
} guidance;

// Does nothing if `options` give no guide. Fails if no document fits in `budget` tokens. Adds
// a line to `notes` for each of the guide's.
tl_status guidance_start(guidance *self, buffer *notes, tl_engine *engine,
                         const tl_options *options, size_t budget, bool context_binds,
                         tl_error *error);

// Whether the document is complete and only an end token could follow, whatever the budget.
tl_status guidance_is_closed(bool *out, tl_guide_state *state, choice_memory *memory,
                             tl_error *error);

// Whether the answer has ended for want of room to close its thinking.
bool guidance_cut_thinking(const guidance *self);

// Whether the first `size` bytes of the answer's `tokens`, after any thinking, are a complete
// document.
tl_status guidance_may_stop(bool *out, guidance *self, const tl_token *tokens, size_t size,
                            tl_error *error);

// Checks a complete answer against the keywords that were not enforced.
tl_status guidance_validate(guidance *self, const output *answer, tl_error *error);

// Afterwards nothing refers to the guide or the model.
void guidance_finish(guidance *self);

#endif

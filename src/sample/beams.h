// Beam search and diverse beam search, a step at a time. The owner scores the beams, and keeps what
// else each needs.
#ifndef SAMPLE_BEAMS_H
#define SAMPLE_BEAMS_H

#include "tokenloom/sample.h"
#include "tokenloom/search.h"

enum { MAX_BEAMS = 256 };

typedef struct beam {
    tl_token *tokens;  // the prompt, then its own
    size_t count;
    size_t group;
    double sum;      // of its tokens' scores
    double steered;  // the same, less its diversity penalties
    double score;    // once it has ended
    bool ended;
    void *cargo;  // the owner's
} beam;

typedef struct beam_owner {
    void *context;
    // Writes the best `*count` next tokens of live beam `index` with their scores, or fewer.
    tl_status (*score)(void *context, size_t index, tl_logprob *best, size_t *count,
                       tl_error *error);
    // Both may be NULL. The first gives a new beam its cargo, and may end it.
    tl_status (*branch)(void *context, beam *child, const beam *parent, tl_error *error);
    void (*release)(void *context, void *cargo);
} beam_owner;

// Starts as {0}.
typedef struct beams {
    tl_beam_options settings;
    beam_owner owner;
    size_t prompt_count;
    size_t group_size;
    beam *live;  // none once the search is over
    size_t live_count;
    beam *ended;  // best first
    size_t ended_count;

    size_t offered;  // next tokens that a beam offers; enough whatever ends or is penalised
    beam *next;
    size_t next_count;
    tl_logprob *offers;  // [beams, offered]
    size_t *offer_counts;
    struct beam_candidate *candidates;
} beams;

// Begins with one live beam, the prompt, which has no cargo. `self` must be freed in any case.
tl_status beams_start(beams *self, const tl_beam_options *settings, const beam_owner *owner,
                      const tl_token *prompt, size_t count, tl_error *error);

tl_status beams_step(beams *self, tl_error *error);

void beams_free(beams *self);

#endif

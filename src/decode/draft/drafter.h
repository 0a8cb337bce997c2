// A drafter guesses the token at one position. Asked again after each guess, it grows a draft.
#ifndef DECODE_DRAFT_DRAFTER_H
#define DECODE_DRAFT_DRAFTER_H

#include "decode/choice.h"
#include "guide/ahead.h"
#include "model/forward.h"
#include "tokenloom/engine.h"

enum { MAX_GUESSES = MAX_GUIDE_GUESSES + 1 };

typedef struct guess {
    tl_token token;
    float chance;
    const float *chances;  // of every token, where `accept: rejection` needs them; else NULL
} guess;

// The likeliest comes first.
typedef struct guess_list {
    guess items[MAX_GUESSES];
    size_t count;
} guess_list;

typedef struct drafter {
    const char *name;
    int fixed_tokens;  // the default of a draft that is not sized by its chances
    bool knows_chances;
    size_t memory_size;  // of what it keeps for each request, which starts as zeros

    // Adds to the empty `out`. `at` has no logits, and its history may end in drafted tokens.
    tl_status (*guess)(guess_list *out, tl_request *request, const position *at, tl_error *error);

    // These may be NULL.
    tl_status (*learn)(tl_request *request, const position *at, tl_token chosen, tl_error *error);
    // After a pass, with the whole rows of logits that followed the refused part of a chain.
    void (*review)(tl_request *request, const float *logits, size_t rows);
    // After a pass, and with `finished` when the request ends.
    void (*settle)(tl_request *request, bool finished);
    // For one with keys and values of its own: what the next draft adds, and giving them all up.
    size_t (*needed_bytes)(const tl_request *request);
    void (*drop_pages)(tl_request *request);
    // Before a pass, with the rows of the tree's nodes, whose hidden states it may ask for.
    tl_status (*tap)(tl_request *request, row *nodes, tl_error *error);
} drafter;

extern const drafter AUTO_DRAFTER;
extern const drafter GUIDE_DRAFTER;
extern const drafter LOOKUP_DRAFTER;
extern const drafter MODEL_DRAFTER;
extern const drafter JACOBI_DRAFTER;

#endif

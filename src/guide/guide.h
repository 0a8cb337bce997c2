// The inside of a compiled guide and of its states.
#ifndef GUIDE_GUIDE_H
#define GUIDE_GUIDE_H

#include <stdatomic.h>

#include "base/lock.h"
#include "base/map.h"
#include "chat/answer_form.h"
#include "guide/budget/finisher.h"
#include "guide/mask/cache.h"
#include "tokenloom/guide.h"

struct tl_guide {
    atomic_size_t holders;
    size_t mask_words;
    size_t vocabulary_size;
    tl_token *end_tokens;
    size_t end_token_count;
    char *name;
    interner notes;

    // A guide has either a callback...
    tl_guide_callback *callback;
    void *context;
    uint32_t *fixed_mask;  // the context of a fixed set

    // ...or a term. The automaton grows as states use it, so all below is under the lock.
    lock lock;
    terms *pool;
    term start;
    mask_cache cache;
    finisher finisher;

    answer_form *form;        // NULL unless it guides a whole answer
    term thinking_close;      // the marker that ends the thinking, and all that follows
    tl_token thinking_token;  // that marker as one token, or TRIE_NO_TOKEN
};

// Whoever takes the lock gets the whole limit on work, which so bounds how long others wait.
static inline void guide_lock(tl_guide *self) {
    lock_take(&self->lock);
    terms_renew(self->pool);
}

static inline void guide_unlock(tl_guide *self) {
    lock_release(&self->lock);
}

typedef enum thinking_phase {
    THINKING_AHEAD,
    THINKING_OPEN,
    THINKING_OVER,
    THINKING_CUT,  // its budget is spent, and no room is left to close it
} thinking_phase;

typedef struct thinking_place {
    thinking_phase phase;
    uint32_t matched;    // bytes of the closing marker
    bool forces_marker;  // only `thinking_token` may come next
    size_t first_token;  // of the thinking
    size_t end;          // of the closing marker in the text, or 0
} thinking_place;

// Where a sequence stands after some tokens.
typedef struct step {
    term state;
    bool accepting;
    bool ended;
    size_t text_size;
    // Tokens of `plans` that a search found to be a way to finish, and that are still ahead.
    size_t plan;
    size_t plan_end;
    thinking_place thinking;
} step;

struct tl_guide_state {
    tl_guide *guide;
    size_t max_tokens;
    size_t thinking_budget;
    token_run tokens;
    step *steps;  // one more than the tokens
    size_t step_capacity;
    buffer text;  // of the tokens; past the last step's text_size it is scratch
    token_run plans;
    uint32_t *mask;  // scratch
    // What the callback said last, and after how many tokens; SIZE_MAX once that is out of date.
    uint32_t *answer;
    size_t answered_count;
};

static inline const step *current_step(const tl_guide_state *self) {
    return &self->steps[self->tokens.count];
}

// The tokens that may still be taken under `flags`, not counting an end token.
static inline size_t tokens_left(const tl_guide_state *self, unsigned flags) {
    const bool endless = self->max_tokens == TL_NO_BUDGET || flags & TL_GUIDE_IGNORE_BUDGET;
    return endless ? TL_NO_BUDGET : self->max_tokens - self->tokens.count;
}

// Gives a state its hold on a guide, which tl_guide_free releases.
tl_guide *guide_hold(const tl_guide *guide);

// Whether new outputs had better compile the guide again. Its automaton only grows, and a failure
// of it is for good.
bool guide_is_worn(tl_guide *guide);

// Brings `answer` up to date.
tl_status state_ask_callback(tl_guide_state *self, tl_error *error);

// For a guide with a term, under its lock, and a token that is no end token: whether it may come
// next, and if so the step that it leads to.
bool state_admits(step *next, tl_guide_state *self, tl_token token, unsigned flags);

// Under the lock, for a guide with thinking: completes the step after `count` tokens, whose text
// must be the state's.
void thinking_follow(tl_guide_state *self, size_t count);

#endif

// All the tokens that a state allows: as a mask, and applied to logits.
#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/guide.h"

static void add_if_admitted(uint32_t *mask, tl_guide_state *self, tl_token token, unsigned flags) {
    step next;
    if (!mask_has(mask, token) && state_admits(&next, self, token, flags)) {
        mask_add(mask, token);
    }
}

// Where a completion depends on the text, working one out for every token would take too long, so
// those that are not sure to fit are left out. The direct completion's own first token stays.
static bool state_passes(tl_guide_state *self, term state, unsigned flags) {
    tl_guide *guide = self->guide;
    const distance shortest = term_shortest(guide->pool, state);
    const size_t room = tokens_left(self, flags) - 1;
    if (flags & TL_GUIDE_FINISH &&
        shortest >= term_shortest(guide->pool, current_step(self)->state)) {
        return false;
    }
    return guide->finisher.needs_history
               ? shortest <= room
               : finisher_fits(&guide->finisher, state, &self->text, room);
}

// Judges tokens by the states that they lead to, which no cached mask keeps.
static void add_filtered(uint32_t *mask, tl_guide_state *self, unsigned flags) {
    tl_guide *guide = self->guide;
    const step *now = current_step(self);
    walker *walk = &guide->cache.direct;
    walk_from(walk, TRIE_ROOT, now->state);
    struct {
        term state;
        bool passes;
    } verdicts[64] = {{0}};
    for (const reached *it = walk->found; it != END_OF(walk->found, walk->count); it++) {
        const size_t slot = it->state % COUNT_OF(verdicts);
        if (it->suspect) {
            add_if_admitted(mask, self, it->token, flags);
            continue;
        }
        if (verdicts[slot].state != it->state) {
            verdicts[slot].state = it->state;
            verdicts[slot].passes = state_passes(self, it->state, flags);
        }
        if (verdicts[slot].passes) {
            mask_add(mask, it->token);
        }
    }
    walk->count = 0;
    if (guide->finisher.needs_history && !now->accepting) {
        tl_token first = TRIE_NO_TOKEN;
        buffer_truncate(&self->text, now->text_size);
        if (finisher_count(&guide->finisher, now->state, &self->text, tokens_left(self, flags),
                           &first) != NO_COMPLETION) {
            add_if_admitted(mask, self, first, flags);
        }
    }
}

// Under the lock, with room for a token.
static void add_from_term(uint32_t *mask, tl_guide_state *self, unsigned flags) {
    tl_guide *guide = self->guide;
    const step *now = current_step(self);
    if (now->thinking.forces_marker) {
        mask_add(mask, guide->thinking_token);
        return;
    }
    const state_mask *plain =
        flags & TL_GUIDE_FINISH ? NULL : cache_mask(&guide->cache, now->state);
    if (!plain || plain->farthest >= tokens_left(self, flags)) {
        add_filtered(mask, self, flags);
    } else {
        for (size_t i = 0; i < plain->set_count; i++) {
            token_set_add_to(&plain->sets[i], mask, guide->mask_words);
        }
        for (const token_set *it = plain->suspects;
             it != END_OF(plain->suspects, plain->suspect_count); it++) {
            for (size_t i = 0; i < it->count; i++) {
                add_if_admitted(mask, self, it->tokens[i], flags);
            }
        }
    }
    if (now->plan < now->plan_end) {
        mask_add(mask, self->plans.items[now->plan]);
    }
}

tl_status tl_guide_mask(uint32_t *mask, tl_guide_state *state, unsigned flags, tl_error *error) {
    tl_guide *guide = state->guide;
    const step *now = current_step(state);
    const bool goes_on = !now->ended && tokens_left(state, flags) > 0 &&
                         !(flags & TL_GUIDE_FINISH && now->accepting);
    memset(mask, 0, guide->mask_words * sizeof *mask);
    if (goes_on && guide->callback) {
        TRY(state_ask_callback(state, error));
        memcpy(mask, state->answer, guide->mask_words * sizeof *mask);
    } else if (goes_on) {
        guide_lock(guide);
        add_from_term(mask, state, flags);
        const tl_status status = terms_status(guide->pool, error);
        guide_unlock(guide);
        TRY(status);
    }
    for (size_t i = 0; i < guide->end_token_count; i++) {
        mask_remove(mask, guide->end_tokens[i]);
        if (now->accepting && !now->ended) {
            mask_add(mask, guide->end_tokens[i]);
        }
    }
    return TL_OK;
}

// Leaves the mask in the state's scratch.
static tl_status mask_for_logits(tl_guide_state *self, size_t count, unsigned flags,
                                 tl_error *error) {
    const tl_guide *guide = self->guide;
    if (count < guide->vocabulary_size) {
        return FAIL(error, TL_ERR_ARGUMENT, "there are %zu logits for a vocabulary of %zu tokens",
                    count, guide->vocabulary_size);
    }
    TRY(tl_guide_mask(self->mask, self, flags, error));
    for (size_t i = 0; i < guide->mask_words; i++) {
        if (self->mask[i] != 0) {
            return TL_OK;
        }
    }
    return FAIL(error, TL_ERR_NO_TOKEN, "%s: no token is allowed after %zu tokens", guide->name,
                self->tokens.count);
}

tl_status tl_guide_apply(float *logits, size_t count, tl_guide_state *state, unsigned flags,
                         tl_error *error) {
    TRY(mask_for_logits(state, count, flags, error));
    for (size_t start = 0; start < count; start += 32) {
        const uint32_t word = start / 32 < state->guide->mask_words ? state->mask[start / 32] : 0;
        const size_t end = MIN(start + 32, count);
        for (size_t i = start; word == 0 && i < end; i++) {
            logits[i] = -INFINITY;
        }
        for (uint32_t out = word == 0 ? 0 : ~word; out != 0; out &= out - 1) {
            const size_t token = start + (size_t)__builtin_ctz(out);
            if (token < end) {
                logits[token] = -INFINITY;
            }
        }
    }
    return TL_OK;
}

tl_status tl_guide_greedy(tl_token *out, tl_guide_state *state, const float *logits, size_t count,
                          unsigned flags, tl_error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!(logits[i] < INFINITY)) {
            return FAIL(error, TL_ERR_ARGUMENT, "the logit of token %zu is NaN or +inf", i);
        }
    }
    TRY(mask_for_logits(state, count, flags, error));
    float best = -INFINITY;
    for (size_t word = 0; word < state->guide->mask_words; word++) {
        for (uint32_t left = state->mask[word]; left != 0; left &= left - 1) {
            const size_t token = word * 32 + (size_t)__builtin_ctz(left);
            if (logits[token] > best) {
                best = logits[token];
                *out = (tl_token)token;
            }
        }
    }
    return best > -INFINITY
               ? TL_OK
               : FAIL(error, TL_ERR_NO_TOKEN, "every allowed token has a logit of -inf");
}

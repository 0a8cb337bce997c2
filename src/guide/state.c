// One sequence's way through a guide: starting, taking tokens and taking them back.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/answer.h"
#include "guide/guide.h"

void tl_guide_state_free(tl_guide_state *state) {
    if (!state) {
        return;
    }
    tl_guide_free(state->guide);
    free(state->tokens.items);
    free(state->steps);
    buffer_free(&state->text);
    free(state->plans.items);
    free(state->mask);
    free(state->answer);
    free(state);
}

// With room for `count` tokens, and no step filled in. NULL when out of memory.
static tl_guide_state *state_new(const tl_guide *guide, size_t max_tokens, size_t count) {
    tl_guide_state *self = calloc(1, sizeof *self);
    if (!self) {
        return NULL;
    }
    *self = (tl_guide_state){guide_hold(guide), max_tokens, .answered_count = SIZE_MAX};
    self->mask = malloc(guide->mask_words * sizeof *self->mask);
    self->answer = guide->callback ? malloc(guide->mask_words * sizeof *self->answer) : NULL;
    if (!self->mask || (guide->callback && !self->answer) || !buffer_append(&self->text, "", 0) ||
        !RESERVE(self->tokens.items, self->tokens.capacity, count + 1) ||
        !RESERVE(self->plans.items, self->plans.capacity, 1) ||
        !RESERVE(self->steps, self->step_capacity, count + 1)) {
        tl_guide_state_free(self);
        return NULL;
    }
    return self;
}

tl_status state_ask_callback(tl_guide_state *self, tl_error *error) {
    const tl_guide *guide = self->guide;
    const size_t count = self->tokens.count;
    if (self->answered_count == count) {
        return TL_OK;
    }
    self->answered_count = SIZE_MAX;
    memset(self->answer, 0, guide->mask_words * sizeof *self->answer);
    bool accepting = false;
    if (!guide->callback(guide->context, self->tokens.items, count, self->answer, &accepting)) {
        return FAIL(error, TL_ERR_CANCELLED, "%s: it asked to stop", guide->name);
    }
    if (guide->vocabulary_size % 32 != 0) {
        self->answer[guide->mask_words - 1] &= (UINT32_C(1) << guide->vocabulary_size % 32) - 1;
    }
    self->steps[count].accepting = accepting;
    self->answered_count = count;
    return TL_OK;
}

static tl_status refuse(const tl_guide_state *self, size_t needed, tl_error *error) {
    const tl_guide *guide = self->guide;
    const size_t most = self->max_tokens;
    const distance shortest = term_shortest(guide->pool, self->steps[0].state);
    const size_t bytes = (size_t)distance_bytes(shortest);
    const bool known = needed != NO_COMPLETION;
    if (!known && bytes <= MAX_COMPLETION_BYTES && shortest >= UNSPELT_BYTE) {
        return FAIL(error, TL_ERR_NO_TOKEN, "%s: this vocabulary cannot spell any valid output",
                    guide->name);
    }
    const size_t count = known ? needed : DIVIDE_UP(bytes, guide->finisher.trie->longest);
    if (count <= most) {
        return FAIL(error, TL_ERR_LIMIT,
                    "%s: the shortest valid output is longer than the %d MiB that a guide can plan",
                    guide->name, MAX_COMPLETION_BYTES >> 20);
    }
    return FAIL(error, TL_ERR_LIMIT,
                "%s: the shortest valid output needs %s%zu tokens, but the limit is %zu",
                guide->name, known ? "" : "at least ", count, most);
}

// Under the lock.
static tl_status find_a_way(tl_guide_state *self, tl_error *error) {
    tl_guide *guide = self->guide;
    const size_t most = self->max_tokens;
    self->steps[0] = (step){guide->start, .accepting = term_accepts(guide->pool, guide->start)};
    if (guide->thinking_close) {
        thinking_follow(self, 0);
    }
    const term start = self->steps[0].state;
    if (finisher_fits(&guide->finisher, start, &self->text, most)) {
        return terms_status(guide->pool, error);
    }
    const size_t needed = finisher_search(&guide->finisher, start, &self->text, most, &self->plans);
    self->steps[0].plan_end = self->plans.count;
    TRY(terms_status(guide->pool, error));
    return needed == NO_COMPLETION || needed > most ? refuse(self, needed, error) : TL_OK;
}

tl_status tl_guide_start(tl_guide_state **out, const tl_guide *guide, size_t max_tokens,
                         tl_error *error) {
    return guide_start_answer(out, guide, max_tokens, TL_NO_BUDGET, error);
}

tl_status guide_start_answer(tl_guide_state **out, const tl_guide *guide, size_t max_tokens,
                             size_t thinking_budget, tl_error *error) {
    *out = NULL;
    tl_guide_state *self = state_new(guide, max_tokens, 0);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    self->thinking_budget = thinking_budget;
    tl_status status = TL_OK;
    if (guide->callback) {
        self->steps[0] = (step){0};
        status = state_ask_callback(self, error);
    } else {
        guide_lock(self->guide);
        status = find_a_way(self, error);
        guide_unlock(self->guide);
    }
    if (status != TL_OK) {
        tl_guide_state_free(self);
        return status;
    }
    *out = self;
    return TL_OK;
}

tl_status tl_guide_fork(tl_guide_state **out, const tl_guide_state *state, tl_error *error) {
    const size_t count = state->tokens.count;
    const step *last = current_step(state);
    tl_guide_state *self = state_new(state->guide, state->max_tokens, count);
    *out = NULL;
    if (!self || !buffer_append(&self->text, state->text.data, last->text_size) ||
        !RESERVE(self->plans.items, self->plans.capacity, last->plan_end)) {
        tl_guide_state_free(self);
        return FAIL_MEMORY(error);
    }
    memcpy(self->tokens.items, state->tokens.items, count * sizeof(tl_token));
    memcpy(self->steps, state->steps, (count + 1) * sizeof(step));
    memcpy(self->plans.items, state->plans.items, last->plan_end * sizeof(tl_token));
    self->tokens.count = count;
    self->thinking_budget = state->thinking_budget;
    *out = self;
    return TL_OK;
}

// A plan is followed without question: it may be the only way that is known.
bool state_admits(step *next, tl_guide_state *self, tl_token token, unsigned flags) {
    tl_guide *guide = self->guide;
    const step *now = current_step(self);
    const size_t left = tokens_left(self, flags);
    size_t size = 0;
    const char *bytes = trie_token_bytes(guide->finisher.trie, token, &size);
    if (!bytes || left == 0 || (flags & TL_GUIDE_FINISH && now->accepting) ||
        (now->thinking.forces_marker && token != guide->thinking_token)) {
        return false;
    }
    buffer_truncate(&self->text, now->text_size);
    if (!buffer_append(&self->text, bytes, size)) {
        return terms_fail_memory(guide->pool);
    }
    const term state =
        term_advance(guide->pool, now->state, self->text.data, now->text_size, self->text.size);
    *next = (step){state,         term_accepts(guide->pool, state),
                   false,         self->text.size,
                   now->plan_end, now->plan_end,
                   now->thinking};
    if (now->plan < now->plan_end && self->plans.items[now->plan] == token) {
        next->plan = now->plan + 1;
        return true;
    }
    const distance shortest = term_shortest(guide->pool, state);
    if (state == TERM_NOTHING ||
        (flags & TL_GUIDE_FINISH && shortest >= term_shortest(guide->pool, now->state))) {
        return false;
    }
    const size_t room = left == TL_NO_BUDGET ? left : left - 1;
    if (finisher_fits(&guide->finisher, state, &self->text, room)) {
        return true;
    }
    self->plans.count = now->plan_end;
    if (shortest >= UNSPELT_BYTE) {
        finisher_search(&guide->finisher, state, &self->text, room, &self->plans);
    }
    next->plan_end = self->plans.count;
    return next->plan < next->plan_end;
}

static tl_status judge(bool *allowed, step *next, tl_guide_state *self, tl_token token,
                       unsigned flags, tl_error *error) {
    tl_guide *guide = self->guide;
    *next = *current_step(self);
    *allowed = false;
    if (next->ended || token < 0 || (size_t)token >= guide->vocabulary_size) {
        return TL_OK;
    }
    if (finisher_is_end_token(&guide->finisher, token)) {
        next->ended = true;
        *allowed = next->accepting;
        return TL_OK;
    }
    if (guide->callback) {
        TRY(state_ask_callback(self, error));
        *allowed = mask_has(self->answer, token) && tokens_left(self, flags) > 0 &&
                   !(flags & TL_GUIDE_FINISH && next->accepting);
        return TL_OK;
    }
    guide_lock(guide);
    *allowed = state_admits(next, self, token, flags);
    const tl_status status = terms_status(guide->pool, error);
    guide_unlock(guide);
    return status;
}

tl_status tl_guide_allows(bool *out, tl_guide_state *state, tl_token token, unsigned flags,
                          tl_error *error) {
    step next;
    return judge(out, &next, state, token, flags, error);
}

tl_status tl_guide_advance(tl_guide_state *state, tl_token token, tl_error *error) {
    const size_t count = state->tokens.count;
    if (!RESERVE(state->tokens.items, state->tokens.capacity, count + 1) ||
        !RESERVE(state->steps, state->step_capacity, count + 2)) {
        return FAIL_MEMORY(error);
    }
    bool allowed = false;
    step *next = &state->steps[count + 1];
    TRY(judge(&allowed, next, state, token, 0, error));
    if (!allowed) {
        return FAIL(error, TL_ERR_INVALID, "%s: token %d is not allowed after %zu tokens",
                    state->guide->name, token, count);
    }
    if (state->guide->thinking_close && !next->ended && next->thinking.phase != THINKING_OVER) {
        guide_lock(state->guide);
        thinking_follow(state, count + 1);
        guide_unlock(state->guide);
    }
    state->tokens.items[state->tokens.count++] = token;
    const bool asks = state->guide->callback && !next->ended;
    const tl_status status = asks ? state_ask_callback(state, error) : TL_OK;
    state->tokens.count -= status != TL_OK;
    return status;
}

tl_status tl_guide_roll_back(tl_guide_state *state, size_t count, tl_error *error) {
    if (count > state->tokens.count) {
        return FAIL(error, TL_ERR_ARGUMENT, "cannot take back %zu tokens of %zu", count,
                    state->tokens.count);
    }
    state->tokens.count -= count;
    if (state->answered_count > state->tokens.count) {
        state->answered_count = SIZE_MAX;
    }
    return TL_OK;
}

bool tl_guide_accepting(const tl_guide_state *state) {
    return current_step(state)->accepting;
}

bool tl_guide_ended(const tl_guide_state *state) {
    return current_step(state)->ended;
}

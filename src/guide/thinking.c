// The budget for thinking. A term cannot count tokens, so each step notes where the thinking
// stands, and the one that spends the budget keeps only the part of its state that closes the
// block.
#include <string.h>

#include "base/sizes.h"
#include "guide/guide.h"

// Also says whether more text could still open the thinking.
static size_t opening_size(bool *undecided, const string_list *starts, const char *text,
                           size_t size) {
    *undecided = false;
    for (size_t i = 0; i < starts->count; i++) {
        const size_t length = strlen(starts->items[i]);
        if (memcmp(starts->items[i], text, MIN(length, size)) != 0) {
            continue;
        }
        if (length <= size) {
            return length;
        }
        *undecided = true;
    }
    return 0;
}

// A model knows its marker as one token, and would not see it in the same letters spelt apart.
static bool can_force_marker(tl_guide_state *self, const step *at, size_t room) {
    tl_guide *guide = self->guide;
    const char *marker = guide->form->thinking_end;
    const term after = term_derive_text(guide->pool, guide->thinking_close, marker, strlen(marker));
    return guide->thinking_token != TRIE_NO_TOKEN && room > 0 && at->thinking.matched == 0 &&
           at->plan == at->plan_end &&
           finisher_fits(&guide->finisher, after, &self->text, room - 1);
}

// Where the whole marker does not fit and need not, the answer ends here.
static void close_thinking(tl_guide_state *self, step *at, size_t room) {
    tl_guide *guide = self->guide;
    terms *pool = guide->pool;
    const char *marker = guide->form->thinking_end;
    const size_t matched = at->thinking.matched;
    at->thinking.forces_marker = can_force_marker(self, at, room);
    at->state = term_derive_text(pool, guide->thinking_close, marker, matched);
    if (at->accepting && !finisher_fits(&guide->finisher, at->state, &self->text, room)) {
        at->state = TERM_EMPTY;
        at->thinking.phase = THINKING_CUT;
    }
    at->accepting = term_accepts(pool, at->state);
}

void thinking_follow(tl_guide_state *self, size_t count) {
    const answer_form *form = self->guide->form;
    step *at = &self->steps[count];
    thinking_place *place = &at->thinking;
    const char *text = self->text.data;
    size_t read = count > 0 ? at[-1].text_size : 0;
    *place = count > 0 ? at[-1].thinking : (thinking_place){.phase = THINKING_AHEAD};
    if (place->phase == THINKING_AHEAD) {
        bool undecided = false;
        read = opening_size(&undecided, &form->thinking_starts, text, at->text_size);
        const bool open = read > 0 || form->thinking_starts.count == 0;
        place->phase = open ? THINKING_OPEN : undecided ? THINKING_AHEAD : THINKING_OVER;
        place->first_token = count;
    }
    for (; place->phase == THINKING_OPEN && read < at->text_size; read++) {
        place->matched = text[read] == form->thinking_end[place->matched] ? place->matched : 0;
        place->matched += text[read] == form->thinking_end[place->matched];
        if (form->thinking_end[place->matched] == '\0') {
            *place = (thinking_place){THINKING_OVER, .end = read + 1};
        }
    }
    if (place->phase == THINKING_OPEN && count - place->first_token == self->thinking_budget) {
        close_thinking(self, at, self->max_tokens - count);
    }
}

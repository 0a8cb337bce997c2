// Follows a state's few ways on, byte by byte, and spells what it finds as tokens.
#include "guide/ahead.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "guide/guide.h"
#include "tokenloom/draft.h"

enum {
    MAX_FORCED_BYTES = 1024,
    FEW_WAYS = 6,
    NARROW_BYTES = 20,   // digits, with all that may follow a number
    DECIDING_BYTES = 8,  // past the longest token that fits; enough to settle the first token
};

static const float LEAST_SHARE = 0.1F;

typedef struct way {
    char byte;
    term next;
} way;

static term after_byte(terms *pool, term t, buffer *text, char byte) {
    const size_t at = text->size;
    if (!buffer_append(text, &byte, 1)) {
        return terms_fail_memory(pool);
    }
    const term next = term_advance(pool, t, text->data, at, at + 1);
    buffer_truncate(text, at);
    return next;
}

// Lists the bytes that may follow `text`. Stops at `most`.
static size_t list_ways(way *out, size_t most, terms *pool, term t, buffer *text) {
    const byte_bits first = *term_first(pool, t);
    size_t count = 0;
    for (int word = 0; word < 4; word++) {
        for (uint64_t left = first.words[word]; left && count < most; left &= left - 1) {
            const char byte = (char)(word * 64 + __builtin_ctzll(left));
            out[count] = (way){byte, after_byte(pool, t, text, byte)};
            count += out[count].next != TERM_NOTHING;
        }
    }
    return count;
}

tl_status tl_guide_forced_text(const char **text, size_t *size, tl_guide_state *state,
                               tl_error *error) {
    tl_guide *guide = state->guide;
    const step *now = current_step(state);
    tl_status status = TL_OK;
    buffer_truncate(&state->text, now->text_size);
    if (!guide->callback) {
        guide_lock(guide);
        way ways[2] = {{.next = now->state}};
        for (size_t i = 0; i < MAX_FORCED_BYTES && !term_accepts(guide->pool, ways->next) &&
                           list_ways(ways, 2, guide->pool, ways->next, &state->text) == 1;
             i++) {
            if (!buffer_append(&state->text, &ways->byte, 1)) {
                terms_fail_memory(guide->pool);
            }
        }
        status = terms_status(guide->pool, error);
        guide_unlock(guide);
    }
    *text = state->text.data + now->text_size;
    *size = state->text.size - now->text_size;
    return status;
}

static bool is_narrow(const terms *pool, term t) {
    int count = 0;
    for (int word = 0; word < 4; word++) {
        count += __builtin_popcountll(term_first(pool, t)->words[word]);
    }
    return count <= NARROW_BYTES;
}

bool guide_is_narrow(const tl_guide_state *state) {
    tl_guide *guide = state->guide;
    if (guide->callback) {
        return true;
    }
    guide_lock(guide);
    const bool narrow = is_narrow(guide->pool, current_step(state)->state);
    guide_unlock(guide);
    return narrow;
}

typedef struct scout {
    tl_guide *guide;
    buffer *text;
    size_t start;  // of the guessed part of `text`
    guide_guess *guesses;
    size_t count;
} scout;

// Where the guessed text stands.
typedef struct path {
    term state;
    uint32_t node;     // in the trie, while the text is the start of a token
    size_t overhang;   // the bytes since it stopped being one
    tl_token longest;  // token that it starts with
    guess_kind kind;
    float share;
} path;

// The encoder's first token, unless that is not the text's start: some put a space first.
static tl_token first_token(size_t *length, const scout *self, const path *at) {
    const token_trie *trie = self->guide->finisher.trie;
    const char *text = self->text->data + self->start;
    const size_t size = self->text->size - self->start;
    tl_token *tokens = NULL;
    size_t count = 0;
    tl_tokenizer_encode(&tokens, &count, trie->tokenizer, text, size, 0, NULL);
    tl_token token = count > 0 ? tokens[0] : at->longest;
    free(tokens);
    const char *bytes = trie_token_bytes(trie, token, length);
    if (!bytes || *length > size || memcmp(bytes, text, *length) != 0) {
        token = at->longest;
        trie_token_bytes(trie, token, length);
    }
    return token;
}

static void add_guess(scout *self, const path *at) {
    if (at->longest == TRIE_NO_TOKEN) {
        return;
    }
    size_t length = 0;
    guide_guess made = {first_token(&length, self, at), at->kind, at->share};
    if (made.kind == GUESS_FORCED && self->start + length == self->text->size) {
        made.kind = GUESS_FORCED_END;
    }
    for (size_t i = 0; i < self->count; i++) {
        if (self->guesses[i].token == made.token) {
            self->guesses[i].share += made.share;
            return;
        }
    }
    if (self->count < MAX_GUIDE_GUESSES) {
        self->guesses[self->count++] = made;
    }
}

static char last_byte(const buffer *text) {
    return text->size > 0 ? text->data[text->size - 1] : '\0';
}

// The ways on if they are few, else none. Optional whitespace is taken to be as models write JSON:
// one space after a comma or a colon, and no other.
static size_t likely_ways(way *out, const scout *self, term t) {
    terms *pool = self->guide->pool;
    const char last = last_byte(self->text);
    if ((last == ',' || last == ':') && !after_byte(pool, t, self->text, last)) {
        out[0] = (way){' ', after_byte(pool, t, self->text, ' ')};
        if (out[0].next != TERM_NOTHING) {
            return 1;
        }
    }
    way all[NARROW_BYTES];
    const size_t count = is_narrow(pool, t) ? list_ways(all, NARROW_BYTES, pool, t, self->text) : 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const bool blank = all[i].byte != 0 && strchr(" \t\n\r", all[i].byte) != NULL;
        if (!blank || (kept == 0 && i + 1 == count)) {
            all[kept++] = all[i];
        }
    }
    kept = kept <= FEW_WAYS ? kept : 0;
    memcpy(out, all, kept * sizeof *out);
    return kept;
}

// The ways to end free text, such as a string or a number.
static size_t closing_ways(way *out, const scout *self, term t) {
    terms *pool = self->guide->pool;
    size_t count = 0;
    for (const char *byte = "\",}]"; *byte && last_byte(self->text) != '"'; byte++) {
        out[count] = (way){*byte, after_byte(pool, t, self->text, *byte)};
        count += out[count].next != TERM_NOTHING && is_narrow(pool, out[count].next);
    }
    return count;
}

static void follow(scout *self, const path *at, const way *ways, size_t count);

static void take_way(scout *self, path at, way taken) {
    const finisher *finish = &self->guide->finisher;
    if (!buffer_append(self->text, &taken.byte, 1)) {
        terms_fail_memory(self->guide->pool);
        return;
    }
    at.state = taken.next;
    at.node = at.overhang > 0 ? TRIE_ROOT : trie_child(finish->trie, at.node, (uint8_t)taken.byte);
    at.overhang += at.node == TRIE_ROOT;
    if (at.overhang == 0 && finisher_token_at(finish, at.node) != TRIE_NO_TOKEN) {
        at.longest = finisher_token_at(finish, at.node);
    }
    way ways[FEW_WAYS];
    const size_t count = at.overhang < DECIDING_BYTES ? likely_ways(ways, self, at.state) : 0;
    if (count == 0 || (count > 1 && at.overhang > 0)) {
        add_guess(self, &at);
    } else {
        follow(self, &at, ways, count);
    }
    buffer_truncate(self->text, self->text->size - 1);
}

// Ending the document is one more way.
static void follow(scout *self, const path *at, const way *ways, size_t count) {
    const bool may_end = term_accepts(self->guide->pool, at->state);
    path next = *at;
    next.share /= (float)(count + may_end);
    if (at->kind == GUESS_FORCED && count + may_end > 1) {
        next.kind = GUESS_BRANCH;
    }
    if (may_end) {
        add_guess(self, &next);
    }
    for (size_t i = 0; i < count && next.share >= LEAST_SHARE; i++) {
        take_way(self, next, ways[i]);
    }
}

size_t guide_guesses(guide_guess out[MAX_GUIDE_GUESSES], tl_guide_state *state) {
    const step *now = current_step(state);
    if (state->guide->callback || now->ended) {
        return 0;
    }
    scout self = {state->guide, &state->text, now->text_size, out, 0};
    path start = {now->state, TRIE_ROOT, 0, TRIE_NO_TOKEN, GUESS_FORCED, 1};
    buffer_truncate(self.text, self.start);
    guide_lock(self.guide);
    way ways[FEW_WAYS];
    size_t count = likely_ways(ways, &self, start.state);
    if (count == 0) {
        count = closing_ways(ways, &self, start.state);
        start.kind = count > 0 && ways[0].byte == '"' ? GUESS_END_OF_STRING : GUESS_END_OF_NUMBER;
    }
    if (count > 0) {
        follow(&self, &start, ways, count);
    }
    guide_unlock(self.guide);
    return self.count;
}

tl_status tl_draft_from_guide(tl_token *draft, size_t *count, tl_guide_state *state,
                              tl_error *error) {
    size_t made = 0;
    tl_status status = TL_OK;
    for (; made < *count; made++) {
        const char *text = NULL;
        size_t size = 0;
        guide_guess guesses[MAX_GUIDE_GUESSES];
        status = tl_guide_forced_text(&text, &size, state, error);
        if (status != TL_OK || size == 0 || guide_guesses(guesses, state) != 1 ||
            tl_guide_advance(state, guesses->token, NULL) != TL_OK) {
            break;
        }
        draft[made] = guesses->token;
    }
    *count = made;
    tl_guide_roll_back(state, made, NULL);
    return status;
}

// The drafters that need no pass of their own: the guide, lookup, and both together. Each kind of
// guess has a chance, which starts from a prior and is learned from every token of the answer.
#include <stdlib.h>

#include "base/ascii.h"
#include "base/map.h"
#include "base/sizes.h"
#include "decode/draft/lookup.h"
#include "decode/request.h"

enum { LONGEST_MATCH = 16, MATCH_KINDS = 6, KIND_COUNT = GUESS_KIND_COUNT + MATCH_KINDS };

enum { LEAST_REACH = 1024 };  // of lookup in a stream

static const float PRIOR_TRIALS = 4;
static const float MEMORY = 0.98F;  // of a kind's past, at each new trial

static const float GUIDE_PRIORS[GUESS_KIND_COUNT] = {
    [GUESS_FORCED] = 0.97F,       [GUESS_FORCED_END] = 0.9F,    [GUESS_BRANCH] = 0.9F,
    [GUESS_END_OF_STRING] = 0.4F, [GUESS_END_OF_NUMBER] = 0.7F,
};

// For matches of 1, 2, 3 to 4, 5 to 8, 9 to 15 and 16 tokens. An answer under a guide copies more.
static const float MATCH_PRIORS[2][MATCH_KINDS] = {
    {0.15F, 0.3F, 0.55F, 0.75F, 0.88F, 0.93F},
    {0.4F, 0.55F, 0.7F, 0.8F, 0.88F, 0.93F},
};

typedef struct experience {
    float hits[KIND_COUNT];
    float trials[KIND_COUNT];
    tl_token *keys;  // what lookup compares, for each token of the history
    size_t key_count;
    size_t key_capacity;
} experience;

typedef struct hunch {
    tl_token token;
    int kind;
    float weight;  // its chance, if its kind were never wrong
    float chance;
} hunch;

typedef struct hunches {
    hunch items[MAX_GUESSES];
    size_t count;
    float left;  // the chance that all are wrong
} hunches;

// Tokens that differ only in case or by a leading space match, as a copied value often does both.
static tl_token key_of(const tl_tokenizer *tokenizer, tl_token token) {
    size_t size = 0;
    const char *bytes = tokenizer ? tl_tokenizer_token_bytes(tokenizer, token, &size) : NULL;
    if (size == 0) {
        return token;
    }
    uint64_t hash = 0;
    for (size_t i = size > 1 && bytes[0] == ' '; i < size; i++) {
        hash = hash_mix(hash, (uint8_t)ascii_lower(bytes[i]));
    }
    return (tl_token)(hash >> 33);
}

static tl_status update_keys(tl_request *request, const tl_history *history, tl_error *error) {
    experience *self = request->speculation.memory;
    if (!RESERVE(self->keys, self->key_capacity, history->count)) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = self->key_count; i < history->count; i++) {
        self->keys[i] = key_of(request->engine->model->tokenizer, history->tokens[i]);
    }
    self->key_count = request->count;
    return TL_OK;
}

// The end of the history, where matches are sought.
typedef struct tail {
    const position *at;
    size_t first;
} tail;

// A stream has no end, and its model cannot copy what it no longer sees.
static tail tail_of(const tl_request *request, const position *at) {
    const size_t seen = (size_t)request->policy.rule.recent;
    const size_t reach = seen > 0 ? MAX(seen, LEAST_REACH) : SIZE_MAX;
    return (tail){at, at->history.count - MIN(at->history.count, reach)};
}

static bool guide_allows_next(void *context, size_t next) {
    const tail *within = context;
    const tl_token token = within->at->history.tokens[within->first + next];
    bool allowed = false;
    tl_guide_allows(&allowed, within->at->guide, token, TL_GUIDE_IGNORE_BUDGET, NULL);
    return allowed;
}

static void add_hunch(hunches *list, const experience *self, hunch made, float prior) {
    const float rate =
        (self->hits[made.kind] + prior * PRIOR_TRIALS) / (self->trials[made.kind] + PRIOR_TRIALS);
    made.chance = MIN(list->left, made.weight * rate);
    list->left -= made.chance;
    list->items[list->count++] = made;
}

static void add_match(hunches *list, const experience *self, tail within, size_t shortest) {
    const position *at = within.at;
    const lookup_match match =
        lookup_find(self->keys + within.first, at->history.count - within.first, LONGEST_MATCH,
                    at->guide ? guide_allows_next : NULL, &within);
    if (match.length < shortest) {
        return;
    }
    int kind = match.length == LONGEST_MATCH;
    for (size_t reach = 1; reach < match.length; reach *= 2) {
        kind++;
    }
    const tl_token next = at->history.tokens[within.first + match.next];
    const hunch made = {next, GUESS_KIND_COUNT + kind, list->left, 0};
    add_hunch(list, self, made, MATCH_PRIORS[at->guide != NULL][kind]);
}

// Free text is probably a copy, and else may end; elsewhere the guide knows best.
static tl_status collect(hunches *out, tl_request *request, const position *at, tl_error *error) {
    const drafter *source = request->speculation.source;
    const experience *self = request->speculation.memory;
    guide_guess guesses[MAX_GUIDE_GUESSES];
    const size_t count =
        at->guide && source != &LOOKUP_DRAFTER ? guide_guesses(guesses, at->guide) : 0;
    const bool forced = count > 0 && guesses->kind < GUESS_BRANCH;
    const bool looks_up = source != &GUIDE_DRAFTER && !forced;
    *out = (hunches){.left = 1};
    if (looks_up) {
        TRY(update_keys(request, &at->history, error));
        add_match(out, self, tail_of(request, at),
                  count > 0 && guesses->kind == GUESS_BRANCH ? 3 : 1);
    }
    const float left = out->left;
    for (const guide_guess *it = guesses; it != END_OF(guesses, count); it++) {
        add_hunch(out, self, (hunch){it->token, it->kind, left * it->share, 0},
                  GUIDE_PRIORS[it->kind]);
    }
    return TL_OK;
}

static tl_status guess_freely(guess_list *out, tl_request *request, const position *at,
                              tl_error *error) {
    hunches list;
    TRY(collect(&list, request, at, error));
    for (const hunch *it = list.items; it != END_OF(list.items, list.count); it++) {
        size_t place = 0;
        while (place < out->count && out->items[place].token != it->token) {
            place++;
        }
        const float earlier = place < out->count ? out->items[place].chance : 0;
        const guess merged = {.token = it->token, .chance = earlier + it->chance};
        out->count += place == out->count;
        for (; place > 0 && out->items[place - 1].chance < merged.chance; place--) {
            out->items[place] = out->items[place - 1];
        }
        out->items[place] = merged;
    }
    return TL_OK;
}

static tl_status learn(tl_request *request, const position *at, tl_token chosen, tl_error *error) {
    experience *self = request->speculation.memory;
    hunches list;
    TRY(collect(&list, request, at, error));
    for (const hunch *it = list.items; it != END_OF(list.items, list.count); it++) {
        self->hits[it->kind] = self->hits[it->kind] * MEMORY + (float)(it->token == chosen);
        self->trials[it->kind] = self->trials[it->kind] * MEMORY + it->weight;
    }
    return TL_OK;
}

static void settle(tl_request *request, bool finished) {
    if (finished) {
        free(((experience *)request->speculation.memory)->keys);
    }
}

#define FREE_DRAFTER(name) \
    { name, 10, true, sizeof(experience), guess_freely, learn, .settle = settle }

const drafter AUTO_DRAFTER = FREE_DRAFTER("auto");
const drafter GUIDE_DRAFTER = FREE_DRAFTER("guide");
const drafter LOOKUP_DRAFTER = FREE_DRAFTER("lookup");

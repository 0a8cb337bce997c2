// The guide protocol's random. The best of independent random scores is a uniform draw from the
// mask, so no scores are made.
#include <stdlib.h>

#include "guide.h"
#include "ids.h"

enum { MOST_TOKENS = 1000000, QUICK_DRAWS = 4 };

// One of the `count` tokens of the mask.
static tl_token draw(const guide_setup *setup, size_t count, tl_random *random) {
    size_t skip = (size_t)(tl_random_next(random) * (double)count);
    size_t word = 0;
    for (; skip >= (size_t)__builtin_popcount(setup->mask[word]); word++) {
        skip -= (size_t)__builtin_popcount(setup->mask[word]);
    }
    uint32_t bits = setup->mask[word];
    for (; skip > 0; skip--) {
        bits &= bits - 1;
    }
    return (tl_token)(32 * word) + __builtin_ctz(bits);
}

// Gives -1 if nothing is allowed. The mask that ignores the budget is quicker, and a draw from it
// that turns out to fit is as uniform as one from the full mask.
static bool choose(tl_token *out, const guide_setup *setup, tl_guide_state *state,
                   tl_random *random, tl_error *error) {
    if (tl_guide_mask(setup->mask, state, TL_GUIDE_IGNORE_BUDGET, error)) {
        return false;
    }
    size_t count = mask_count(setup);
    for (int i = 0; i < QUICK_DRAWS && count > 0; i++) {
        *out = draw(setup, count, random);
        bool fits = false;
        if (tl_guide_allows(&fits, state, *out, 0, error)) {
            return false;
        }
        if (fits) {
            return true;
        }
    }
    if (tl_guide_mask(setup->mask, state, 0, error)) {
        return false;
    }
    count = mask_count(setup);
    *out = count > 0 ? draw(setup, count, random) : -1;
    return true;
}

static bool generate(id_list *out, const guide_setup *setup, tl_guide_state *state,
                     size_t max_tokens, tl_random random, tl_error *error) {
    while (out->count < max_tokens) {
        tl_token token = -1;
        if (!choose(&token, setup, state, &random, error) ||
            (token >= 0 && tl_guide_advance(state, token, error))) {
            return false;
        }
        if (token < 0 && !tl_guide_accepting(state)) {
            guide_refuse(error, "the guide allows no token after %zu", out->count);
            return false;
        }
        if (token < 0 || tl_guide_ended(state)) {
            break;
        }
        out->items[out->count++] = token;
    }
    return true;
}

json_t *guide_random(guide_session *self, const json_t *request, tl_error *error) {
    const guide_setup *setup = &self->setup;
    int64_t seed = 0;
    int64_t max_tokens = setup->max_tokens <= MOST_TOKENS ? (int64_t)setup->max_tokens : -1;
    if (!guide_integer(&seed, request, "seed", INT64_MAX, error) ||
        !guide_integer(&max_tokens, request, "max_tokens", MOST_TOKENS, error)) {
        return NULL;
    }
    if (max_tokens < 0) {
        return guide_refuse(error, "random needs \"max_tokens\"");
    }
    id_list ids = {malloc((size_t)(max_tokens + 1) * sizeof(tl_token)), 0};
    tl_guide_state *state = NULL;
    json_t *reply = NULL;
    if (ids.items && !tl_guide_start(&state, setup->guide, (size_t)max_tokens, error) &&
        generate(&ids, setup, state, (size_t)max_tokens, tl_random_start((uint64_t)seed), error)) {
        json_t *text = guide_text(setup->tokenizer, ids.items, ids.count, error);
        reply = json_pack("{so sI}", "text", text, "tokens", (json_int_t)ids.count);
    }
    tl_guide_state_free(state);
    free(ids.items);
    return reply;
}

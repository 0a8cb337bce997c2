// A random walk through a guide, which holds it to its promises: no dead end, and a whole document
// within the budget.
#include <stdlib.h>

#include "base/random.h"
#include "fuzz/target.h"

enum { BUDGET = 24, MASK_WORDS = 32 };

const tl_tokenizer *guide_tokenizer(void) {
    static tl_tokenizer *tokenizer;
    tl_error error;
    if (!tokenizer) {
        MUST(tl_tokenizer_load(&tokenizer, FIXTURES "/models/mistral", NULL, &error));
    }
    return tokenizer;
}

static bool has(const uint32_t *mask, tl_token token) {
    return mask[token / 32] >> (token % 32) & 1;
}

// -1 if the mask is empty.
static tl_token pick(const uint32_t *mask, uint64_t *seed) {
    tl_token allowed[MASK_WORDS * 32];
    size_t count = 0;
    for (tl_token token = 0; token < MASK_WORDS * 32; token++) {
        if (has(mask, token)) {
            allowed[count++] = token;
        }
    }
    return count ? allowed[random_next(seed) % count] : -1;
}

// False if a limit ended the walk.
static bool step(buffer *text, tl_guide_state *state, uint64_t *seed) {
    const tl_tokenizer *tokenizer = guide_tokenizer();
    tl_error error;
    uint32_t mask[MASK_WORDS] = {0};
    const tl_token other = (tl_token)(random_next(seed) % tl_tokenizer_size(tokenizer));
    uint32_t loose[MASK_WORDS] = {0};
    bool allowed = false;
    bool fits = false;
    const char *forced = NULL;
    size_t size = 0;
    if (!SUCCEEDS(tl_guide_mask(mask, state, 0, &error)) ||
        !SUCCEEDS(tl_guide_mask(loose, state, TL_GUIDE_IGNORE_BUDGET, &error)) ||
        !SUCCEEDS(tl_guide_allows(&fits, state, other, 0, &error)) ||
        !SUCCEEDS(tl_guide_allows(&allowed, state, other, TL_GUIDE_IGNORE_BUDGET, &error)) ||
        !SUCCEEDS(tl_guide_forced_text(&forced, &size, state, &error))) {
        REQUIRE(error.status == TL_ERR_LIMIT);
        return false;
    }
    REQUIRE(allowed == has(loose, other));
    REQUIRE(fits || !has(mask, other));  // near the limit, a mask may leave out what is not sure
    const tl_token token = pick(mask, seed);
    REQUIRE(token >= 0);
    if (!SUCCEEDS(tl_guide_advance(state, token, &error))) {
        REQUIRE(error.status == TL_ERR_LIMIT);
        return false;
    }
    if (!tl_guide_ended(state)) {
        const char *spelling = tl_tokenizer_token_bytes(tokenizer, token, &size);
        REQUIRE(buffer_append(text, spelling, size));
    }
    return true;
}

bool walk_guide(buffer *text, const tl_guide *guide, uint64_t seed) {
    REQUIRE(tl_guide_mask_words(guide) <= MASK_WORDS);
    for (size_t i = 0; tl_guide_note(guide, i); i++) {
        REQUIRE(is_utf8(text_bytes(tl_guide_note(guide, i))));
    }
    REQUIRE(buffer_append_text(text, ""));
    tl_error error;
    tl_guide_state *state = NULL;
    bool going = SUCCEEDS(tl_guide_start(&state, guide, BUDGET, &error));
    for (int i = 0; i < BUDGET && going && !tl_guide_ended(state); i++) {
        going = step(text, state, &seed);
    }
    REQUIRE(!going || tl_guide_ended(state) || tl_guide_accepting(state));
    REQUIRE(!going || is_utf8((bytes){text->data, text->size}));
    tl_guide_state_free(state);
    return going;
}

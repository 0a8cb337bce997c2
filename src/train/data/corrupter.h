// What the corruptions share. Each is a row of functions in a file of its own.
#ifndef TRAIN_DATA_CORRUPTER_H
#define TRAIN_DATA_CORRUPTER_H

#include "base/error.h"
#include "tokenloom/data.h"

// The most tokens that a corruption adds to the inputs.
enum { CORRUPTION_EXTRA_TOKENS = 3 };

struct tl_corrupter {
    tl_corruption settings;  // with the tokenizer's ids, and without the caller's arrays
    bool *is_protected;      // [vocabulary_size]
    tl_token *drawable;      // the ids that are not
    size_t drawable_count;
    tl_denoiser *denoisers;  // [settings.denoiser_count]
    double total_weight;
};

typedef struct restored {
    tl_token *tokens;  // has room for all the inputs and labels
    size_t count;
    tl_ul2_mode mode;
} restored;

typedef struct objective_functions {
    // Completes and checks the settings. `tokenizer` may be NULL.
    tl_status (*start)(tl_corrupter *self, const tl_tokenizer *tokenizer, tl_error *error);
    // Why a document cannot hold this id, which is not negative; or NULL.
    const char *(*forbids)(const tl_corrupter *self, tl_token token);
    tl_status (*corrupt)(tl_corrupted *out, const tl_corrupter *self, const tl_token *tokens,
                         size_t count, tl_random *random, tl_error *error);
    // Checks the form. The caller checks the ids that come out.
    tl_status (*restore)(restored *out, const tl_corrupter *self, const tl_corrupted *example,
                         tl_error *error);
} objective_functions;

extern const objective_functions MLM_OBJECTIVE;
extern const objective_functions SPAN_OBJECTIVE;
extern const objective_functions UL2_OBJECTIVE;
extern const objective_functions FIM_OBJECTIVE;

// Whether the vocabulary spells `token` so, with or without SentencePiece's mark of a space.
bool token_is_spelt(const tl_tokenizer *tokenizer, int64_t token, const char *spelling);

// If `*token` is -1, looks for each of `spellings`, up to a NULL. `name` is the setting's.
tl_status settle_token(tl_token *token, const char *name, const tl_tokenizer *tokenizer,
                       const char *const *spellings, tl_error *error);

tl_status check_share(double share, const char *name, tl_error *error);

static inline size_t random_below(tl_random *random, size_t limit) {
    return (size_t)(tl_random_next(random) * (double)limit);
}

static inline void append_tokens(tl_token *out, size_t *count, const tl_token *tokens, size_t start,
                                 size_t end) {
    for (size_t i = start; i < end; i++) {
        out[(*count)++] = tokens[i];
    }
}

#endif

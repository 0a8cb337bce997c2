// The public face of the corruptions: settings, memory, and the ids that a document may hold.
#include "train/data/corrupter.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/pipeline.h"

static const objective_functions *const OBJECTIVES[] = {
    [TL_OBJECTIVE_MLM] = &MLM_OBJECTIVE,
    [TL_OBJECTIVE_SPAN] = &SPAN_OBJECTIVE,
    [TL_OBJECTIVE_UL2] = &UL2_OBJECTIVE,
    [TL_OBJECTIVE_FIM] = &FIM_OBJECTIVE,
};

bool token_is_spelt(const tl_tokenizer *tokenizer, int64_t token, const char *spelling) {
    if (!vocabulary_has(&tokenizer->tokens, token)) {
        return false;
    }
    size_t size = 0;
    const char *piece = vocabulary_piece(&tokenizer->tokens, (tl_token)token, &size);
    const size_t mark = strlen(SPACE_MARK);
    const size_t skipped = size > mark && memcmp(piece, SPACE_MARK, mark) == 0 ? mark : 0;
    return size - skipped == strlen(spelling) &&
           memcmp(piece + skipped, spelling, size - skipped) == 0;
}

tl_status settle_token(tl_token *token, const char *name, const tl_tokenizer *tokenizer,
                       const char *const *spellings, tl_error *error) {
    if (*token < -1) {
        return FAIL(error, TL_ERR_ARGUMENT, "%s is %d, which is no token id", name, *token);
    }
    for (const char *const *spelling = spellings; tokenizer && *spelling; spelling++) {
        for (size_t i = 0; *token < 0 && i < tokenizer->tokens.size; i++) {
            *token = token_is_spelt(tokenizer, (int64_t)i, *spelling) ? (tl_token)i : -1;
        }
    }
    if (*token < 0) {
        return FAIL(
            error, TL_ERR_ARGUMENT,
            "%s is needed, since there is no token such as %s; set it, or pass --%.*s-token", name,
            spellings[0], (int)strcspn(name, "_"), name);
    }
    return TL_OK;
}

tl_status check_share(double share, const char *name, tl_error *error) {
    if (share >= 0 && share <= 1) {
        return TL_OK;
    }
    return FAIL(error, TL_ERR_ARGUMENT, "%s must be from 0 to 1, not %g", name, share);
}

static tl_status check_objective(tl_objective objective, tl_error *error) {
    if ((size_t)objective >= COUNT_OF(OBJECTIVES)) {
        return FAIL(error, TL_ERR_ARGUMENT, "objective must be a TL_OBJECTIVE_ value");
    }
    return TL_OK;
}

tl_status tl_corruption_defaults(tl_corruption *out, tl_objective objective, tl_error *error) {
    TRY(CHECK_SIZE(out, tl_corruption, error));
    TRY(check_objective(objective, error));
    *out = (tl_corruption){
        .size = sizeof(tl_corruption),
        .objective = objective,
        .rate = objective == TL_OBJECTIVE_FIM ? 1 : 0.15,
        .mask_token = -1,
        .mean_span = 3,
        .sentinel_token = -1,
        .mode_token = -1,
        .prefix_token = -1,
        .suffix_token = -1,
        .middle_token = -1,
        .spm_rate = 0.5,
    };
    return TL_OK;
}

tl_status tl_corrupter_new(tl_corrupter **out, const tl_corruption *settings,
                           const tl_tokenizer *tokenizer, tl_error *error) {
    *out = NULL;
    TRY(CHECK_SIZE(settings, tl_corruption, error));
    TRY(check_objective(settings->objective, error));
    tl_corrupter *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    self->settings = *settings;
    const tl_status status = OBJECTIVES[settings->objective]->start(self, tokenizer, error);
    if (status != TL_OK) {
        tl_corrupter_free(self);
        return status;
    }
    self->settings.protected_tokens = NULL;
    self->settings.denoisers = NULL;
    *out = self;
    return TL_OK;
}

void tl_corrupter_free(tl_corrupter *corrupter) {
    if (corrupter) {
        free(corrupter->is_protected);
        free(corrupter->drawable);
        free(corrupter->denoisers);
        free(corrupter);
    }
}

static tl_status check_document(const tl_corrupter *self, const tl_token *tokens, size_t count,
                                tl_status refusal, tl_error *error) {
    const objective_functions *kind = OBJECTIVES[self->settings.objective];
    for (size_t i = 0; i < count; i++) {
        const char *cause = tokens[i] < 0 ? "no token id" : kind->forbids(self, tokens[i]);
        if (cause) {
            return FAIL(error, refusal, "token %zu of the document is %d, which is %s", i,
                        tokens[i], cause);
        }
    }
    return TL_OK;
}

tl_status tl_corrupt(tl_corrupted *out, const tl_corrupter *corrupter, const tl_token *tokens,
                     size_t count, tl_random *random, tl_error *error) {
    *out = (tl_corrupted){0};
    TRY(check_document(corrupter, tokens, count, TL_ERR_ARGUMENT, error));
    tl_corrupted made = {
        .inputs = calloc(count + CORRUPTION_EXTRA_TOKENS, sizeof *tokens),
        .labels = calloc(2 * count + CORRUPTION_EXTRA_TOKENS, sizeof *tokens),
    };
    tl_random moved = *random;
    const objective_functions *kind = OBJECTIVES[corrupter->settings.objective];
    const tl_status status = made.inputs && made.labels
                                 ? kind->corrupt(&made, corrupter, tokens, count, &moved, error)
                                 : FAIL_MEMORY(error);
    if (status != TL_OK) {
        free(made.inputs);
        free(made.labels);
        return status;
    }
    *out = made;
    *random = moved;
    return TL_OK;
}

tl_status tl_corruption_restore(tl_token **tokens, size_t *count, tl_ul2_mode *mode,
                                const tl_corrupter *corrupter, const tl_corrupted *example,
                                tl_error *error) {
    *tokens = NULL;
    *count = 0;
    restored made = {.tokens =
                         calloc(example->input_count + example->label_count + 1, sizeof **tokens)};
    if (!made.tokens) {
        return FAIL_MEMORY(error);
    }
    const tl_objective kind = corrupter->settings.objective;
    tl_status status = OBJECTIVES[kind]->restore(&made, corrupter, example, error);
    if (status == TL_OK) {
        status = check_document(corrupter, made.tokens, made.count, TL_ERR_FORMAT, error);
    }
    if (status != TL_OK) {
        free(made.tokens);
        return status;
    }
    if (mode && kind == TL_OBJECTIVE_UL2) {
        *mode = made.mode;
    }
    *tokens = made.tokens;
    *count = made.count;
    return TL_OK;
}

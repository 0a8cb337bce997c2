// Jacobi decoding (Santilli et al. 2023, arXiv 2305.10427): what the model said after the refused
// part of one draft is the next draft.
#include "base/sizes.h"
#include "decode/request.h"
#include "tokenloom/draft.h"

typedef struct iterate {
    tl_token tokens[MAX_DRAFT_TOKENS];
    size_t count;
} iterate;

tl_status tl_draft_by_jacobi(tl_token *draft, bool *settled, size_t count, const float *logits,
                             size_t width, tl_error *error) {
    *settled = true;
    for (size_t i = 0; i < count; i++) {
        const tl_token before = draft[i];
        TRY(tl_sample_greedy(&draft[i], logits + i * width, width, error));
        *settled &= draft[i] == before;
    }
    return TL_OK;
}

// Past the last iterate, any start will do.
static tl_status guess_again(guess_list *out, tl_request *request, const position *at,
                             tl_error *error) {
    (void)error;
    const iterate *self = request->speculation.memory;
    const size_t depth = at->history.count - request->count;
    const tl_token token =
        depth < self->count ? self->tokens[depth] : at->history.tokens[at->history.count - 1];
    out->items[out->count++] = (guess){.token = token};
    return TL_OK;
}

static void review(tl_request *request, const float *logits, size_t rows) {
    iterate *self = request->speculation.memory;
    bool settled = false;
    const tl_status status = tl_draft_by_jacobi(self->tokens, &settled, rows, logits,
                                                request->engine->choosing.width, NULL);
    self->count = status == TL_OK ? rows : 0;
}

const drafter JACOBI_DRAFTER = {"jacobi", 4, false, sizeof(iterate), guess_again, .review = review};

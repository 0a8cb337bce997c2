// The best tokens at a position, for the methods that search.
#include <string.h>

#include "decode/request.h"
#include "sample/row.h"
#include "sample/sampler.h"

typedef struct ranking {
    tl_request *request;
    const position *at;
    bool renormalize;
    tl_logprob *best;
    size_t wanted;
    size_t count;
} ranking;

static tl_status rank_under(ranking *self, unsigned flags, tl_error *error) {
    choice_memory *memory = &self->request->engine->choosing;
    const position *at = self->at;
    float *scores = memory->masked;
    row_scale scale = {0, 0};
    if (!self->renormalize) {
        TRY(row_measure(&scale, at->logits, memory->width, error));
    }
    for (size_t i = 0; i < memory->width; i++) {
        scores[i] = row_logprob(scale, at->logits[i]);
    }
    if (at->guide) {
        TRY(choice_mask(memory, scores, at->guide, flags, error));
    }
    TRY(sampler_adjust(scores, memory->sampler, &self->request->chooser.sampling, &at->history, error));
    self->count = row_top(self->best, self->wanted, scores, memory->width);
    if (self->renormalize || self->count == 0) {
        TRY(row_measure(&scale, scores, memory->width, error));
        for (size_t i = 0; i < self->count; i++) {
            self->best[i].logprob = row_logprob(scale, self->best[i].logprob);
        }
    }
    return TL_OK;
}

// The mask that heeds the budget is slow near the limit, so it is made only if it would matter.
static tl_status rank_within_budget(ranking *self, bool *steered, unsigned flags, tl_error *error) {
    TRY(rank_under(self, flags | TL_GUIDE_IGNORE_BUDGET, error));
    for (size_t i = 0; self->at->guide && i < self->count; i++) {
        bool allowed = false;
        TRY(tl_guide_allows(&allowed, self->at->guide, self->best[i].token, flags, error));
        if (!allowed) {
            *steered = i == 0;
            return rank_under(self, flags, error);
        }
    }
    return TL_OK;
}

tl_status strategy_rank(tl_logprob *best, size_t *count, bool *steered, tl_request *request,
                        const position *at, bool renormalize, tl_error *error) {
    ranking self = {request, at, renormalize, best, *count, 0};
    *steered = false;
    if (!at->finishing || rank_within_budget(&self, steered, TL_GUIDE_FINISH, NULL) != TL_OK) {
        TRY(rank_within_budget(&self, steered, 0, error));
    }
    *count = self.count;
    return TL_OK;
}

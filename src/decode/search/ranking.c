// The best tokens at a position, for the methods that search.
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

static tl_status fill_scores(ranking *self, bool penalized, unsigned flags, tl_error *error) {
    choice_memory *memory = &self->request->engine->choosing;
    const tl_sampling *sampling = &self->request->chooser.sampling;
    const position *at = self->at;
    float *values = memory->masked;
    row_scale scale = {0, 0};
    if (!self->renormalize) {
        TRY(row_measure(&scale, at->logits, memory->width, error));
    }
    for (size_t i = 0; i < memory->width; i++) {
        values[i] = row_logprob(scale, at->logits[i]);
    }
    if (penalized) {
        TRY(sampler_penalize(values, memory->sampler, sampling, &at->history, error));
    }
    if (at->guide) {
        TRY(tl_guide_apply(values, memory->width, at->guide, flags, error));
    }
    TRY(sampler_ban(values, memory->sampler, sampling, &at->history, error));
    self->count = row_top(self->best, self->wanted, values, memory->width);
    return TL_OK;
}

// A processor that rules out all that the guide allows yields to it.
static tl_status rank_under(ranking *self, unsigned flags, tl_error *error) {
    const choice_memory *memory = &self->request->engine->choosing;
    TRY(fill_scores(self, true, flags, error));
    if (self->count == 0 && self->at->guide) {
        TRY(fill_scores(self, false, flags, error));
    }
    if (self->renormalize || self->count == 0) {
        row_scale scale;
        TRY(row_measure(&scale, memory->masked, memory->width, error));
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

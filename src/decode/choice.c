// Masks a row of logits and hands it to the sampler, as cheaply as gives the same token.
#include "decode/choice.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/system.h"
#include "guide/guide.h"
#include "sample/row.h"
#include "sample/sampler.h"

typedef struct attempt {
    choice *out;
    choice_memory *memory;
    const tl_sampling *sampling;
    const position *at;
} attempt;

tl_status choice_memory_start(choice_memory *self, size_t width, size_t token_count,
                              tl_error *error) {
    self->width = width;
    self->token_count = token_count;
    self->words = DIVIDE_UP(MAX(width, token_count), 32);
    self->penalized = calloc(width, sizeof *self->penalized);
    self->masked = calloc(width, sizeof *self->masked);
    self->mask = calloc(self->words, sizeof *self->mask);
    self->chances = calloc(width, sizeof *self->chances);
    if (!self->penalized || !self->masked || !self->mask || !self->chances) {
        return FAIL_MEMORY(error);
    }
    return tl_sampler_new(&self->sampler, width, error);
}

void choice_memory_free(choice_memory *self) {
    tl_sampler_free(self->sampler);
    free(self->penalized);
    free(self->masked);
    free(self->mask);
    free(self->chances);
}

static tl_status draw(const attempt *self, const float *logits, tl_error *error) {
    const position *at = self->at;
    choice_memory *memory = self->memory;
    const bool judges = at->drafted.rule != ACCEPT_EXACT;
    float *chances = judges ? memory->chances : at->chances;
    if (chances) {
        TRY(sampler_spread(chances, memory->sampler, logits, self->sampling, &at->history, error));
    }
    if (judges) {
        self->out->token = accept_or_replace(&at->drafted, chances, memory->width, at->random);
    } else {
        TRY(sampler_choose(&self->out->token, memory->sampler, logits, self->sampling, &at->history,
                           at->random, error));
    }
    self->out->mu = sampler_next_mu(memory->sampler, self->sampling, self->out->token);
    return TL_OK;
}

static tl_status sample(const attempt *self, const float *logits, tl_error *error) {
    const double start = system_milliseconds();
    const tl_status status = draw(self, logits, error);
    self->out->sampler_ms += system_milliseconds() - start;
    return status;
}

// Keeps the logits of allowed tokens, and says whether one of them is above -inf. With no `logits`,
// allowed tokens all get 0.
static bool mask_row(choice_memory *memory, const float *logits) {
    bool any = false;
    for (size_t first = 0; first < memory->width; first += 32) {
        const size_t count = MIN(memory->width - first, 32);
        float *out = memory->masked + first;
        uint32_t bits = memory->mask[first / 32] & UINT32_MAX >> (32 - count);
        if (bits == UINT32_MAX && logits && any) {
            memcpy(out, logits + first, 32 * sizeof *out);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            out[i] = -INFINITY;
        }
        for (; bits != 0; bits &= bits - 1) {
            const size_t i = (size_t)__builtin_ctz(bits);
            out[i] = logits ? logits[first + i] : 0;
            any |= out[i] > -INFINITY;
        }
    }
    return any;
}

// Fills `penalized` from raw logits, which may be masked.
static tl_status rescore(const attempt *self, const float *logits, tl_error *error) {
    choice_memory *memory = self->memory;
    const double start = system_milliseconds();
    if (self->at->contrast) {
        TRY(contrast_apply(memory->penalized, self->at->contrast, logits, memory->width, error));
    } else {
        memcpy(memory->penalized, logits, memory->width * sizeof *logits);
    }
    TRY(sampler_penalize(memory->penalized, memory->sampler, self->sampling, &self->at->history,
                         error));
    self->out->sampler_ms += system_milliseconds() - start;
    return TL_OK;
}

// A contrast keeps only plausible tokens, so it must see which are allowed.
// Logits of -inf yield to the guide, unless the whole row is broken.
static tl_status choose_under(const attempt *self, unsigned flags, tl_error *error) {
    choice_memory *memory = self->memory;
    TRY(tl_guide_mask(memory->mask, self->at->guide, flags, error));
    const float *logits = self->at->logits;
    if (self->at->contrast && mask_row(memory, logits)) {
        TRY(rescore(self, memory->masked, error));
        logits = memory->penalized;
    }
    if (!mask_row(memory, logits)) {
        tl_token best = 0;
        const float *row = self->at->masked ? memory->masked : self->at->logits;
        TRY(row_best(&best, row, memory->width, error));
        if (!mask_row(memory, NULL)) {
            return FAIL(error, TL_ERR_NO_TOKEN, "the guide allows no token after %zu",
                        self->at->history.count - self->at->history.prompt_count);
        }
    }
    return sample(self, memory->masked, error);
}

static tl_status choose_within_budget(const attempt *self, unsigned flags, tl_error *error) {
    tl_guide_state *guide = self->at->guide;
    bool allowed = false;
    // If the best of all tokens is allowed, it is the best of those allowed: no mask is needed.
    if (self->sampling->temperature <= 0 && !self->at->masked && !self->at->contrast &&
        sample(self, self->at->logits, NULL) == TL_OK &&
        (size_t)self->out->token < self->memory->token_count) {
        TRY(tl_guide_allows(&allowed, guide, self->out->token, flags, error));
    }
    if (!allowed) {
        TRY(choose_under(self, flags | TL_GUIDE_IGNORE_BUDGET, error));
        TRY(tl_guide_allows(&allowed, guide, self->out->token, flags, error));
    }
    self->out->steered = !allowed;
    // What does not fit is then a call, and text in its place would be no answer.
    if (!allowed && guide->guide->form && guide->guide->end_token_count > 0 &&
        tl_guide_accepting(guide)) {
        flags |= TL_GUIDE_FINISH;
    }
    return allowed ? TL_OK : choose_under(self, flags, error);
}

tl_status choice_make(choice *out, choice_memory *memory, const tl_sampling *sampling,
                      const position *at, tl_error *error) {
    *out = (choice){0};
    position own = *at;
    const attempt self = {out, memory, sampling, &own};
    if (at->contrast ? !at->guide : at->logits && sampler_penalizes(sampling)) {
        TRY(rescore(&self, at->logits, error));
        own.logits = memory->penalized;
    }
    if (!at->guide) {
        return sample(&self, own.logits, error);
    }
    // Finishing yields where no token that the vocabulary has, or that fits, brings the end nearer.
    if (at->finishing && choose_within_budget(&self, TL_GUIDE_FINISH, NULL) == TL_OK) {
        return TL_OK;
    }
    return choose_within_budget(&self, 0, error);
}

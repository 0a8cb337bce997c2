// Groups of beams step in turn (Vijayakumar et al. 2016, arXiv 1610.02424); plain beam search has
// one group.
#include "sample/beams.h"

#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/error.h"
#include "base/sizes.h"
#include "base/tokens.h"

typedef struct beam_candidate {
    size_t parent;
    tl_logprob offer;
    double steered;
} beam_candidate;

static tl_status check_settings(const tl_beam_options *it, tl_error *error) {
    TRY(CHECK_SIZE(it, tl_beam_options, error));
    if (it->num_beams < 1 || it->num_beams > MAX_BEAMS || it->max_tokens < 1) {
        return FAIL(error, TL_ERR_ARGUMENT, "a search takes 1 to %d beams and at least one token",
                    MAX_BEAMS);
    }
    if (it->num_beam_groups > 0 && it->num_beams % it->num_beam_groups != 0) {
        return FAIL(error, TL_ERR_ARGUMENT, "num_beam_groups, %zu, must divide num_beams, %zu",
                    it->num_beam_groups, it->num_beams);
    }
    if (!(it->diversity_penalty >= 0 && it->diversity_penalty <= 1e6 && it->length_penalty >= -10 &&
          it->length_penalty <= 10)) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "diversity_penalty must be from 0 to 1e6, and length_penalty from -10 to 10");
    }
    return TL_OK;
}

// With room for one more token. NULL when out of memory.
static tl_token *copy_tokens(const tl_token *tokens, size_t count) {
    tl_token *copy = calloc(count + 1, sizeof *copy);
    return copy && count > 0 ? memcpy(copy, tokens, count * sizeof *copy) : copy;
}

tl_status beams_start(beams *self, const tl_beam_options *settings, const beam_owner *owner,
                      const tl_token *prompt, size_t count, tl_error *error) {
    TRY(check_settings(settings, error));
    const size_t width = settings->num_beams;
    *self = (beams){*settings, *owner, .prompt_count = count};
    self->settings.num_beam_groups = MAX(settings->num_beam_groups, 1);
    self->group_size = width / self->settings.num_beam_groups;
    self->offered = 2 * width + settings->end_token_count;
    self->live = calloc(width, sizeof(beam));
    self->next = calloc(width, sizeof(beam));
    self->ended = calloc(width + 1, sizeof(beam));
    self->offers = calloc(width * self->offered, sizeof *self->offers);
    self->offer_counts = calloc(width, sizeof *self->offer_counts);
    self->candidates = calloc(width * self->offered, sizeof *self->candidates);
    if (!self->live || !self->next || !self->ended || !self->offers || !self->offer_counts ||
        !self->candidates) {
        return FAIL_MEMORY(error);
    }
    self->live[self->live_count++] = (beam){.tokens = copy_tokens(prompt, count), .count = count};
    return self->live->tokens ? TL_OK : FAIL_MEMORY(error);
}

static void release(const beams *self, beam *list, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (list[i].cargo) {
            self->owner.release(self->owner.context, list[i].cargo);
        }
        free(list[i].tokens);
    }
}

void beams_free(beams *self) {
    release(self, self->live, self->live_count);
    release(self, self->next, self->next_count);
    release(self, self->ended, self->ended_count);
    free(self->live);
    free(self->next);
    free(self->ended);
    free(self->offers);
    free(self->offer_counts);
    free(self->candidates);
}

static double score_of(const beams *self, const beam *it) {
    const tl_beam_options *settings = &self->settings;
    const double count = (double)(it->count - self->prompt_count);
    const double length = settings->gnmt ? (5 + count) / 6 : count;
    const double sum = settings->rules == TL_RULES_TRANSFORMERS ? it->steered : it->sum;
    return sum / exp_of(settings->length_penalty * log_of(length));
}

// The worst ended beam of a group if it has at least `count` of them, else NULL.
static beam *worst_of(const beams *self, size_t group, size_t count) {
    beam *worst = NULL;
    size_t found = 0;
    for (beam *it = self->ended; it != END_OF(self->ended, self->ended_count); it++) {
        found += it->group == group;
        worst = it->group == group ? it : worst;
    }
    return found >= count ? worst : NULL;
}

static void retire(beams *self, beam it) {
    it.score = score_of(self, &it);
    size_t place = self->ended_count++;
    for (; place > 0 && self->ended[place - 1].score < it.score; place--) {
        self->ended[place] = self->ended[place - 1];
    }
    self->ended[place] = it;
    beam *spare = worst_of(self, it.group, self->group_size + 1);
    if (spare) {
        release(self, spare, 1);
        self->ended_count--;
        memmove(spare, spare + 1, (size_t)(self->ended + self->ended_count - spare) * sizeof it);
    }
}

static int compare_candidates(const void *left, const void *right) {
    const beam_candidate *a = left;
    const beam_candidate *b = right;
    if (a->steered != b->steered) {
        return a->steered > b->steered ? -1 : 1;
    }
    if (a->parent != b->parent) {
        return a->parent < b->parent ? -1 : 1;
    }
    return (a->offer.token > b->offer.token) - (a->offer.token < b->offer.token);
}

// Best first. The prompt belongs to every group.
static size_t list_candidates(beams *self, size_t group) {
    size_t count = 0;
    for (size_t i = 0; i < self->live_count; i++) {
        const beam *parent = &self->live[i];
        const bool belongs = parent->group == group || parent->count == self->prompt_count;
        for (size_t k = 0; belongs && k < self->offer_counts[i]; k++) {
            const tl_logprob offer = self->offers[i * self->offered + k];
            double picks = 0;
            for (const beam *it = self->next; it != END_OF(self->next, self->next_count); it++) {
                picks += it->tokens[it->count - 1] == offer.token;
            }
            const double own = offer.logprob - self->settings.diversity_penalty * picks;
            self->candidates[count++] = (beam_candidate){i, offer, parent->steered + own};
        }
    }
    qsort(self->candidates, count, sizeof *self->candidates, compare_candidates);
    return count;
}

static tl_status branch(beam *out, beams *self, const beam_candidate *from, size_t group,
                        tl_error *error) {
    const beam *parent = &self->live[from->parent];
    *out = (beam){copy_tokens(parent->tokens, parent->count), parent->count + 1, group,
                  parent->sum + from->offer.logprob, .steered = from->steered};
    if (!out->tokens) {
        return FAIL_MEMORY(error);
    }
    out->tokens[parent->count] = from->offer.token;
    out->ended |= tokens_include(self->settings.end_tokens, self->settings.end_token_count,
                                 from->offer.token);
    const tl_status status =
        self->owner.branch ? self->owner.branch(self->owner.context, out, parent, error) : TL_OK;
    if (status != TL_OK) {
        release(self, out, 1);
    }
    return status;
}

// A beam that ends counts only if it is among the best, and another takes its place.
static tl_status step_group(beams *self, size_t group, tl_error *error) {
    const size_t count = list_candidates(self, group);
    const size_t end = self->next_count + self->group_size;
    for (size_t rank = 0; rank < count && self->next_count < end; rank++) {
        beam child;
        TRY(branch(&child, self, &self->candidates[rank], group, error));
        if (!child.ended) {
            self->next[self->next_count++] = child;
        } else if (rank < self->group_size) {
            retire(self, child);
        } else {
            release(self, &child, 1);
        }
    }
    return TL_OK;
}

// Makes the new beams live, but for those at the limit and those of a group that is done.
static void take_next(beams *self) {
    release(self, self->live, self->live_count);
    self->live_count = 0;
    bool done = false;
    for (const beam *it = self->next; it != END_OF(self->next, self->next_count); it++) {
        if (it == self->next || it->group != it[-1].group) {
            const beam *worst = worst_of(self, it->group, self->group_size);
            done = worst &&
                   (self->settings.rules == TL_RULES_PAPER || score_of(self, it) <= worst->score);
        }
        beam taken = *it;
        if (it->count - self->prompt_count == self->settings.max_tokens) {
            retire(self, taken);
        } else if (done) {
            release(self, &taken, 1);
        } else {
            self->live[self->live_count++] = taken;
        }
    }
    self->next_count = 0;
}

tl_status beams_step(beams *self, tl_error *error) {
    for (size_t i = 0; i < self->live_count; i++) {
        self->offer_counts[i] = self->offered;
        TRY(self->owner.score(self->owner.context, i, self->offers + i * self->offered,
                              &self->offer_counts[i], error));
    }
    for (size_t group = 0; group < self->settings.num_beam_groups; group++) {
        TRY(step_group(self, group, error));
    }
    take_next(self);
    return TL_OK;
}

// Beam search in the engine. The request itself stays at its prompt, each beam is a strand, and the
// best ones become the answers at the end.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/request.h"
#include "decode/search/beam_stop.h"
#include "kernels/kernels.h"
#include "sample/beams.h"

typedef struct cargo {
    kv_sequence cached;
    tl_guide_state *guide;
    scores scores;
    bool steered;
} cargo;

typedef struct searching {
    tl_beam_options settings;
    beams beams;
} searching;

static tl_status check(const tl_options *options, tl_error *error) {
    const long long count = option_integer(options, "num_beams", 1);
    const long long groups = option_integer(options, "num_beam_groups", 1);
    if (count % groups != 0) {
        return FAIL(error, TL_ERR_ARGUMENT, "num_beam_groups, %lld, must divide num_beams, %lld",
                    groups, count);
    }
    if (count > 1 && option_integer(options, "n", 1) > count) {
        return FAIL(error, TL_ERR_ARGUMENT, "n cannot be above num_beams, which is %lld", count);
    }
    if (count > 1 && option_is_true(options, "trace")) {
        return FAIL(error, TL_ERR_ARGUMENT, "trace does not go with num_beams");
    }
    return TL_OK;
}

static tl_status start(tl_request *request, const tl_engine *engine, const tl_options *options,
                       tl_error *error) {
    (void)engine;
    (void)error;
    strategy *plan = &request->strategy;
    const size_t count = (size_t)option_integer(options, "num_beams", 1);
    ((searching *)plan->memory)->settings = (tl_beam_options){
        .size = sizeof(tl_beam_options),
        .num_beams = count,
        .num_beam_groups = (size_t)option_integer(options, "num_beam_groups", 1),
        .diversity_penalty = option_number(options, "diversity_penalty", 1),
        .length_penalty = option_number(options, "length_penalty", 1),
        .gnmt = option_is(options, "length_penalty_form", "gnmt"),
        .rules = strategy_rules(options),
    };
    plan->most_strands = count;
    plan->forks = true;
    plan->fills_sequences = true;
    plan->spare_tokens = count * 2 * PAGE_TOKENS;
    plan->copies = count - 1;
    return TL_OK;
}

// The prompt has no cargo, and the request stands in for it.
static position position_of(const tl_request *request, const beam *it) {
    const searching *self = request->strategy.memory;
    const cargo *own = it->cargo;
    const size_t place = own ? 1 + (size_t)(it - self->beams.live) : 0;
    tl_guide_state *guide = own ? own->guide : request->guidance.state;
    return (position){
        .logits = request->strategy.logits + place * request->engine->choosing.width,
        .history = {it->tokens, it->count, request->prompt_count},
        .guide = guide,
        .finishing = guide && it->count - request->prompt_count >= request->guidance.finish_after,
    };
}

static tl_status score(void *context, size_t index, tl_logprob *best, size_t *count,
                       tl_error *error) {
    tl_request *request = context;
    const beam *it = &((searching *)request->strategy.memory)->beams.live[index];
    const position at = position_of(request, it);
    bool steered = false;
    TRY(strategy_rank(best, count, &steered, request, &at, false, error));
    *(it->cargo ? &((cargo *)it->cargo)->steered : &request->guidance.steered) |= steered;
    return TL_OK;
}

static tl_status branch(void *context, beam *child, const beam *parent, tl_error *error) {
    tl_request *request = context;
    choice_memory *memory = &request->engine->choosing;
    const cargo *from = parent->cargo;
    cargo *own = child->cargo = calloc(1, sizeof *own);
    if (!own) {
        return FAIL_MEMORY(error);
    }
    const position at = position_of(request, parent);
    const tl_token token = child->tokens[parent->count];
    own->steered = from && from->steered;
    TRY(scores_copy(&own->scores, from ? &from->scores : &request->scores, error));
    if (!child->ended) {  // an end token is not part of the answer
        TRY(scores_add(&own->scores, at.logits, memory->width, token, error));
    }
    bool over = false;
    if (at.guide) {
        TRY(tl_guide_fork(&own->guide, at.guide, error));
        TRY(tl_guide_advance(own->guide, token, error));
        TRY(guidance_is_closed(&over, own->guide, memory, error));
    } else if (child->count - request->prompt_count >= request->chooser.sampling.min_tokens) {
        TRY(beam_meets_stop(&over, request, child->tokens + request->prompt_count,
                            child->count - request->prompt_count, error));
    }
    child->ended |= over;
    if (from && !child->ended) {
        TRY(cache_fork(runner_cache(request->engine->runner), &own->cached, &from->cached,
                       from->cached.length, error));
    }
    return TL_OK;
}

static void release(void *context, void *load) {
    cargo *own = load;
    cache_roll_back(runner_cache(((tl_request *)context)->engine->runner), &own->cached, 0);
    tl_guide_state_free(own->guide);
    scores_free(&own->scores);
    free(own);
}

// Commits a beam's tokens one by one, so that they become text as any answer does.
static tl_status answer_with(tl_finish_reason *reason, tl_request *to, const beam *it,
                             tl_error *error) {
    cargo *own = it->cargo;
    to->guidance.steered |= own->steered;
    to->strategy.has_score = true;
    to->strategy.score = it->score;
    to->scores.wanted = false;
    for (size_t i = to->prompt_count; i < it->count && *reason == TL_FINISH_NONE; i++) {
        const position at = request_position(to, 0, &to->chooser.random);
        TRY(request_take(reason, to, &at, &(choice){.token = it->tokens[i]}, error));
    }
    *reason = *reason == TL_FINISH_NONE ? TL_FINISH_STOP : *reason;
    to->scores = own->scores;
    to->scores.count = MIN(to->scores.count, to->count - to->prompt_count);
    own->scores = (scores){0};
    return TL_OK;
}

static tl_status hand_out(tl_finish_reason *reason, tl_request *request, tl_error *error) {
    const beams *found = &((searching *)request->strategy.memory)->beams;
    const size_t wanted = request->owner ? request->owner->sequence_count : 1;
    if (found->ended_count < wanted) {
        return FAIL(error, TL_ERR_NO_TOKEN, "n is %zu, but the search found only %zu answers",
                    wanted, found->ended_count);
    }
    for (size_t i = 1; i < wanted; i++) {
        tl_request *other = request->owner->sequences[i];
        tl_finish_reason own = TL_FINISH_NONE;
        if (other->engine) {
            other->guidance.steered = request->guidance.steered;
            TRY(answer_with(&own, other, &found->ended[i], error));
            request_finish(other, own);
        }
    }
    return answer_with(reason, request, &found->ended[0], error);
}

static tl_status decide(tl_finish_reason *reason, tl_request *request, tl_error *error) {
    strategy *plan = &request->strategy;
    searching *self = plan->memory;
    if (!plan->has_decided) {
        const beam_owner owner = {request, score, branch, release};
        const tl_sampling *sampling = &request->chooser.sampling;
        self->settings.end_tokens = sampling->end_tokens;
        self->settings.end_token_count = request->ignore_eos ? 0 : sampling->end_token_count;
        self->settings.max_tokens = request->limit - request->count;
        TRY(beams_start(&self->beams, &self->settings, &owner, request->tokens, request->count,
                        error));
    }
    plan->strand_count = 0;
    TRY(beams_step(&self->beams, error));
    for (const beam *it = self->beams.live; it != END_OF(self->beams.live, self->beams.live_count);
         it++) {
        plan->strands[plan->strand_count++] =
            (strand){&((cargo *)it->cargo)->cached, it->tokens, it->count, NULL};
    }
    return plan->strand_count > 0 ? TL_OK : hand_out(reason, request, error);
}

// The other sequences have no search of their own, so they end with the first.
static void finish(tl_request *request, tl_finish_reason reason) {
    beams_free(&((searching *)request->strategy.memory)->beams);
    const tl_request *owner = request->owner;
    const bool leads = reason != TL_FINISH_NONE && owner && owner->sequences[0] == request;
    for (size_t i = 1; leads && i < owner->sequence_count; i++) {
        if (owner->sequences[i]->engine) {  // it is at its length if max_tokens is 0
            request_finish(owner->sequences[i],
                           reason == TL_FINISH_LENGTH ? reason : TL_FINISH_CANCELLED);
        }
    }
}

const method BEAM_METHOD = {"num_beams", true, sizeof(searching), check, start, decide, finish};

// Drafts from Medusa heads. The state that chose the request's last token gives every level of the
// next tree at once: head k guesses depth k + 1, whatever stands above it.
#include "decode/draft/medusa.h"

#include <stdlib.h>
#include <string.h>

#include "base/elementary.h"
#include "base/sizes.h"
#include "decode/request.h"
#include "model/medusa.h"
#include "sample/row.h"

enum {
    CANDIDATES = 24,  // of a head, for a guide to choose among
    SIZED_BRANCHES = 4,
};

// A head's chances are those of all positions, not of the ones that a draft reaches, nor under this
// request's sampling. So they are scaled by how they have fared.
static const float PRIOR_TRIALS = 4;
static const float MEMORY = 0.98F;
static const float FORCED_CHANCE = 0.95F;

typedef struct head_picks {
    guess candidates[CANDIDATES];  // the likeliest first
    size_t count;
    float hits;
    float expected_hits;
} head_picks;

typedef struct drafting {
    head_picks heads[MEDUSA_MAX_HEADS];
    size_t picked_at;  // the request's count when they were picked
    int final_layer;
    int node;       // that the answer has reached in this pass
    float *states;  // [1 + nodes, width]: the one that chose the last token, then each node's
    size_t states_capacity;
} drafting;

int medusa_levels_within(int rows, int branches) {
    if (branches <= 1) {
        return rows;
    }
    int levels = 0;
    for (int level = branches; level <= rows; level *= branches) {
        rows -= level;
        levels++;
    }
    return levels;
}

// A node takes at most one page, or two after evictions. Only `accept: exact` can do without them.
static size_t branch_bytes(const tl_request *request, const tl_engine *engine) {
    const speculation *tree = &request->speculation;
    const size_t nodes = tree->branches > 1 && tree->rule != ACCEPT_EXACT ? tree->most_tokens : 0;
    const size_t pages = request->cached.rule ? 2 * nodes : nodes;
    return cache_bytes_for(runner_cache(engine->runner), pages * PAGE_TOKENS);
}

static tl_status fix_tree(speculation *tree, const tl_engine *engine, const tl_options *options,
                          tl_error *error) {
    const int room = (int)option_integer(options, "draft_tokens", MAX_DRAFT_TOKENS);
    if (room < tree->branches) {
        return FAIL(error, TL_ERR_ARGUMENT, "medusa_top_k is %d, but draft_tokens is only %d",
                    tree->branches, room);
    }
    if (tree->branches > 1 && tree->rule == ACCEPT_REJECTION) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "accept rejection checks a chain, so medusa_top_k must be 1");
    }
    const int levels = MIN(medusa_levels_within(room, tree->branches), engine->medusa->head_count);
    tree->most_tokens = 0;
    for (int i = 0; i < levels; i++) {
        tree->most_tokens = (tree->most_tokens + 1) * (size_t)tree->branches;
    }
    return TL_OK;
}

tl_status medusa_start(tl_request *request, const tl_engine *engine, const tl_options *options,
                       tl_error *error) {
    speculation *tree = &request->speculation;
    if (tree->source != &MEDUSA_DRAFTER) {
        return option_given(options, "medusa_top_k")
                   ? FAIL(error, TL_ERR_ARGUMENT, "medusa_top_k needs draft medusa")
                   : TL_OK;
    }
    if (!engine->medusa) {
        return FAIL(error, TL_ERR_ARGUMENT, "draft is medusa, but the engine has no medusa_heads");
    }
    tree->branches = (int)option_integer(options, "medusa_top_k", tree->rule != ACCEPT_EXACT);
    TRY(tree->branches > 0 ? fix_tree(tree, engine, options, error) : TL_OK);
    const size_t extra = branch_bytes(request, engine);
    const attention_shape *shape = cache_shape(runner_cache(engine->runner));
    const size_t needed =
        cache_peak_bytes(shape, request->cached.rule, (int)request->limit) + extra;
    if (extra > 0 && needed > engine->budget.limit) {
        return FAIL(error, TL_ERR_CONTEXT,
                    "with its tree the request needs %zu MiB, more than kv_memory; lower "
                    "medusa_top_k or max_tokens",
                    DIVIDE_UP(needed, MEBIBYTE));
    }
    return TL_OK;
}

static void pick(drafting *self, const tl_request *request) {
    medusa *heads = request->engine->medusa;
    const size_t width = (size_t)heads->token_count;
    // A device that has failed says so again in the pass that follows.
    const bool scored = medusa_score(heads, self->states, NULL) == TL_OK;
    for (int k = 0; k < heads->head_count; k++) {
        head_picks *out = &self->heads[k];
        const float *logits = heads->logits + k * width;
        tl_logprob best[CANDIDATES];
        row_scale scale;
        const bool sound = scored && row_measure(&scale, logits, width, NULL) == TL_OK;
        out->count = sound ? row_top(best, CANDIDATES, logits, width) : 0;
        for (size_t i = 0; i < out->count; i++) {
            const float chance = (float)exp_of(row_logprob(scale, best[i].logprob));
            out->candidates[i] = (guess){heads->tokens[best[i].token], .chance = chance};
        }
    }
    self->picked_at = request->count;
}

// The first `most` that the guide allows, with their chances given that.
static void list_allowed(guess_list *out, const head_picks *head, const position *at, size_t most) {
    float left = 1;
    for (size_t i = 0; i < head->count && out->count < most; i++) {
        guess next = head->candidates[i];
        bool allowed = true;
        if (at->guide) {
            allowed = false;
            tl_guide_allows(&allowed, at->guide, next.token, TL_GUIDE_IGNORE_BUDGET, NULL);
        }
        if (allowed) {
            next.chance = next.chance < left ? next.chance / left : 1;
            out->items[out->count++] = next;
        } else {
            left -= next.chance;
        }
    }
}

static bool is_forced(guess *out, const position *at) {
    guide_guess ahead[MAX_GUIDE_GUESSES];
    if (!at->guide || guide_guesses(ahead, at->guide) == 0 || ahead->kind != GUESS_FORCED) {
        return false;
    }
    *out = (guess){ahead->token, .chance = FORCED_CHANCE};
    return true;
}

static tl_status guess_by_heads(guess_list *out, tl_request *request, const position *at,
                                tl_error *error) {
    (void)error;
    drafting *self = request->speculation.memory;
    const size_t branches = (size_t)request->speculation.branches;
    const size_t depth = at->history.count - request->count;
    if (branches == 0 && is_forced(out->items, at)) {
        out->count = 1;
        return TL_OK;
    }
    if (request->count == request->prompt_count ||
        depth >= (size_t)request->engine->medusa->head_count) {
        return TL_OK;
    }
    if (self->picked_at != request->count) {
        pick(self, request);
    }
    const head_picks *head = &self->heads[depth];
    list_allowed(out, head, at, branches > 0 ? branches : SIZED_BRANCHES);
    const float trust = (head->hits + PRIOR_TRIALS) / (head->expected_hits + PRIOR_TRIALS);
    float left = 1;
    for (guess *it = out->items; it != END_OF(out->items, out->count); it++) {
        it->chance = MIN(left, it->chance * trust);
        left -= it->chance;
    }
    return TL_OK;
}

static tl_status tap(tl_request *request, row *nodes, tl_error *error) {
    drafting *self = request->speculation.memory;
    const model_shape *shape = &request->engine->model->shape;
    const size_t count = (size_t)request->speculation.count;
    const size_t width = (size_t)shape->width;
    if (!RESERVE(self->states, self->states_capacity, (1 + count) * width)) {
        return FAIL_MEMORY(error);
    }
    self->final_layer = shape->layer_count;
    self->node = 0;
    for (size_t i = 0; i < count; i++) {
        nodes[i].hidden = (taps){&self->final_layer, 1, self->states + (1 + i) * width};
    }
    return TL_OK;
}

static tl_status learn(tl_request *request, const position *at, tl_token chosen, tl_error *error) {
    (void)error;
    drafting *self = request->speculation.memory;
    const size_t width = (size_t)request->engine->model->shape.width;
    memcpy(self->states, self->states + (1 + (size_t)self->node) * width, width * sizeof(float));
    self->node = speculation_child(&request->speculation, self->node, chosen);
    const size_t depth = at->history.count - self->picked_at;
    if (depth < MEDUSA_MAX_HEADS && request->speculation.branches == 0) {
        head_picks *head = &self->heads[depth];
        guess_list made = {0};
        list_allowed(&made, head, at, SIZED_BRANCHES);
        head->hits *= MEMORY;
        head->expected_hits *= MEMORY;
        for (const guess *it = made.items; it != END_OF(made.items, made.count); it++) {
            head->hits += (float)(it->token == chosen);
            head->expected_hits += it->chance;
        }
    }
    return TL_OK;
}

// A tree proposes one token for each of its levels, however many ways it offers there.
static void settle(tl_request *request, bool finished) {
    speculation *tree = &request->speculation;
    if (finished) {
        free(((drafting *)tree->memory)->states);
        return;
    }
    int levels = 0;
    for (int i = 1; i < tree->count; i++) {
        levels = MAX(levels, tree->nodes[i].depth);
    }
    tree->proposed -= (size_t)(tree->count - 1 - levels);
}

static size_t needed_bytes(const tl_request *request) {
    return branch_bytes(request, request->engine);
}

const drafter MEDUSA_DRAFTER = {
    .name = "medusa",
    .knows_chances = true,
    .memory_size = sizeof(drafting),
    .guess = guess_by_heads,
    .tap = tap,
    .learn = learn,
    .settle = settle,
    .needed_bytes = needed_bytes,
};

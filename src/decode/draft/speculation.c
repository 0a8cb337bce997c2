// Reads the options of speculation, and clears up after each pass.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/request.h"
#include "kernels/kernels.h"

enum { DEFAULT_SIZED_TOKENS = 32 };

static const drafter *const DRAFTERS[] = {
    &AUTO_DRAFTER,  &GUIDE_DRAFTER,  &LOOKUP_DRAFTER,
    &MODEL_DRAFTER, &JACOBI_DRAFTER, &MEDUSA_DRAFTER,
};

static tl_status choose_drafter(tl_request *request, const tl_engine *engine,
                                const tl_options *options, tl_error *error) {
    speculation *self = &request->speculation;
    const char *name = request->strategy.method ? "none" : option_text(options, "draft", "auto");
    for (size_t i = 0; i < COUNT_OF(DRAFTERS); i++) {
        self->source = strcmp(DRAFTERS[i]->name, name) == 0 ? DRAFTERS[i] : self->source;
    }
    if (self->source == &AUTO_DRAFTER && engine->drafting.engine && engine->medusa) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "only one of draft_model and medusa_heads can draft; set draft to model or "
                    "medusa");
    }
    if (self->source == &AUTO_DRAFTER && engine->drafting.engine && !request->cached.rule) {
        self->source = &MODEL_DRAFTER;
    }
    if (self->source == &AUTO_DRAFTER && engine->medusa) {
        self->source = &MEDUSA_DRAFTER;
    }
    if (self->source == &MODEL_DRAFTER && !engine->drafting.engine) {
        return FAIL(error, TL_ERR_ARGUMENT, "draft is model, but the engine has no draft_model");
    }
    if (self->source == &GUIDE_DRAFTER && !request->guidance.state) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "draft is guide, but no schema or other guide is given");
    }
    return TL_OK;
}

tl_status speculation_start(tl_request *request, const tl_engine *engine, const tl_options *options,
                            tl_error *error) {
    speculation *self = &request->speculation;
    TRY(choose_drafter(request, engine, options, error));
    const char *rule = option_text(options, "accept", "exact");
    self->rule = strcmp(rule, "rejection") == 0 ? ACCEPT_REJECTION
                 : strcmp(rule, "typical") == 0 ? ACCEPT_TYPICAL
                                                : ACCEPT_EXACT;
    const drafter *source = self->source;
    if (!source && self->rule != ACCEPT_EXACT) {
        return FAIL(error, TL_ERR_ARGUMENT, "accept is %s, but draft is none", rule);
    }
    if (source) {
        const bool sized = source->knows_chances && self->rule == ACCEPT_EXACT;
        self->most_tokens = (size_t)option_integer(
            options, "draft_tokens", sized ? DEFAULT_SIZED_TOKENS : source->fixed_tokens);
    }
    TRY(medusa_start(request, engine, options, error));
    if (self->rule != ACCEPT_EXACT && self->most_tokens >= (size_t)engine->batch_size) {
        return FAIL(error, TL_ERR_ARGUMENT,
                    "accept %s checks all %zu draft_tokens in one pass, so batch_size must be "
                    "above that, not %d",
                    rule, self->most_tokens, engine->batch_size);
    }
    self->nodes = calloc(source ? MAX_DRAFT_NODES : 1, sizeof *self->nodes);
    self->memory = source ? calloc(1, source->memory_size) : NULL;
    return self->nodes && (!source || self->memory) ? TL_OK : FAIL_MEMORY(error);
}

void speculation_finish(tl_request *request) {
    speculation *self = &request->speculation;
    if (self->memory && self->source->settle) {
        self->source->settle(request, true);
    }
    free(self->memory);
    free(self->nodes);
    *self = (speculation){.proposed = self->proposed, .accepted = self->accepted};
}

int speculation_reserved_rows(const tl_request *request) {
    const speculation *self = &request->speculation;
    const bool reserves = self->rule != ACCEPT_EXACT && request->count > request->prompt_count;
    return reserves ? (int)self->most_tokens : 0;
}

// A branch copies a page, and a node at the start of a page takes a new one. After evictions
// that start may be anywhere in a branch.
size_t speculation_optional_bytes(const tl_request *request) {
    const speculation *self = &request->speculation;
    size_t pages = 0;
    for (int i = 1; i < self->count && self->rule == ACCEPT_EXACT; i++) {
        const size_t place = request->count - 1 + (size_t)self->nodes[i].depth;
        const bool branches = self->nodes[i].parent != i - 1;
        pages += branches || place % PAGE_TOKENS == 0;
        pages += !request_is_intact(request) && (branches || i == 1);
    }
    return cache_bytes_for(runner_cache(request->engine->runner), pages * PAGE_TOKENS);
}

void speculation_clear(speculation *self) {
    self->nodes[0] = (draft_node){.parent = -1, .end = 1};
    self->count = 1;
}

int speculation_child(const speculation *self, int parent, tl_token token) {
    for (int i = parent + 1; i < self->nodes[parent].end; i = self->nodes[i].end) {
        if (self->nodes[i].drafted.token == token) {
            return i;
        }
    }
    return -1;
}

void speculation_settle(tl_request *request, int last, const float *logits) {
    speculation *self = &request->speculation;
    kv_cache *cache = runner_cache(request->engine->runner);
    int tip = 0;  // the last node of the request's own sequence
    while (tip + 1 < self->nodes[tip].end) {
        tip++;
    }
    const int length = request->cached.length - self->nodes[tip].depth + self->nodes[last].depth;
    const kv_sequence kept = *self->nodes[last].sequence;
    *self->nodes[last].sequence = request->cached;
    request->cached = kept;
    cache_roll_back(cache, &request->cached, length);
    for (int i = 1; i < self->count; i++) {
        cache_roll_back(cache, &self->nodes[i].branch, 0);
    }
    self->proposed += (size_t)self->count - 1;
    if (self->source && self->source->review) {
        self->source->review(request, logits + (last + 1) * request->engine->choosing.width,
                             (size_t)(self->count - last - 1));
    }
    if (self->source && self->source->settle) {
        self->source->settle(request, false);
    }
}

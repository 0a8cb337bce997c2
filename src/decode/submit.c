// A request as its caller holds it: one sequence or several, prepared, submitted and freed as one.
#include <stdlib.h>

#include "base/map.h"
#include "base/random.h"
#include "decode/request.h"

// Below 2^53, as a drawn seed is. Not seed + index, which neighbouring seeds would share.
static int64_t derived_seed(int64_t seed, size_t index) {
    return (int64_t)(random_start(hash_mix(random_start((uint64_t)seed), index)) >> 11);
}

static tl_status add_sequences(tl_request *self, size_t n, tl_engine *engine,
                               const tl_token *tokens, size_t count, bool follows_text,
                               const tl_options *options, tl_error *error) {
    self->sequences = calloc(n, sizeof(tl_request *));
    if (!self->sequences) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < n; i++) {
        TRY(request_new(&self->sequences[i], engine, tokens, count, follows_text, options, error));
        tl_request *added = self->sequences[self->sequence_count++];
        added->owner = self;
        if (i > 0) {
            added->chooser.seed = derived_seed(self->sequences[0]->chooser.seed, i);
            added->chooser.random = tl_random_start((uint64_t)added->chooser.seed);
            output_seed_calls(&added->output, added->chooser.seed, tokens, count);
            added->prompt_scores.wanted = false;
        }
    }
    return TL_OK;
}

tl_status request_prepare(tl_request **out, tl_engine *engine, const tl_token *tokens, size_t count,
                          bool follows_text, const tl_options *options, tl_error *error) {
    const size_t n = (size_t)option_integer(options, "n", 1);
    if (n == 1) {
        return request_new(out, engine, tokens, count, follows_text, options, error);
    }
    tl_request *self = calloc(1, sizeof *self);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    const tl_status status =
        add_sequences(self, n, engine, tokens, count, follows_text, options, error);
    if (status != TL_OK) {
        tl_request_free(self);
        return status;
    }
    *out = self;
    return TL_OK;
}

size_t tl_request_sequence_count(const tl_request *request) {
    return request->sequences ? request->sequence_count : 1;
}

tl_request *tl_request_sequence(const tl_request *request, size_t index) {
    if (index >= tl_request_sequence_count(request)) {
        return NULL;
    }
    return request->sequences ? request->sequences[index] : (tl_request *)request;
}

void tl_request_submit(tl_request *request) {
    const bool is_filled = request->strategy.fills_sequences && request->owner &&
                           request->owner->sequences[0] != request;
    if (request->engine && request->place == PLACE_NONE && !is_filled) {
        queue_join(request);
    }
    for (size_t i = 0; i < request->sequence_count; i++) {
        tl_request_submit(request->sequences[i]);
    }
}

static tl_status submit(tl_request **out, tl_engine *engine, tl_prompt_kind kind,
                        const void *prompt, size_t size, const tl_options *options,
                        tl_error *error) {
    TRY(tl_request_prepare(out, engine, kind, prompt, size, options, error));
    tl_request_submit(*out);
    return TL_OK;
}

tl_status tl_request_from_text(tl_request **out, tl_engine *engine, const char *text, size_t size,
                               const tl_options *options, tl_error *error) {
    return submit(out, engine, TL_PROMPT_TEXT, text, size, options, error);
}

tl_status tl_request_from_tokens(tl_request **out, tl_engine *engine, const tl_token *tokens,
                                 size_t count, const tl_options *options, tl_error *error) {
    return submit(out, engine, TL_PROMPT_TOKENS, tokens, count, options, error);
}

tl_status tl_request_from_messages(tl_request **out, tl_engine *engine, const char *conversation,
                                   size_t size, const tl_options *options, tl_error *error) {
    return submit(out, engine, TL_PROMPT_MESSAGES, conversation, size, options, error);
}

void tl_request_cancel(tl_request *request) {
    if (request->engine) {
        request_finish(request, TL_FINISH_CANCELLED);
    }
    for (size_t i = 0; i < request->sequence_count; i++) {
        tl_request_cancel(request->sequences[i]);
    }
}

void tl_request_free(tl_request *request) {
    if (!request || request->owner) {
        return;
    }
    tl_request_cancel(request);
    for (size_t i = 0; i < request->sequence_count; i++) {
        request_free(request->sequences[i]);
    }
    free(request->sequences);
    request_free(request);
}

// Drafts from a smaller model (Leviathan et al. 2023, arXiv 2211.17192). It chooses as the target
// will, with the same random numbers, so it is often right at any temperature.
#include <stdlib.h>

#include "base/sizes.h"
#include "decode/request.h"
#include "decode/sequence.h"
#include "tokenloom/draft.h"

typedef struct drafting {
    tl_sequence *sequence;
    float *logits;   // for the wider of the two models
    float *chances;  // [draft_tokens, width], for `accept: rejection`
    double mu;       // Mirostat's, after the tokens drafted so far
} drafting;

static tl_status start(drafting *self, const tl_request *request, tl_error *error) {
    const tl_engine *engine = request->engine;
    const speculation *settings = &request->speculation;
    const size_t width = engine->choosing.width;
    const bool keeps_chances = settings->rule == ACCEPT_REJECTION;
    free(self->logits);  // of a start that failed
    free(self->chances);
    self->logits = companion_new_row(&engine->drafting, width);
    self->chances = keeps_chances ? calloc(settings->most_tokens * width, sizeof(float)) : NULL;
    if (!self->logits || (keeps_chances && !self->chances)) {
        return FAIL_MEMORY(error);
    }
    return tl_sequence_new(&self->sequence, engine->drafting.engine, NULL, error);
}

// There is no guess past the draft model's context, nor after an id that only the target has.
static tl_status guess_by_model(guess_list *out, tl_request *request, const position *at,
                                tl_error *error) {
    drafting *self = request->speculation.memory;
    if (!self->sequence) {
        TRY(start(self, request, error));
    }
    const size_t count = at->history.count;
    tl_sequence_truncate(self->sequence, count - 1);
    const size_t known = tl_sequence_length(self->sequence);
    if (tl_sequence_append(self->sequence, at->history.tokens + known, count - known, self->logits,
                           1, NULL) != TL_OK) {
        return TL_OK;
    }
    choice_memory *memory = &request->engine->choosing;
    position own = *at;
    own.logits = self->logits;
    own.chances = self->chances ? self->chances + (count - request->count) * memory->width : NULL;
    tl_sampling sampling = request->chooser.sampling;
    if (sampling.mirostat_mu && count > request->count) {
        sampling.mirostat_mu = &self->mu;
    }
    choice chosen;
    if (choice_make(&chosen, memory, &sampling, &own, NULL) == TL_OK) {
        self->mu = chosen.mu;
        out->items[out->count++] = (guess){.token = chosen.token, .chances = own.chances};
    }
    return TL_OK;
}

// Every drafted token before the answer's last was accepted.
static void settle(tl_request *request, bool finished) {
    drafting *self = request->speculation.memory;
    if (finished) {
        tl_sequence_free(self->sequence);
        free(self->logits);
        free(self->chances);
    } else if (self->sequence) {
        tl_sequence_truncate(self->sequence, request->count - 1);
    }
}

static size_t needed_bytes(const tl_request *request) {
    const drafting *self = request->speculation.memory;
    const kv_cache *cache = runner_cache(request->engine->drafting.engine->runner);
    const size_t held = self->sequence ? tl_sequence_length(self->sequence) : 0;
    const size_t length = MIN(request->count + request->speculation.most_tokens, request->limit);
    return cache_bytes_for(cache, length) - cache_bytes_for(cache, held);
}

static void drop_pages(tl_request *request) {
    drafting *self = request->speculation.memory;
    if (self->sequence) {
        tl_sequence_truncate(self->sequence, 0);
    }
}

const drafter MODEL_DRAFTER = {
    .name = "model",
    .fixed_tokens = 4,
    .memory_size = sizeof(drafting),
    .guess = guess_by_model,
    .settle = settle,
    .needed_bytes = needed_bytes,
    .drop_pages = drop_pages,
};

tl_status tl_draft_from_model(tl_token *draft, size_t *count, tl_sequence *sequence, tl_token last,
                              tl_error *error) {
    const size_t length = tl_sequence_length(sequence);
    const size_t width = sequence_width(sequence);
    float *logits = calloc(width, sizeof *logits);
    tl_status status = logits ? TL_OK : FAIL_MEMORY(error);
    *count = MIN(*count, tl_sequence_context(sequence) - length);
    for (size_t i = 0; i < *count && status == TL_OK; i++) {
        status = tl_sequence_append(sequence, i > 0 ? &draft[i - 1] : &last, 1, logits, 1, error);
        status = status == TL_OK ? tl_sample_greedy(&draft[i], logits, width, error) : status;
    }
    if (status != TL_OK) {
        tl_sequence_truncate(sequence, length);
    }
    free(logits);
    return status;
}

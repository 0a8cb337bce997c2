// Beam search over a caller's logits.
#include <stdlib.h>
#include <string.h>

#include "sample/beams.h"
#include "sample/row.h"

typedef struct caller {
    const beams *search;
    tl_logits_callback *callback;
    void *context;
    float *logits;
    size_t width;
} caller;

static tl_status ask(void *context, size_t index, tl_logprob *best, size_t *count,
                     tl_error *error) {
    const caller *self = context;
    const beam *it = &self->search->live[index];
    if (!self->callback(self->context, it->tokens, it->count, self->logits)) {
        return FAIL(error, TL_ERR_CANCELLED, "the callback asked to stop");
    }
    float unwanted = 0;
    return tl_sample_logprobs(&unwanted, best, count, self->logits, self->width, 0, error);
}

static tl_status pack(tl_beam **out, const beams *search, tl_error *error) {
    size_t bytes = (search->ended_count + 1) * sizeof **out;
    for (size_t i = 0; i < search->ended_count; i++) {
        bytes += (search->ended[i].count - search->prompt_count) * sizeof(tl_token);
    }
    *out = malloc(bytes);
    if (!*out) {
        return FAIL_MEMORY(error);
    }
    tl_token *tokens = (tl_token *)(*out + search->ended_count);
    for (size_t i = 0; i < search->ended_count; i++) {
        const beam *it = &search->ended[i];
        const size_t count = it->count - search->prompt_count;
        memcpy(tokens, it->tokens + search->prompt_count, count * sizeof *tokens);
        (*out)[i] = (tl_beam){tokens, count, it->score};
        tokens += count;
    }
    return TL_OK;
}

tl_status tl_beam_search(tl_beam **out, size_t *count, const tl_token *prompt, size_t prompt_count,
                         tl_logits_callback *callback, void *user, size_t width,
                         const tl_beam_options *options, tl_error *error) {
    *out = NULL;
    TRY(row_check_size(width, error));
    beams search = {0};
    caller self = {&search, callback, user, calloc(width, sizeof(float)), width};
    const beam_owner owner = {&self, .score = ask};
    tl_status status = self.logits
                           ? beams_start(&search, options, &owner, prompt, prompt_count, error)
                           : FAIL_MEMORY(error);
    while (status == TL_OK && search.live_count > 0) {
        status = beams_step(&search, error);
    }
    status = status == TL_OK ? pack(out, &search, error) : status;
    *count = *out ? search.ended_count : 0;
    beams_free(&search);
    free(self.logits);
    return status;
}

// Records the steps of a request, and writes them.
#include "decode/trace.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "sample/row.h"

static size_t rank_of(size_t token, const float *logits, size_t width) {
    size_t rank = 0;
    for (size_t id = 0; id < width; id++) {
        rank += logits[id] > logits[token] || (logits[id] == logits[token] && id < token);
    }
    return rank;
}

static tl_status ask_guide(trace_step *step, choice_memory *memory, tl_guide_state *guide,
                           tl_error *error) {
    TRY(tl_guide_mask(memory->mask, guide, 0, error));
    step->top_allowed = memory->mask[step->top / 32] >> step->top % 32 & 1;
    step->accepting_before = tl_guide_accepting(guide);
    step->allowed_count = 0;
    for (size_t word = 0; word < memory->words; word++) {
        step->allowed_count += (size_t)__builtin_popcount(memory->mask[word]);
    }
    return TL_OK;
}

tl_status trace_add(trace *self, choice_memory *memory, const position *at, const choice *chosen,
                    tl_error *error) {
    if (!self->wanted) {
        return TL_OK;
    }
    if (!RESERVE(self->steps, self->capacity, self->count + 1)) {
        return FAIL_MEMORY(error);
    }
    trace_step step = {
        .top_allowed = true,
        .token = chosen->token,
        .logit = at->logits[chosen->token],
        .rank = rank_of((size_t)chosen->token, at->logits, memory->width),
        .allowed_count = memory->width,
        .finishing = at->finishing,
        .steered = chosen->steered,
    };
    TRY(row_best(&step.top, at->logits, memory->width, error));
    step.top_logit = at->logits[step.top];
    self->guided = at->guide != NULL;
    if (at->guide) {
        TRY(ask_guide(&step, memory, at->guide, error));
    }
    self->steps[self->count++] = step;
    return TL_OK;
}

void trace_close(trace *self, const position *at, bool ended) {
    if (self->wanted) {
        self->steps[self->count - 1].accepting_after = at->guide && tl_guide_accepting(at->guide);
        self->steps[self->count - 1].ended = ended;
    }
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static const char *state_name(const trace *self, bool accepting) {
    if (!self->guided) {
        return "null";
    }
    return accepting ? "\"accepting\"" : "\"incomplete\"";
}

static bool write_step(buffer *out, const trace *self, const trace_step *step) {
    return buffer_printf(out, "{\"raw_token\": %" PRId32 ", \"raw_logit\": ", step->top) &&
           number_append(out, step->top_logit) &&
           buffer_printf(out, ", \"raw_allowed\": %s, \"token\": %" PRId32 ", \"logit\": ",
                         truth(step->top_allowed), step->token) &&
           number_append(out, isfinite(step->logit) ? step->logit : -9999.0F) &&
           buffer_printf(out,
                         ", \"rank\": %zu, \"allowed_count\": %zu, \"state_before\": %s, "
                         "\"state_after\": %s, \"ended\": %s, \"finishing\": %s, \"steered\": %s}",
                         step->rank, step->allowed_count, state_name(self, step->accepting_before),
                         state_name(self, step->accepting_after), truth(step->ended),
                         truth(step->finishing), truth(step->steered));
}

bool trace_write(buffer *out, const trace *self) {
    bool written = buffer_append_text(out, "[");
    for (size_t i = 0; i < self->count && written; i++) {
        written =
            buffer_append_text(out, i > 0 ? ", " : "") && write_step(out, self, &self->steps[i]);
    }
    return written && buffer_append_text(out, "]");
}

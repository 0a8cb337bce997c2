// Computes a strategy's sequences in as many passes as the scheduler's rows require, and keeps
// their logits until all are there.
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "decode/request.h"

tl_status strategy_start(tl_request *request, const tl_engine *engine, const tl_options *options,
                         tl_error *error) {
    strategy *self = &request->strategy;
    self->context = engine_context_under(engine, &request->policy);
    TRY(strategy_choose(&self->method, engine, options, error));
    if (!self->method) {
        return TL_OK;
    }
    self->memory = calloc(1, self->method->memory_size);
    self->strands = calloc(MAX_STRANDS, sizeof *self->strands);
    if (!self->memory || !self->strands) {
        return FAIL_MEMORY(error);
    }
    TRY(self->method->start(request, engine, options, error));
    self->arriving = calloc(1 + self->most_strands, sizeof *self->arriving);
    return self->arriving ? TL_OK : FAIL_MEMORY(error);
}

void strategy_finish(tl_request *request, tl_finish_reason reason) {
    strategy *self = &request->strategy;
    if (self->memory) {
        self->method->finish(request, reason);
    }
    tl_sequence_free(self->amateur);
    free(self->memory);
    free(self->strands);
    free(self->arriving);
    free(self->logits);
    free(self->states);
    *self =
        (strategy){.context = self->context, .has_score = self->has_score, .score = self->score};
}

// A fork waits until there is something to fork from.
static int pending(const strategy *self, const strand *it) {
    return self->forks && it->cached->length == 0 ? 0 : (int)it->count - it->cached->length;
}

static size_t amateur_length(const strategy *self) {
    return self->amateur ? tl_sequence_length(self->amateur) : 0;
}

// An amateur reads all but the last token in granted rows, so that it holds up no stream.
static int amateur_lag(const tl_request *request) {
    const strategy *self = &request->strategy;
    return self->method == &AMATEUR_METHOD ? (int)(request->count - 1 - amateur_length(self)) : 0;
}

int strategy_wanted_rows(const tl_request *request) {
    const strategy *self = &request->strategy;
    int rows = amateur_lag(request);
    for (size_t i = 0; i < self->strand_count; i++) {
        rows += pending(self, &self->strands[i]);
    }
    return rows;
}

// Strands follow the request's policy.
static int possible(const tl_request *request, const strand *it) {
    return MIN(pending(&request->strategy, it),
               rule_room(request->cached.rule, it->cached->length));
}

int strategy_possible_rows(const tl_request *request) {
    const strategy *self = &request->strategy;
    int rows = amateur_lag(request);
    for (size_t i = 0; i < self->strand_count; i++) {
        rows += possible(request, &self->strands[i]);
    }
    return rows;
}

size_t strategy_needed_bytes(const tl_request *request) {
    const strategy *self = &request->strategy;
    size_t bytes = 0;
    for (const strand *it = self->strands; it && it < self->strands + self->strand_count; it++) {
        if (pending(self, it) > 0) {
            bytes += cache_growth(runner_cache(request->engine->runner), it->cached, it->count);
        }
    }
    if (self->method == &AMATEUR_METHOD) {
        const kv_cache *cache = runner_cache(request->engine->amateur.engine->runner);
        bytes +=
            cache_bytes_for(cache, request->count) - cache_bytes_for(cache, amateur_length(self));
    }
    return bytes;
}

void strategy_drop_pages(tl_request *request) {
    strategy *self = &request->strategy;
    for (size_t i = 0; i < self->strand_count; i++) {
        cache_roll_back(runner_cache(request->engine->runner), self->strands[i].cached, 0);
    }
    if (self->amateur) {
        tl_sequence_truncate(self->amateur, 0);
    }
}

static taps final_state(const tl_request *request, float *state) {
    return (taps){&request->engine->model->shape.layer_count, state != NULL, state};
}

// Asks for the logits of the pass's last row, which go to row `place` of the strategy's.
static row *expect_logits(strategy *self, pass_rows *pass, size_t place) {
    self->arriving[self->arriving_count++] = place;
    pass->logit_count++;
    pass->rows[pass->count - 1].wants_logits = true;
    return &pass->rows[pass->count - 1];
}

void strategy_propose(tl_request *request, pass_rows *pass, int own_rows) {
    strategy *self = &request->strategy;
    const size_t width = (size_t)request->engine->model->shape.width;
    self->arriving_count = 0;
    if (own_rows > 0 && request->cached.length + own_rows == (int)request->count) {
        expect_logits(self, pass, 0)->hidden = self->last_taps;
    }
    for (row *it = pass->rows + pass->count - own_rows;
         self->states && it < pass->rows + pass->count; it++) {
        it->hidden = final_state(request, self->states + it->position * width);
    }
    int left = request->granted_rows - own_rows;
    for (size_t i = 0; i < self->strand_count; i++) {
        const strand *it = &self->strands[i];
        const int rows = MIN(left, possible(request, it));
        rows_chain(pass->rows, pass->count, it->cached, it->tokens + it->cached->length, rows, 0);
        pass->count += rows;
        left -= rows;
        if (rows > 0 && rows == pending(self, it)) {
            expect_logits(self, pass, 1 + i)->hidden = final_state(request, it->state);
        }
    }
    self->amateur_rows = MIN(left, amateur_lag(request));
}

static tl_status fork_strands(tl_request *request, tl_error *error) {
    const strategy *self = &request->strategy;
    const bool ready = self->forks && (size_t)request->cached.length == request->count;
    for (size_t i = 0; ready && i < self->strand_count; i++) {
        if (self->strands[i].cached->length == 0) {
            TRY(runner_settle(request->engine->runner, &request->cached, error));  // once for all
            TRY(cache_fork(runner_cache(request->engine->runner), self->strands[i].cached,
                           &request->cached, request->cached.length, error));
        }
    }
    return TL_OK;
}

tl_status strategy_commit(tl_finish_reason *reason, tl_request *request, const float *logits,
                          tl_error *error) {
    strategy *self = &request->strategy;
    const size_t width = request->engine->choosing.width;
    if (!self->logits) {  // only now, so that a request that waits holds little
        self->logits = calloc((1 + self->most_strands) * width, sizeof *self->logits);
    }
    if (!self->logits) {
        return FAIL_MEMORY(error);
    }
    for (size_t i = 0; i < self->arriving_count; i++) {
        memcpy(self->logits + self->arriving[i] * width, logits + i * width,
               width * sizeof *logits);
    }
    if (self->method == &AMATEUR_METHOD && !self->amateur) {
        TRY(tl_sequence_new(&self->amateur, request->engine->amateur.engine, NULL, error));
    }
    if (self->amateur_rows > 0) {
        TRY(tl_sequence_append(self->amateur, request->tokens + tl_sequence_length(self->amateur),
                               (size_t)self->amateur_rows, NULL, 0, error));
    }
    TRY(fork_strands(request, error));
    if (request_wanted_rows(request) > 0) {
        return TL_OK;
    }
    TRY(self->method->decide(reason, request, error));
    self->has_decided = true;
    return *reason == TL_FINISH_NONE ? fork_strands(request, error) : TL_OK;
}

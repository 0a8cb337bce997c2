// The one decode loop. In a step, requests propose rows, the model scores them in one pass, and
// each request commits what its logits decide.
#include <stdlib.h>

#include "base/sizes.h"
#include "base/system.h"
#include "decode/request.h"

enum { SCORED_ROWS = 64 };  // of prompts in one pass, each with a row of logits

// The rows of the next pass, as they are handed out.
typedef struct grants {
    tl_request **served;
    int count;
    int spare;
    int prompt_spare;
    int scored_spare;
} grants;

static bool is_streaming(const tl_request *request) {
    return request->timings.past_prompt &&
           (size_t)request_wanted_rows(request) <= 1 + request->strategy.strand_count;
}

static void grant(grants *self, tl_request *request) {
    const int reserved = speculation_reserved_rows(request);
    const bool streaming = is_streaming(request);
    const bool scored = request_scores_prompt(request);
    int rows = MIN(request_possible_rows(request), self->spare - reserved);
    rows = streaming ? rows : MIN(rows, self->prompt_spare);
    rows = scored ? MIN(rows, self->scored_spare) : rows;
    if (rows > 0) {
        request->granted_rows = rows;
        self->served[self->count++] = request;
        self->spare -= rows + reserved;
        self->prompt_spare -= streaming ? 0 : rows;
        self->scored_spare -= scored ? rows : 0;
    }
}

static void grant_running(grants *self, const request_queue *queue, bool streaming) {
    for (tl_request *it = queue->first; it != queue->first_waiting; it = it->next) {
        if (is_streaming(it) == streaming) {
            grant(self, it);
        }
    }
}

// One that waits is admitted only to a pass that has rows for it, so it takes no pages before then.
static bool has_rows_for(const grants *self, const tl_request *request) {
    return request && self->spare > speculation_reserved_rows(request) && self->prompt_spare > 0 &&
           (self->scored_spare > 0 || !request_scores_prompt(request));
}

// Streams come first, then prompts from the oldest. Returns how many requests are served.
static int grant_rows(tl_engine *engine) {
    grants self = {engine->served, 0, engine->batch_size, engine->batch_size, SCORED_ROWS};
    grant_running(&self, &engine->queue, true);
    if (self.count > 0) {
        self.prompt_spare = engine->chunk_size;
    }
    grant_running(&self, &engine->queue, false);
    for (tl_request *admitted = NULL;
         has_rows_for(&self, engine->queue.first_waiting) && (admitted = queue_admit(engine));) {
        grant(&self, admitted);
    }
    return self.count;
}

// Drafts share the rows that prompts have left. Gives the number of nodes in all of them.
static tl_status plan_drafts(size_t *nodes, tl_engine *engine, tl_request **requests, int count,
                             tl_error *error) {
    int spare = engine->batch_size;
    for (int i = 0; i < count; i++) {
        spare -= requests[i]->granted_rows + speculation_reserved_rows(requests[i]);
    }
    const float row_cost = costs_of_row(&engine->costs, count);
    for (int i = 0; i < count; i++) {
        tl_request *request = requests[i];
        const int room = request_will_choose(request) ? DIVIDE_UP(spare, count - i) : 0;
        TRY(speculation_plan(request, room, row_cost, error));
        spare -= MAX(request->speculation.count - 1 - speculation_reserved_rows(request), 0);
        *nodes += (size_t)request->speculation.count;
    }
    return TL_OK;
}

// No request is sent back to wait for the sake of a draft.
static void fit_drafts(tl_engine *engine, tl_request **requests, int count) {
    size_t needed = queue_needed_bytes(engine);
    for (int i = 0; i < count; i++) {
        const size_t more = speculation_optional_bytes(requests[i]);
        if (more == 0 || budget_make_room(engine, needed + more)) {
            needed += more;
        } else {
            speculation_clear(&requests[i]->speculation);
        }
    }
}

static tl_status score_rows(tl_engine *engine, tl_request **requests, int count, tl_error *error) {
    size_t nodes = 0;
    TRY(plan_drafts(&nodes, engine, requests, count, error));
    fit_drafts(engine, requests, count);
    if (!RESERVE(engine->masks, engine->masks_capacity, nodes * engine->choosing.words)) {
        return FAIL_MEMORY(error);
    }
    pass_rows pass = {engine->rows, .masks = engine->masks};
    bool has_prompt = false;
    for (int i = 0; i < count; i++) {
        const int first = pass.count;
        TRY(request_propose(requests[i], &pass, error));
        rows_adapt(pass.rows + first, pass.count - first, requests[i]->adapter);
        has_prompt |= !is_streaming(requests[i]);
    }
    if (!RESERVE(engine->logits, engine->logits_capacity,
                 MAX(pass.logit_count, 1) * engine->choosing.width)) {
        return FAIL_MEMORY(error);
    }
    if (pass.count == 0) {  // all the rows went to amateurs
        return TL_OK;
    }
    const double start = system_milliseconds();
    TRY(forward(engine->runner, pass.rows, pass.count, engine->logits, error));
    if (!has_prompt) {
        costs_record(&engine->costs, pass.count, system_milliseconds() - start);
    }
    return TL_OK;
}

// The rows of a draft that share a pass with the prompt count as generation.
static void charge(tl_request *request, double milliseconds) {
    request_timings *timings = &request->timings;
    const double rows = request->granted_rows;
    const double prompt_share =
        timings->past_prompt ? 0 : rows / (rows + (double)request->speculation.proposed);
    timings->prompt_ms += milliseconds * prompt_share;
    timings->generate_ms += milliseconds * (1 - prompt_share);
    timings->forward_passes++;
    timings->past_prompt = request->count > request->prompt_count || request->strategy.has_decided;
}

// After a failure nothing has changed.
static tl_status run_pass(tl_engine *engine, tl_request **requests, int count, tl_error *error) {
    const double start = system_milliseconds();
    TRY(score_rows(engine, requests, count, error));
    for (int i = 0; i < count; i++) {
        request_commit(requests[i], engine->logits);
    }
    const double elapsed = system_milliseconds() - start;
    for (int i = 0; i < count; i++) {
        charge(requests[i], elapsed);
    }
    return TL_OK;
}

// A failed pass does not say whose rows were the cause, so each request then tries alone.
static void run_apart(tl_engine *engine, tl_request **requests, int count) {
    for (int i = 0; i < count; i++) {
        tl_error error;
        if (run_pass(engine, &requests[i], 1, &error) != TL_OK) {
            request_fail(requests[i], &error);
        }
    }
}

size_t tl_engine_step(tl_engine *engine) {
    queue_preempt(engine);
    const int count = grant_rows(engine);
    if (count > 0 && run_pass(engine, engine->served, count, NULL) != TL_OK) {
        run_apart(engine, engine->served, count);
    }
    // An idle engine does not keep the logits of its busiest step.
    if (engine->queue.live_count == 0) {
        free(engine->logits);
        engine->logits = NULL;
        engine->logits_capacity = 0;
    }
    return engine->queue.live_count;
}

// The one decode loop. In a step, requests propose rows, the model scores them in one pass, and
// each request commits what its logits decide.
#include <stdlib.h>

#include "base/sizes.h"
#include "base/system.h"
#include "decode/request.h"

// Gives one row to each request from the head of the queue. Those left out go first next time.
static int take_turns(tl_engine *engine) {
    const int count = (int)MIN(engine->live_count, (size_t)engine->batch_size);
    for (int i = 0; i < count; i++) {
        engine->served[i] = engine->queue;
        engine->queue->granted_rows = 1;
        engine->queue = engine->queue->next;
    }
    return count;
}

static int unmet_rows(const tl_request *request) {
    return request_wanted_rows(request) - request->granted_rows;
}

// Prompts share the spare rows evenly, so that a short one never waits for a long one.
static void share_spare_rows(tl_request **requests, int count, int spare) {
    while (spare > 0) {
        int hungry = 0;
        for (int i = 0; i < count; i++) {
            hungry += unmet_rows(requests[i]) > 0;
        }
        if (hungry == 0) {
            return;
        }
        const int share = MAX(spare / hungry, 1);
        for (int i = 0; i < count && spare > 0; i++) {
            const int more = MIN(share, unmet_rows(requests[i]));
            requests[i]->granted_rows += more;
            spare -= more;
        }
    }
}

static tl_status score_rows(tl_engine *engine, tl_request **requests, int count, tl_error *error) {
    int row_count = 0;
    size_t logit_rows = 0;
    for (int i = 0; i < count; i++) {
        logit_rows += (size_t)request_propose(requests[i], engine->rows, row_count);
        row_count += requests[i]->granted_rows;
    }
    const size_t width = (size_t)engine->model->shape.vocabulary_size;
    if (!RESERVE(engine->logits, engine->logits_capacity, MAX(logit_rows, 1) * width)) {
        return FAIL_MEMORY(error);
    }
    return forward(engine->runner, engine->rows, row_count, engine->logits, error);
}

static void charge(tl_request *request, double milliseconds) {
    request_timings *timings = &request->timings;
    if (timings->past_prompt) {
        timings->generate_ms += milliseconds;
    } else {
        timings->prompt_ms += milliseconds;
    }
    timings->forward_passes++;
    timings->past_prompt = request->count > request->prompt_count;
}

// After a failure nothing has changed.
static tl_status run_pass(tl_engine *engine, tl_request **requests, int count, tl_error *error) {
    const double start = system_milliseconds();
    TRY(score_rows(engine, requests, count, error));
    const size_t width = (size_t)engine->model->shape.vocabulary_size;
    const float *logits = engine->logits;
    for (int i = 0; i < count; i++) {
        logits += (size_t)request_commit(requests[i], logits) * width;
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
    const int count = take_turns(engine);
    share_spare_rows(engine->served, count, engine->batch_size - count);
    if (count > 0 && run_pass(engine, engine->served, count, NULL) != TL_OK) {
        run_apart(engine, engine->served, count);
    }
    if (engine->live_count == 0) {  // an idle engine does not keep the logits of its busiest step
        free(engine->logits);
        engine->logits = NULL;
        engine->logits_capacity = 0;
    }
    return engine->live_count;
}

// The one decode loop. In a step, requests propose rows, the model scores them in one pass, and
// each request commits what its logits decide.
#include <stdlib.h>

#include "base/sizes.h"
#include "base/system.h"
#include "decode/request.h"

// Gives each request from the head of the queue the fewest rows that it can work with, and counts
// them off `*spare`. Those left out go first next time.
static int take_turns(tl_engine *engine, int *spare) {
    int count = 0;
    while ((size_t)count<engine->live_count && * spare> speculation_reserved_rows(engine->queue)) {
        *spare -= 1 + speculation_reserved_rows(engine->queue);
        engine->served[count++] = engine->queue;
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

static tl_status score_rows(tl_engine *engine, tl_request **requests, int count, tl_error *error) {
    size_t nodes = 0;
    TRY(plan_drafts(&nodes, engine, requests, count, error));
    if (!RESERVE(engine->masks, engine->masks_capacity, nodes * engine->choosing.words)) {
        return FAIL_MEMORY(error);
    }
    pass_rows pass = {engine->rows, .masks = engine->masks};
    bool has_prompt = false;
    for (int i = 0; i < count; i++) {
        TRY(request_propose(requests[i], &pass, error));
        has_prompt |= !requests[i]->timings.past_prompt;
    }
    if (!RESERVE(engine->logits, engine->logits_capacity,
                 MAX(pass.logit_count, 1) * engine->choosing.width)) {
        return FAIL_MEMORY(error);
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
    timings->past_prompt = request->count > request->prompt_count;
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
    int spare = engine->batch_size;
    const int count = take_turns(engine, &spare);
    share_spare_rows(engine->served, count, spare);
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

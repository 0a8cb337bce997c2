// Decides which requests hold pages.
#include "decode/queue.h"

#include "decode/request.h"

void queue_join(tl_request *request) {
    request_queue *self = &request->engine->queue;
    request->place = PLACE_WAITING;
    request->previous = self->last;
    *(self->last ? &self->last->next : &self->first) = request;
    self->last = request;
    self->first_waiting = self->first_waiting ? self->first_waiting : request;
    self->live_count++;
}

void queue_leave(tl_request *request) {
    request_queue *self = &request->engine->queue;
    if (request->place == PLACE_RUNNING) {
        const size_t length = (size_t)request->cached.length;
        request_drop_pages(request);
        budget_trim_prefixes(request->engine, length);
        self->running_count--;
    }
    if (self->first_waiting == request) {
        self->first_waiting = request->next;
    }
    *(request->previous ? &request->previous->next : &self->first) = request->next;
    *(request->next ? &request->next->previous : &self->last) = request->previous;
    self->live_count--;
    request->place = PLACE_NONE;
}

size_t queue_needed_bytes(const tl_engine *engine) {
    const request_queue *self = &engine->queue;
    size_t bytes = 0;
    for (const tl_request *it = self->first; it != self->first_waiting; it = it->next) {
        bytes += request_needed_bytes(it);
    }
    return bytes;
}

// The need can fall as room is made: a page that the prefix cache gives up need not be copied.
static bool running_requests_fit(tl_engine *engine) {
    const size_t needed = queue_needed_bytes(engine);
    return budget_make_room(engine, needed) || budget_make_room(engine, queue_needed_bytes(engine));
}

// One request alone fits, or it would have been refused.
void queue_preempt(tl_engine *engine) {
    request_queue *self = &engine->queue;
    while (!running_requests_fit(engine) && self->running_count > 1) {
        tl_request *youngest = self->first_waiting ? self->first_waiting->previous : self->last;
        request_drop_pages(youngest);
        youngest->place = PLACE_WAITING;
        self->first_waiting = youngest;
        self->running_count--;
        self->preemptions++;
    }
}

static bool awaits_another(const request_queue *self, const tl_request *request) {
    for (const tl_request *it = self->first; it != request; it = it->next) {
        if (request_gains_from(request, it)) {
            return true;
        }
    }
    return false;
}

// Each that already runs is left a page to grow into, or the newcomer would soon be sent back.
static bool find_room(tl_engine *engine, const tl_request *request) {
    const size_t running = engine->queue.running_count;
    const size_t needed = queue_needed_bytes(engine) + request_needed_bytes(request);
    const size_t margin = running * budget_bytes_for(engine, 1);
    const bool roomy = budget_live_bytes(engine) + needed + margin <= engine->budget.limit;
    return (roomy && budget_make_room(engine, needed)) || running == 0;
}

tl_request *queue_admit(tl_engine *engine) {
    request_queue *self = &engine->queue;
    tl_request *request = self->first_waiting;
    if (!request) {
        return NULL;
    }
    request_take_pages(request);
    if (awaits_another(self, request) || !find_room(engine, request)) {
        request_drop_pages(request);
        return NULL;
    }
    if (request->timings.forward_passes == 0) {
        request->reused_count = (size_t)request->cached.length;
    }
    request->place = PLACE_RUNNING;
    self->first_waiting = request->next;
    self->running_count++;
    return request;
}

// Steps the engine. This thread never waits for a client: it leaves pieces in a job and moves on.
#include "worker.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "clock.h"

struct job {
    worker *owner;
    exchange *work;  // NULL until it is submitted
    int wake;        // an eventfd, so that its thread can watch it and a socket at once
    double arrival;
    atomic_bool abandoned;

    // Under the worker's lock.
    job_state state;
    piece_list pieces;

    // The engine's thread's, once it has been taken from `arrivals`.
    job *next;
    size_t submitted;  // of its requests
    size_t live;       // of those
    int64_t generated;
};

struct worker {
    tl_engine *engine;
    int parallel;
    int places;
    metrics *counters;
    pthread_t thread;
    atomic_bool cut_off;
    job *jobs;  // the engine's thread's, oldest first

    pthread_mutex_t lock;
    pthread_cond_t arrived;
    pthread_cond_t ended;
    job *arrivals;
    bool stopping;
};

static job **end_of(job **list) {
    while (*list) {
        list = &(*list)->next;
    }
    return list;
}

// Once the state is not JOB_LIVE and the lock is released, the job may be freed.
static void publish(job *self, piece_list *pieces, job_state state) {
    worker *owner = self->owner;
    pthread_mutex_lock(&owner->lock);
    pieces_move(&self->pieces, pieces);
    self->state = state;
    eventfd_write(self->wake, 1);
    if (state != JOB_LIVE) {
        owner->counters->values[METRIC_REQUESTS_OPEN]--;
        pthread_cond_broadcast(&owner->ended);
    }
    pthread_mutex_unlock(&owner->lock);
}

static void count_tokens(job *self) {
    metrics *counters = self->owner->counters;
    int64_t generated = 0;
    for (size_t i = 0; i < self->submitted; i++) {
        generated += tl_request_get(exchange_request(self->work, i), TL_REQUEST_COMPLETION_TOKENS);
    }
    if (self->generated == 0 && generated > 0) {
        histogram_add(&counters->first_token, seconds_now() - self->arrival);
    }
    counters->values[METRIC_COMPLETION_TOKENS] += generated - self->generated;
    self->generated = generated;
}

static void wind_up(job *self, job_state state) {
    metrics *counters = self->owner->counters;
    for (size_t i = 0; i < exchange_request_count(self->work); i++) {
        tl_request *request = exchange_request(self->work, i);
        tl_request_cancel(request);
        if (i < self->submitted) {
            counters->values[METRIC_PROMPT_TOKENS] +=
                tl_request_get(request, TL_REQUEST_PROMPT_TOKENS);
            counters->values[METRIC_CACHED_TOKENS] +=
                tl_request_get(request, TL_REQUEST_CACHED_TOKENS);
        }
    }
    counters->values[METRIC_ABANDONED] += state == JOB_ABANDONED;
    if (state == JOB_FINISHED) {
        histogram_add(&counters->duration, seconds_now() - self->arrival);
    }
}

static job_state state_of(job *self) {
    self->live = 0;
    for (size_t i = 0; i < self->submitted; i++) {
        self->live += tl_request_finish_reason(exchange_request(self->work, i)) == TL_FINISH_NONE;
    }
    if (self->live == 0 && self->submitted == exchange_request_count(self->work)) {
        return JOB_FINISHED;
    }
    if (self->abandoned) {
        return JOB_ABANDONED;
    }
    return self->owner->cut_off ? JOB_CUT_OFF : JOB_LIVE;
}

// Hands out what the last step generated, and lets go of the jobs that have ended.
static void tend_jobs(worker *self) {
    for (job **link = &self->jobs; *link;) {
        job *current = *link;
        piece_list pieces = {0};
        for (size_t i = 0; i < current->submitted && exchange_streams(current->work); i++) {
            exchange_read(current->work, i, &pieces);
        }
        count_tokens(current);
        const job_state state = state_of(current);
        if (state == JOB_LIVE) {
            link = &current->next;
        } else {
            wind_up(current, state);
            *link = current->next;
        }
        if (state != JOB_LIVE || pieces.first || pieces.failed) {
            publish(current, &pieces, state);
        }
    }
}

// The oldest of those with the fewest live requests, so that a long list of prompts neither
// starves nor shuts others out.
static job *next_to_admit(const worker *self) {
    job *best = NULL;
    for (job *current = self->jobs; current; current = current->next) {
        if (current->submitted < exchange_request_count(current->work) && !current->abandoned &&
            (!best || current->live < best->live)) {
            best = current;
        }
    }
    return best;
}

static void admit(worker *self) {
    int64_t sequences = tl_engine_get(self->engine, TL_ENGINE_RUNNING) +
                        tl_engine_get(self->engine, TL_ENGINE_WAITING);
    for (job *next; sequences < self->parallel && (next = next_to_admit(self)); next->live++) {
        tl_request *request = exchange_request(next->work, next->submitted++);
        tl_request_submit(request);
        sequences += (int64_t)tl_request_sequence_count(request);
    }
}

static void update_gauges(const worker *self) {
    _Atomic int64_t *values = self->counters->values;
    int64_t waiting = 0;
    for (const job *current = self->jobs; current; current = current->next) {
        waiting += current->submitted == 0;
    }
    values[METRIC_REQUESTS_WAITING] = waiting;
    values[METRIC_SEQUENCES_RUNNING] = tl_engine_get(self->engine, TL_ENGINE_RUNNING);
    values[METRIC_SEQUENCES_WAITING] = tl_engine_get(self->engine, TL_ENGINE_WAITING);
    values[METRIC_KV_LIMIT] = tl_engine_get(self->engine, TL_ENGINE_KV_BYTES_LIMIT);
    values[METRIC_KV_LIVE] = tl_engine_get(self->engine, TL_ENGINE_KV_BYTES_LIVE);
    values[METRIC_KV_CACHED] = tl_engine_get(self->engine, TL_ENGINE_KV_BYTES_CACHED);
    values[METRIC_PREEMPTIONS] = tl_engine_get(self->engine, TL_ENGINE_PREEMPTIONS);
}

// False once the worker is stopping.
static bool wait_for_jobs(worker *self) {
    update_gauges(self);
    pthread_mutex_lock(&self->lock);
    while (!self->jobs && !self->arrivals && !self->stopping) {
        pthread_cond_wait(&self->arrived, &self->lock);
    }
    *end_of(&self->jobs) = self->arrivals;
    self->arrivals = NULL;
    pthread_mutex_unlock(&self->lock);
    return self->jobs != NULL;
}

static void *run(void *argument) {
    worker *self = argument;
    while (wait_for_jobs(self)) {
        admit(self);
        tl_engine_step(self->engine);
        tend_jobs(self);
    }
    return NULL;
}

worker *worker_start(tl_engine *engine, int parallel, int queue, metrics *counters) {
    worker *self = malloc(sizeof *self);
    if (!self) {
        return NULL;
    }
    *self = (worker){
        .engine = engine,
        .parallel = parallel,
        .places = parallel + queue,
        .counters = counters,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .arrived = PTHREAD_COND_INITIALIZER,
        .ended = PTHREAD_COND_INITIALIZER,
    };
    update_gauges(self);
    if (pthread_create(&self->thread, NULL, run, self) != 0) {
        free(self);
        return NULL;
    }
    return self;
}

void worker_cut_off(worker *self) {
    self->cut_off = true;
}

void worker_free(worker *self) {
    if (!self) {
        return;
    }
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_cond_signal(&self->arrived);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    free(self);
}

bool job_new(job **out, worker *owner, refusal *why) {
    *out = NULL;
    _Atomic int64_t *open = &owner->counters->values[METRIC_REQUESTS_OPEN];
    pthread_mutex_lock(&owner->lock);
    const bool has_room = *open < owner->places;
    *open += has_room;
    pthread_mutex_unlock(&owner->lock);
    if (!has_room) {
        return REFUSE_AS(why, 429, "queue_full", "%d requests are open, which is the limit",
                         owner->places);
    }
    job *self = malloc(sizeof *self);
    const int wake = self ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
    if (wake < 0) {
        --*open;
        free(self);
        return REFUSE_AS(why, 503, NULL, "the server is out of memory or file descriptors");
    }
    *self = (job){.owner = owner, .wake = wake, .arrival = seconds_now()};
    *out = self;
    return true;
}

void job_submit(job *self, exchange *work) {
    worker *owner = self->owner;
    self->work = work;
    pthread_mutex_lock(&owner->lock);
    *end_of(&owner->arrivals) = self;
    pthread_cond_signal(&owner->arrived);
    pthread_mutex_unlock(&owner->lock);
}

job_state job_wait(job *self, int socket, piece_list *out) {
    struct pollfd watched[] = {{self->wake, POLLIN, 0}, {socket, POLLRDHUP, 0}};
    while (poll(watched, 2, -1) <= 0) {
    }
    eventfd_t ignored = 0;
    eventfd_read(self->wake, &ignored);
    pthread_mutex_lock(&self->owner->lock);
    pieces_move(out, &self->pieces);
    const job_state state = self->state;
    pthread_mutex_unlock(&self->owner->lock);
    return state == JOB_LIVE && watched[1].revents ? JOB_ABANDONED : state;
}

void job_free(job *self) {
    if (!self) {
        return;
    }
    worker *owner = self->owner;
    self->abandoned = true;
    pthread_mutex_lock(&owner->lock);
    owner->counters->values[METRIC_REQUESTS_OPEN] -= !self->work;
    while (self->work && self->state == JOB_LIVE) {
        pthread_cond_wait(&owner->ended, &owner->lock);
    }
    pthread_mutex_unlock(&owner->lock);
    pieces_free(&self->pieces);
    close(self->wake);
    free(self);
}

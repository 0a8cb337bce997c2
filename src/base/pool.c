// A work-stealing pool. A loop waits for its tasks, not for every thread, so a thread that the
// system has put aside delays nobody.
#include "base/pool.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
    SPINS_PER_YIELD = 512,
    YIELDS_BEFORE_SLEEP = 200,  // a few milliseconds: longer than the gap between two passes
};

typedef struct worker {
    alignas(CACHE_LINE) _Atomic uint64_t share;  // unclaimed tasks: end << 32 | first
    pool *owner;
    pthread_t handle;
} worker;

struct pool {
    alignas(CACHE_LINE) atomic_uint round;
    pool_task task;  // read only by a thread that holds a task, which keeps the round open
    void *context;
    int size;
    atomic_bool closing;
    atomic_int sleepers;
    alignas(CACHE_LINE) atomic_int finished;
    alignas(CACHE_LINE) pthread_mutex_t lock;
    pthread_cond_t wake;
    worker workers[];
};

static void relax(unsigned spins) {
    if (spins % SPINS_PER_YIELD == 0) {
        sched_yield();
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");  // `yield` does nothing on a core with one thread
#endif
}

// Returns a task from the front or the back of a share, or -1.
static int claim(worker *from, bool front) {
    uint64_t share = atomic_load(&from->share);
    while ((uint32_t)share < share >> 32) {
        const uint64_t rest = front ? share + 1 : share - (UINT64_C(1) << 32);
        if (atomic_compare_exchange_weak(&from->share, &share, rest)) {
            return (int)(uint32_t)(front ? share : rest >> 32);
        }
    }
    return -1;
}

// Runs tasks until none is unclaimed, and returns how many.
static int work(pool *self, int thread) {
    int done = 0;
    for (int step = 0; step < self->size; step++) {
        worker *from = &self->workers[(thread + step) % self->size];
        for (int task = claim(from, step == 0); task >= 0; task = claim(from, step == 0)) {
            self->task(self->context, task, thread);
            done++;
        }
    }
    return done;
}

static unsigned await_round(pool *self, unsigned seen) {
    for (unsigned spins = 1; spins < SPINS_PER_YIELD * YIELDS_BEFORE_SLEEP; spins++) {
        const unsigned round = atomic_load(&self->round);
        if (round != seen) {
            return round;
        }
        relax(spins);
    }
    pthread_mutex_lock(&self->lock);
    atomic_fetch_add(&self->sleepers, 1);
    while (atomic_load(&self->round) == seen) {
        pthread_cond_wait(&self->wake, &self->lock);
    }
    atomic_fetch_sub(&self->sleepers, 1);
    pthread_mutex_unlock(&self->lock);
    return atomic_load(&self->round);
}

static void start_round(pool *self) {
    atomic_fetch_add(&self->round, 1);
    if (atomic_load(&self->sleepers) > 0) {
        pthread_mutex_lock(&self->lock);
        pthread_cond_broadcast(&self->wake);
        pthread_mutex_unlock(&self->lock);
    }
}

static void *serve(void *argument) {
    worker *me = argument;
    pool *self = me->owner;
    for (unsigned seen = 0;;) {
        seen = await_round(self, seen);
        if (atomic_load(&self->closing)) {
            return NULL;
        }
        const int done = work(self, (int)(me - self->workers));
        if (done > 0) {
            atomic_fetch_add(&self->finished, done);
        }
    }
}

static int create_workers(pool *self, int threads) {
    int cause = 0;
    while (self->size < threads && cause == 0) {
        worker *next = &self->workers[self->size];
        next->owner = self;
        cause = pthread_create(&next->handle, NULL, serve, next);
        self->size += cause == 0;
    }
    return cause;
}

// Signals stay with the application's own threads.
static int start_workers(pool *self, int threads) {
#ifdef _WIN32
    return create_workers(self, threads);
#else
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int cause = create_workers(self, threads);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
#endif
}

tl_status pool_new(pool **out, int threads, tl_error *error) {
    const size_t bytes = sizeof(pool) + (size_t)threads * sizeof(worker);
    pool *self = lines_allocate(bytes);
    if (!self) {
        return FAIL_MEMORY(error);
    }
    memset(self, 0, bytes);
    self->size = 1;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->wake, NULL);
    const int cause = start_workers(self, threads);
    if (cause != 0) {
        pool_free(self);
        return FAIL(error, TL_ERR_MEMORY, "cannot start %d threads: %s", threads, strerror(cause));
    }
    *out = self;
    return TL_OK;
}

void pool_free(pool *self) {
    if (!self) {
        return;
    }
    atomic_store(&self->closing, true);
    start_round(self);
    for (int i = 1; i < self->size; i++) {
        pthread_join(self->workers[i].handle, NULL);
    }
    pthread_cond_destroy(&self->wake);
    pthread_mutex_destroy(&self->lock);
    lines_free(self);
}

int pool_size(const pool *self) {
    return self->size;
}

void pool_run(pool *self, pool_task task, void *context, int count) {
    if (self->size == 1 || count <= 1) {
        for (int i = 0; i < count; i++) {
            task(context, i, 0);
        }
        return;
    }
    self->task = task;
    self->context = context;
    atomic_store_explicit(&self->finished, 0, memory_order_relaxed);
    uint64_t first = 0;
    for (int i = 0; i < self->size; i++) {
        const uint64_t end = (uint64_t)count * (uint64_t)(i + 1) / (uint64_t)self->size;
        atomic_store_explicit(&self->workers[i].share, end << 32 | first, memory_order_release);
        first = end;
    }
    start_round(self);
    const int others = count - work(self, 0);
    for (unsigned spins = 1; atomic_load(&self->finished) < others; spins++) {
        relax(spins);
    }
}

// The thread pool runs every task once, however its threads are scheduled.
#include <stdatomic.h>
#include <unistd.h>

#include "base/pool.h"
#include "support/testing.h"

enum { MOST_TASKS = 257, MOST_THREADS = 33, PATIENCE_MS = 20000 };

typedef struct tally {
    int threads;
    int runs[MOST_TASKS];  // not atomic: the pool itself must make the writes visible
    atomic_bool busy[MOST_THREADS];
    atomic_int clashes;
} tally;

static void count_task(void *context, int task, int thread) {
    tally *self = context;
    if (thread < 0 || thread >= self->threads || atomic_exchange(&self->busy[thread], true)) {
        atomic_fetch_add(&self->clashes, 1);
        return;
    }
    self->runs[task]++;
    atomic_store(&self->busy[thread], false);
}

static void run_rounds(int threads, int rounds) {
    pool *workers = NULL;
    ASSERT_OK(pool_new(&workers, threads, &error));
    assert_int_equal(pool_size(workers), threads);
    for (int round = 0; round < rounds; round++) {
        const int count = round * 7 % MOST_TASKS;
        tally seen = {.threads = threads};
        pool_run(workers, count_task, &seen, count);
        assert_int_equal(atomic_load(&seen.clashes), 0);
        for (int task = 0; task < MOST_TASKS; task++) {
            assert_int_equal(seen.runs[task], task < count);
        }
    }
    pool_free(workers);
}

TEST(every_task_runs_once_in_each_of_many_rounds) {
    for (int threads = 1; threads <= 3; threads++) {
        run_rounds(threads, 10000);
    }
}

TEST(more_threads_than_cores_still_finish) {
    run_rounds(MOST_THREADS, 500);
}

typedef struct meeting {
    int awaited;
    atomic_int arrived;
    atomic_int gave_up;
} meeting;

// Waits until `awaited` tasks have started, which only other threads can bring about.
static void wait_for_others(meeting *self) {
    for (int waited = 0; atomic_load(&self->arrived) < self->awaited; waited++) {
        if (waited == PATIENCE_MS) {
            atomic_fetch_add(&self->gave_up, 1);
            return;
        }
        usleep(1000);
    }
}

static void meet(void *context, int task, int thread) {
    (void)task;
    (void)thread;
    meeting *self = context;
    atomic_fetch_add(&self->arrived, 1);
    wait_for_others(self);
}

static void stall_first_task(void *context, int task, int thread) {
    (void)thread;
    meeting *self = context;
    atomic_fetch_add(&self->arrived, 1);
    if (task == 0) {
        wait_for_others(self);
    }
}

TEST(sleeping_threads_wake_for_work_and_for_the_end) {
    pool *workers = NULL;
    ASSERT_OK(pool_new(&workers, 3, &error));
    for (int round = 0; round < 3; round++) {
        meeting all = {.awaited = 3};
        pool_run(workers, meet, &all, all.awaited);
        assert_int_equal(atomic_load(&all.gave_up), 0);
        usleep(150 * 1000);
    }
    pool_free(workers);
}

TEST(others_take_over_the_share_of_a_stalled_thread) {
    pool *workers = NULL;
    ASSERT_OK(pool_new(&workers, 2, &error));
    meeting all = {.awaited = 40};
    pool_run(workers, stall_first_task, &all, all.awaited);
    assert_int_equal(atomic_load(&all.gave_up), 0);
    pool_free(workers);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once_in_each_of_many_rounds),
        cmocka_unit_test(more_threads_than_cores_still_finish),
        cmocka_unit_test(sleeping_threads_wake_for_work_and_for_the_end),
        cmocka_unit_test(others_take_over_the_share_of_a_stalled_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

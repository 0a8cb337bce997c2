// The engine's thread, and the jobs that connections hand to it.
#ifndef SERVER_WORKER_H
#define SERVER_WORKER_H

#include "metrics.h"
#include "openai/exchange.h"

typedef struct worker worker;

// An exchange on its way through the engine. It belongs to the thread that made it.
typedef struct job job;

// NULL if no thread can be started.
worker *worker_start(tl_engine *engine, int parallel, int queue, metrics *counters);

// Ends every job, and each later one, before it is done.
void worker_cut_off(worker *self);

// Every job must have been freed.
void worker_free(worker *self);

// Takes a place in the queue, before any work is spent on the request.
bool job_new(job **out, worker *owner, refusal *why);

// From here until the job has ended, only exchange_stream_start and _pieces may see `work`.
void job_submit(job *self, exchange *work);

typedef enum job_state {
    JOB_LIVE,
    JOB_FINISHED,
    JOB_CUT_OFF,
    JOB_ABANDONED,
} job_state;

// Waits until there are pieces, which a streamed job adds to `out`, or until the job ends. If the
// peer of `socket` leaves first, it is abandoned.
job_state job_wait(job *self, int socket, piece_list *out);

// Abandons a live job, and waits for the engine's thread to let go of it.
void job_free(job *self);

#endif

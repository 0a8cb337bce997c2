// The live requests in the order of their arrival: first those that run, and so hold pages, then
// those that wait. The oldest always runs, so every request ends.
#ifndef DECODE_QUEUE_H
#define DECODE_QUEUE_H

#include "tokenloom/engine.h"

typedef enum queue_place {
    PLACE_NONE,  // not yet submitted, or finished
    PLACE_WAITING,
    PLACE_RUNNING,
} queue_place;

// Starts as {0}.
typedef struct request_queue {
    tl_request *first;
    tl_request *last;
    tl_request *first_waiting;
    size_t live_count;
    size_t running_count;
    size_t preemptions;
} request_queue;

void queue_join(tl_request *request);

// Its pages go to the prefix cache.
void queue_leave(tl_request *request);

// The memory that the running requests need to reach their next tokens.
size_t queue_needed_bytes(const tl_engine *engine);

// Sends the youngest back to wait until the others have that memory.
void queue_preempt(tl_engine *engine);

// Lets the first that waits run, and returns it. NULL if there is none or it must wait on.
tl_request *queue_admit(tl_engine *engine);

#endif

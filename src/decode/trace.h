// For each step of a request: what the model wanted, what was allowed and what was chosen.
#ifndef DECODE_TRACE_H
#define DECODE_TRACE_H

#include "base/buffer.h"
#include "decode/choice.h"

typedef struct trace_step {
    tl_token top;  // by the raw logits
    float top_logit;
    bool top_allowed;
    tl_token token;
    float logit;
    size_t rank;           // from 0, by the raw logits
    size_t allowed_count;  // before finishing narrows it
    bool accepting_before;
    bool accepting_after;
    bool ended;
    bool finishing;
    bool steered;
} trace_step;

// Starts as {0}, which records nothing.
typedef struct trace {
    bool wanted;
    bool guided;
    trace_step *steps;
    size_t count;
    size_t capacity;
} trace;

// Call before the guide takes the token, and trace_close after.
tl_status trace_add(trace *self, choice_memory *memory, const position *at, const choice *chosen,
                    tl_error *error);
void trace_close(trace *self, const position *at, bool ended);

// Appends the steps as a JSON list.
bool trace_write(buffer *out, const trace *self);

#endif

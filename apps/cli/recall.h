// How much of a conversation the model is shown.
#ifndef CLI_RECALL_H
#define CLI_RECALL_H

#include <jansson.h>

#include "arguments.h"

bool has_system_message(const json_t *messages);

// Prepares the next answer to `messages` without their `*dropped` oldest turns, and raises that
// number if the rest would leave too little room. The system message and the last turn stay.
tl_status recall_prepare(tl_request **out, size_t *dropped, tl_engine *engine,
                         const json_t *messages, const arguments *given, tl_error *error);

#endif

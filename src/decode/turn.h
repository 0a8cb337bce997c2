// The next turn of a conversation: its prompt, and the form of its answer.
#ifndef DECODE_TURN_H
#define DECODE_TURN_H

#include "chat/answer_form.h"
#include "decode/options.h"
#include "model/model.h"

// Starts as {0}.
typedef struct turn {
    tl_token *tokens;
    size_t count;
    answer_form *form;
    tl_options *options;  // the caller's, with the conversation's tools, and the form if it matters
} turn;

// The caller frees the turn after a failure too.
tl_status turn_start(turn *self, const tl_model *model, const char *conversation, size_t size,
                     const tl_options *options, tl_error *error);

// Changes the tools and messages of a recorded conversation, in place, as turn_start does before it
// renders them. If it `ends_in_answer`, that has its calls as the model would have to write them.
tl_status turn_fit_recorded(json_t *variables, const tl_model *model, bool ends_in_answer,
                            tl_error *error);

void turn_free(turn *self);

#endif

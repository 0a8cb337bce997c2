// One record of a batch, from its text to its result line.
#ifndef CLI_BATCH_TASK_H
#define CLI_BATCH_TASK_H

#include "batch_input.h"
#include "openai/body.h"
#include "openai/exchange.h"

// What every task shares.
typedef struct task_setup {
    service with;
    body defaults;  // the command line's options
    bool plain;     // a record is a prompt, and not JSON
    bool raw;       // a prompt gets no chat template, unless its line says otherwise
} task_setup;

// A task is live while it has a request or a call. After that `result` is its whole line.
typedef struct task {
    tl_request *request;
    exchange *call;  // for a line in OpenAI's form
    text_buffer result;
    size_t number;  // among the records, from 1
    size_t line;
    uint64_t input_end;
    char *failure;   // what went wrong, or NULL
    bool cut_short;  // by max_tokens or the context
    int64_t prompt_tokens;
    int64_t completion_tokens;
} task;

// Submits the record, or ends the task at once with an error line.
void task_start(task *out, const task_setup *setup, const record *given, size_t number);

bool task_is_live(const task *self);

// Ends a live task if the engine has finished with it.
void task_collect(task *self);

void task_free(task *self);

/* For the two kinds of line. */

// Adds `, "name": ` and the field's value as it was written, or null.
void task_echo(task *self, const char *name, const tl_json_field *field);

// Notes the failure, and gives its message as a JSON string.
json_t *task_fail(task *self, const refusal *why);

void task_count(task *self, const tl_request *request);

// A line of our own form. Gives false and the reason if it cannot be submitted.
bool line_submit(tl_request **out, const task_setup *setup, const body *fields, refusal *why);

// A line of an OpenAI batch file. Its functions leave the result's closing brace to the caller.
bool call_is_meant(const body *fields);
void call_start(task *self, const task_setup *setup, const body *fields);
bool call_collect(task *self);

#endif

// What a batch tells its user on stderr: a bar, the first failures, and a summary.
#ifndef CLI_BATCH_PROGRESS_H
#define CLI_BATCH_PROGRESS_H

#include "batch_output.h"
#include "batch_task.h"

typedef struct batch_progress {
    const batch_input *input;
    const batch_output *output;
    bool on_terminal;
    bool drawn;
    double started;
    double last_drawn;
    size_t earlier_count;  // of the results that this run found
    uint64_t earlier_end;
    size_t failures;  // in this run
    size_t cut_short;
    int64_t prompt_tokens;
    int64_t completion_tokens;
} batch_progress;

void progress_start(batch_progress *out, const batch_input *input, const batch_output *output);

// Counts a task whose result has been written.
void progress_add(batch_progress *self, const task *done);

// Draws the bar if it is time to. It must be erased before anything else reaches the terminal.
void progress_draw(batch_progress *self);
void progress_erase(batch_progress *self);

void progress_summarize(batch_progress *self);

#endif

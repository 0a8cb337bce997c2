// Where a batch's results go. The file is its own journal: each line starts with the stamp of its
// request. Each function that gives an exit status also says what went wrong.
#ifndef CLI_BATCH_OUTPUT_H
#define CLI_BATCH_OUTPUT_H

#include "batch_input.h"

typedef enum output_mode { OUTPUT_NEW, OUTPUT_OVERWRITE, OUTPUT_RESUME } output_mode;

typedef struct batch_output {
    const char *path;  // NULL for stdout
    int descriptor;
    bool is_file;
    bool unused;   // created here, and not yet begun
    off_t size;    // of the whole lines that stay
    size_t count;  // of results, the earlier ones included
    size_t failures;
    uint64_t input_end;  // of the last result's request
} batch_output;

// Changes nothing in a file that exists. With OUTPUT_RESUME, reads `input` past the requests that
// it answers. The caller closes it either way.
int batch_output_open(batch_output *out, const char *path, output_mode mode, batch_input *input);

// Drops what the mode does not keep: the old results, or a torn last line.
int batch_output_begin(batch_output *self);

// Adds a line, which has its newline.
int batch_output_write(batch_output *self, const char *line, size_t size);

// Whether the reader of stdout has left.
bool batch_output_is_closed(const batch_output *self);

int batch_output_close(batch_output *self);

#endif

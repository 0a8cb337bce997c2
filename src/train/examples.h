// Training examples, read from JSON lines with `messages`, `prompt` and `completion`, or `text`.
#ifndef TRAIN_EXAMPLES_H
#define TRAIN_EXAMPLES_H

#include "model/model.h"
#include "tokenloom/data.h"

// A token that the model reads, and the next one if that belongs to an answer, else TL_NO_LABEL.
typedef struct example_row {
    tl_token token;
    tl_token target;
} example_row;

// An example ends at its last row with a target.
typedef struct example {
    size_t first_row;
    size_t length;
    size_t line;
} example;

// Starts as {0}.
typedef struct example_list {
    example_row *rows;
    size_t row_count;
    size_t row_capacity;
    example *items;
    size_t count;
    size_t capacity;
} example_list;

// Appends the examples of a file, of which there must be one. A failure names the file and line.
tl_status examples_read(example_list *self, const tl_model *model, const char *path,
                        tl_error *error);

void examples_free(example_list *self);

#endif

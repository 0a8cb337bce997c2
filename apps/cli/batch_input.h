// A file of requests or documents, cut into records as it arrives. A function that gives an exit
// status also says what went wrong.
#ifndef CLI_BATCH_INPUT_H
#define CLI_BATCH_INPUT_H

#include <stdint.h>
#include <sys/stat.h>

#include "openai/text.h"

enum { CHUNK_SIZE = 1 << 16, STAMP_SIZE = 96, FAULT_SIZE = 64 };

// One request as it was written. It lasts until the next is read.
typedef struct record {
    const char *text;  // with a NUL after it
    size_t size;
    size_t line;             // where it starts, from 1
    uint64_t end;            // bytes of input up to its end
    const char *fault;       // why it cannot be read, or NULL
    char stamp[STAMP_SIZE];  // how its result line starts: the line's number and a hash of the text
} record;

typedef enum input_form {
    FORM_UNKNOWN,
    FORM_LINES,
    FORM_ARRAY,    // of objects, laid out in any way
    FORM_OBJECTS,  // each over several lines, as jq prints them
} input_form;

typedef struct batch_input {
    const char *name;
    const char *item;  // what a fault calls a record, such as "request"
    size_t limit;      // of a record's bytes; the caller may raise it
    struct stat file;
    int descriptor;
    input_form form;
    bool plain;   // text, and not JSON
    bool opened;  // the array has begun
    bool ended;
    bool after_return;
    char chunk[CHUNK_SIZE + 1];  // with a NUL after `filled` bytes
    size_t filled;
    size_t used;
    uint64_t offset;  // of the chunk
    size_t line;
    record put_back;  // if it has a text

    // The record that is being gathered.
    text_buffer text;
    size_t first_line;  // 0 until it has begun
    size_t depth;
    bool too_long;
    bool quoted;
    bool escaped;
    char fault[FAULT_SIZE];
} batch_input;

typedef enum input_event { INPUT_RECORD, INPUT_PENDING, INPUT_END, INPUT_FAILED } input_event;

// `path` is "-" for stdin. The caller closes it either way.
int batch_input_open(batch_input *out, const char *path, const char *item, bool plain);
void batch_input_close(batch_input *self);

// Gives INPUT_PENDING if no whole record has come; with `wait`, only after a short while.
input_event batch_input_next(batch_input *self, record *out, bool wait);

// Makes the record that was just read the next one again.
void batch_input_put_back(batch_input *self, const record *last);

#endif

// Splits the stream of an answer into reasoning, content and calls, holding back what may be the
// start of a marker. It trusts the guide for the syntax of calls.
#ifndef CHAT_READER_H
#define CHAT_READER_H

#include "chat/answer_form.h"

typedef enum reader_phase {
    READ_START,  // thinking may open
    READ_THINKING,
    READ_GAP,
    READ_CONTENT_START,  // calls may open, here only
    READ_CONTENT,
    READ_BEFORE_NAME,
    READ_NAME,
    READ_AFTER_NAME,
    READ_ARGUMENTS,
} reader_phase;

typedef struct tool_call {
    buffer name;
    buffer arguments;
} tool_call;

// A function that returns false ran out of memory.
typedef struct reader {
    const answer_form *form;
    reader_phase phase;
    buffer reasoning;
    buffer content;    // the caller may empty it
    tool_call *calls;  // those whose name is whole
    size_t call_count;
    size_t call_capacity;
    bool thought;  // the thinking has been closed
    size_t gap;    // newlines that were dropped after the thinking

    buffer held;     // in free text: whitespace, and then the start of a marker
    size_t matched;  // the size of that start
    size_t skipped;  // bytes still to come of a special token
    size_t depth;    // of brackets in the arguments
    bool quoted;
    bool escaped;
} reader;

// `form` must outlive the last push and the flush.
void reader_start(reader *self, const answer_form *form);

// Takes whole characters, and special tokens in the form's spelling.
bool reader_push(reader *self, const char *text, size_t size);

// Ends the stream. What may be the start of a marker is text, unless the answer was `cut` off.
bool reader_flush(reader *self, bool cut);

void reader_free(reader *self);

#endif

// Finds stop strings in a stream of text, holding back whatever may be the start of one.
#ifndef DECODE_STOP_H
#define DECODE_STOP_H

#include "base/arena.h"
#include "base/buffer.h"

// Says whether the stream may end after its first `size` bytes.
typedef struct stop_permit {
    bool (*ask)(void *context, size_t size);  // NULL for always
    void *context;
} stop_permit;

// Starts as {0}. A function that returns false ran out of memory.
typedef struct stop_filter {
    struct stop_string *strings;
    size_t count;
    size_t capacity;
    // The held text is always the start of a stop string, so it points into one.
    const char *held;
    size_t held_size;
    stop_permit permit;  // a string that it refuses is ordinary text
    size_t taken;        // bytes so far
    bool stopped;
    arena memory;
} stop_filter;

// Copies a string of at least one byte. All are added before the first push.
bool stop_filter_add(stop_filter *self, const char *text, size_t size);

// Takes more of the stream and appends to `out` what can no longer be part of a stop string.
// The first string to be completed (the longest, at a tie) sets `stopped`; it and all that follows
// are dropped. How the stream is cut into pushes changes nothing.
bool stop_filter_push(stop_filter *self, const char *text, size_t size, buffer *out);

// Ends the stream and appends what was held back.
bool stop_filter_flush(stop_filter *self, buffer *out);

// For a text that is not the stream: the size of the longest string, and whether one ends in its
// last `fresh` bytes.
size_t stop_filter_longest(const stop_filter *self);
bool stop_filter_finds(const stop_filter *self, const char *text, size_t size, size_t fresh);

void stop_filter_free(stop_filter *self);

#endif

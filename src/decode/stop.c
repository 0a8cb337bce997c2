// One Knuth-Morris-Pratt matcher for each stop string, so that time is linear in the stream.
#include "decode/stop.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"

typedef struct stop_string {
    const char *text;
    size_t size;
    size_t *borders;  // [n]: the longest proper start of text[0..n) that is also its end
    size_t matched;   // how many of its first bytes the stream ends with
} stop_string;

static size_t extend_match(const stop_string *string, size_t matched, char byte) {
    while (matched > 0 && string->text[matched] != byte) {
        matched = string->borders[matched];
    }
    return matched + (string->text[matched] == byte);
}

bool stop_filter_add(stop_filter *self, const char *text, size_t size) {
    const stop_string string = {
        .text = arena_copy(&self->memory, text, size),
        .size = size,
        .borders = arena_allocate(&self->memory, size + 1, sizeof(size_t)),
    };
    if (!string.text || !string.borders ||
        !RESERVE(self->strings, self->capacity, self->count + 1)) {
        return false;
    }
    for (size_t n = 2; n <= size; n++) {
        string.borders[n] = extend_match(&string, string.borders[n - 1], text[n - 1]);
    }
    self->strings[self->count++] = string;
    return true;
}

// The size of the longest string that `byte` completes, or 0.
static size_t take_byte(stop_filter *self, char byte) {
    const stop_permit permit = self->permit;
    size_t completed = 0;
    self->taken++;
    for (size_t i = 0; i < self->count; i++) {
        stop_string *string = &self->strings[i];
        string->matched = extend_match(string, string->matched, byte);
        if (string->matched < string->size) {
            continue;
        }
        if (!permit.ask || permit.ask(permit.context, self->taken - string->size)) {
            completed = MAX(completed, string->size);
        }
        string->matched = string->borders[string->size];
    }
    return completed;
}

static void hold_longest_match(stop_filter *self) {
    self->held_size = 0;
    for (size_t i = 0; i < self->count && !self->stopped; i++) {
        if (self->strings[i].matched > self->held_size) {
            self->held = self->strings[i].text;
            self->held_size = self->strings[i].matched;
        }
    }
}

bool stop_filter_push(stop_filter *self, const char *text, size_t size, buffer *out) {
    if (self->stopped) {
        return true;
    }
    size_t taken = 0;
    size_t completed = 0;
    while (taken < size && completed == 0) {
        completed = take_byte(self, text[taken++]);
    }
    self->stopped = completed > 0;

    const char *earlier = self->held;
    const size_t earlier_size = self->held_size;
    hold_longest_match(self);
    const size_t released = earlier_size + taken - completed - self->held_size;
    const size_t from_earlier = MIN(released, earlier_size);
    return buffer_append(out, earlier, from_earlier) &&
           buffer_append(out, text, released - from_earlier);
}

bool stop_filter_flush(stop_filter *self, buffer *out) {
    const size_t size = self->held_size;
    self->held_size = 0;
    return buffer_append(out, self->held, size);
}

size_t stop_filter_longest(const stop_filter *self) {
    size_t longest = 0;
    for (size_t i = 0; i < self->count; i++) {
        longest = MAX(longest, self->strings[i].size);
    }
    return longest;
}

bool stop_filter_finds(const stop_filter *self, const char *text, size_t size, size_t fresh) {
    bool found = false;
    for (size_t i = 0; i < self->count && size > 0; i++) {
        const stop_string *it = &self->strings[i];
        const size_t reach = MIN(size, fresh + it->size - 1);
        found = found || memmem(text + size - reach, reach, it->text, it->size);
    }
    return found;
}

void stop_filter_free(stop_filter *self) {
    free(self->strings);
    arena_free(&self->memory);
    *self = (stop_filter){0};
}

// One step for each byte and phase.
#include "chat/reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "tokenizer/spelling.h"

static bool takes_calls(const answer_form *form) {
    return form->rule >= CALLS_ALLOWED;
}

static reader_phase content_phase(const answer_form *form) {
    return takes_calls(form) && form->calls.only_at_start ? READ_CONTENT_START : READ_CONTENT;
}

void reader_start(reader *self, const answer_form *form) {
    *self = (reader){form, .phase = content_phase(form)};
    if (form->thinking_end) {
        self->phase = form->thinking_starts.count > 0 ? READ_START : READ_THINKING;
    }
}

static bool is_blank(char byte) {
    return byte == ' ' || byte == '\n' || byte == '\t' || byte == '\r';
}

// Special tokens give no text, and reasoning starts at its first visible character.
static bool emit(reader *self, const char *text, size_t size) {
    buffer *out = self->phase == READ_THINKING ? &self->reasoning : &self->content;
    for (const char *byte = text; byte != END_OF(text, size); byte++) {
        self->skipped = (uint8_t)*byte == SPELLING_LEAD ? SPELLING_SIZE : self->skipped;
        const bool leading = out == &self->reasoning && out->size == 0 && is_blank(*byte);
        if (self->skipped > 0) {
            self->skipped--;
        } else if (!leading && !buffer_append(out, byte, 1)) {
            return false;
        }
    }
    return true;
}

static void drop_held(reader *self) {
    buffer_truncate(&self->held, 0);
    self->matched = 0;
}

static bool release_held(reader *self) {
    const bool done = self->held.size == 0 || emit(self, self->held.data, self->held.size);
    drop_held(self);
    return done;
}

// Reads what was held again, in another phase.
static bool replay(reader *self, reader_phase phase, size_t last_bytes) {
    buffer held = self->held;
    self->held = (buffer){0};
    self->matched = 0;
    self->phase = phase;
    const bool done = reader_push(self, held.data + held.size - last_bytes, last_bytes);
    buffer_free(&held);
    return done;
}

typedef enum match { MATCH_NONE, MATCH_START, MATCH_WHOLE } match;

static match match_held(const reader *self, const string_list *strings) {
    match best = MATCH_NONE;
    for (size_t i = 0; i < strings->count && best != MATCH_WHOLE; i++) {
        const size_t size = strlen(strings->items[i]);
        if (size >= self->held.size &&
            !memcmp(strings->items[i], self->held.data, self->held.size)) {
            best = size == self->held.size ? MATCH_WHOLE : MATCH_START;
        }
    }
    return best;
}

static bool read_start(reader *self, char byte) {
    const bool thinks = self->phase == READ_START;
    const answer_form *form = self->form;
    if (!buffer_append(&self->held, &byte, 1)) {
        return false;
    }
    switch (match_held(self, thinks ? &form->thinking_starts : &form->triggers)) {
        case MATCH_NONE:
            return replay(self, thinks ? content_phase(form) : READ_CONTENT, self->held.size);
        case MATCH_WHOLE:
            return thinks ? replay(self, READ_THINKING, 0)
                          : replay(self, READ_BEFORE_NAME, self->held.size);
        default:
            return true;
    }
}

// Free text up to `marker`, without the whitespace before that.
static bool read_until(reader *self, char byte, const char *marker) {
    if (self->matched > 0 && byte != marker[self->matched] && !release_held(self)) {
        return false;
    }
    self->matched += byte == marker[self->matched];
    if (!buffer_append(&self->held, &byte, 1)) {
        return false;
    }
    if (self->matched == 0) {
        return is_blank(byte) || release_held(self);
    }
    if (marker[self->matched] != '\0') {
        return true;
    }
    self->thought |= self->phase == READ_THINKING;
    return self->phase == READ_THINKING ? replay(self, READ_GAP, 0)
                                        : replay(self, READ_BEFORE_NAME, self->matched);
}

static bool read_before_name(reader *self, char byte) {
    const char *marker = self->form->calls.before_name;
    const char *id = strchr(marker, FORMAT_ID[0]);
    marker = id ? id + 1 : marker;
    const size_t size = strlen(marker);
    buffer *held = &self->held;
    if (!buffer_append(held, &byte, 1)) {
        return false;
    }
    if (held->size >= size && memcmp(held->data + held->size - size, marker, size) == 0) {
        drop_held(self);
        self->phase = READ_NAME;
    }
    return true;
}

static bool read_name(reader *self, char byte) {
    if (byte != self->form->calls.after_name[0]) {
        return buffer_append(&self->held, &byte, 1);
    }
    if (!RESERVE(self->calls, self->call_capacity, self->call_count + 1)) {
        return false;
    }
    self->calls[self->call_count++] = (tool_call){.name = self->held};
    self->held = (buffer){0};
    self->phase = READ_AFTER_NAME;
    return true;
}

static bool read_arguments(reader *self, char byte) {
    if (self->escaped) {
        self->escaped = false;
    } else if (self->quoted) {
        self->escaped = byte == '\\';
        self->quoted = byte != '"';
    } else {
        self->quoted = byte == '"';
        self->depth += byte == '{';
        self->depth -= byte == '}';
    }
    self->phase = self->depth > 0 ? READ_ARGUMENTS : READ_BEFORE_NAME;
    return buffer_append(&self->calls[self->call_count - 1].arguments, &byte, 1);
}

static bool read_byte(reader *self, char byte) {
    const answer_form *form = self->form;
    if (self->phase == READ_GAP && (byte != '\n' || self->gap == MAX_GAP)) {
        self->phase = content_phase(form);
    }
    switch (self->phase) {
        case READ_START:
        case READ_CONTENT_START:
            return read_start(self, byte);
        case READ_THINKING:
            return read_until(self, byte, form->thinking_end);
        case READ_GAP:
            self->gap++;
            return true;
        case READ_CONTENT:
            return takes_calls(form) && !form->calls.only_at_start
                       ? read_until(self, byte, form->calls.trigger)
                       : emit(self, &byte, 1);
        case READ_BEFORE_NAME:
            return read_before_name(self, byte);
        case READ_NAME:
            return read_name(self, byte);
        case READ_AFTER_NAME:
            return byte != '{' || read_arguments(self, byte);
        case READ_ARGUMENTS:
            return read_arguments(self, byte);
    }
    return true;
}

bool reader_push(reader *self, const char *text, size_t size) {
    bool done = true;
    for (size_t i = 0; i < size && done; i++) {
        done = read_byte(self, text[i]);
    }
    return done;
}

bool reader_flush(reader *self, bool cut) {
    if (self->phase > READ_CONTENT) {
        return true;
    }
    const bool at_start = self->phase == READ_START || self->phase == READ_CONTENT_START;
    size_t kept = self->held.size - (cut ? self->matched : 0);
    // A guide has made the document whole, however much it looks like the start of a call.
    if (cut && at_start && !self->form->has_document && kept > 0) {
        kept = strspn(self->held.data, " \n");
    }
    buffer_truncate(&self->held, kept);
    return release_held(self);
}

void reader_free(reader *self) {
    for (size_t i = 0; i < self->call_count; i++) {
        buffer_free(&self->calls[i].name);
        buffer_free(&self->calls[i].arguments);
    }
    free(self->calls);
    buffer_free(&self->reasoning);
    buffer_free(&self->content);
    buffer_free(&self->held);
}

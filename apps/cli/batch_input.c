// Cuts a file or a pipe into lines, or into the items of a JSON array, in bounded memory.
#include "batch_input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console.h"
#include "input.h"

#define SPACES " \t\r\n"

enum { WAIT_MS = 100, ENCODING_BYTES = 4 };

static bool is_one_of(char byte, const char *set) {
    return byte != '\0' && strchr(set, byte);
}

// A JSON Lines file whose first line is a bad one must not be taken for another form.
static input_form form_of(const batch_input *self) {
    const char *end = self->chunk + self->filled;
    const char *first = input_after_bom(self->chunk);
    if (self->plain) {
        const bool enough = self->filled >= ENCODING_BYTES || strpbrk(first, "\r\n");
        return enough ? FORM_LINES : FORM_UNKNOWN;
    }
    first += strspn(first, SPACES);
    const char *second = first + (first < end);
    const size_t gap = strspn(second, SPACES);
    if (second + gap == end &&
        (self->filled < ENCODING_BYTES || is_one_of(*first, "[{") || first == end)) {
        return FORM_UNKNOWN;
    }
    if (*first == '[' && is_one_of(second[gap], "{]")) {
        return FORM_ARRAY;
    }
    const bool spread = *first == '{' && strcspn(second, "\r\n") < gap && second[gap] == '"';
    return spread ? FORM_OBJECTS : FORM_LINES;
}

static int settle_form(batch_input *self) {
    const char *start = self->chunk;
    const size_t seen = self->filled < ENCODING_BYTES ? self->filled : ENCODING_BYTES;
    if (input_check_start(start, self->plain, self->name) != EXIT_DONE) {
        return EXIT_FAILED;
    }
    if (strlen(start) < seen) {
        return input_check(start, seen, self->name);
    }
    self->form = form_of(self);
    if (self->form == FORM_UNKNOWN && (self->ended || self->filled == CHUNK_SIZE)) {
        self->form = FORM_LINES;
    }
    if (self->form != FORM_UNKNOWN) {
        self->used = (size_t)(input_after_bom(start) - start);
    }
    return EXIT_DONE;
}

// Until the form is known, nothing is used and the chunk only grows.
static int read_more(batch_input *self) {
    if (self->form != FORM_UNKNOWN) {
        self->offset += self->filled;
        self->filled = 0;
        self->used = 0;
    }
    const ssize_t size =
        read(self->descriptor, self->chunk + self->filled, CHUNK_SIZE - self->filled);
    if (size < 0) {
        return FAILURE("%s: %s", self->name, strerror(errno));
    }
    self->ended = size == 0;
    self->filled += (size_t)size;
    self->chunk[self->filled] = '\0';
    return self->form == FORM_UNKNOWN ? settle_form(self) : EXIT_DONE;
}

int batch_input_open(batch_input *out, const char *path, const char *item, bool plain) {
    const bool is_stdin = strcmp(path, "-") == 0;
    *out = (batch_input){.name = is_stdin ? "stdin" : path,
                         .item = item,
                         .plain = plain,
                         .limit = INPUT_LIMIT,
                         .line = 1};
    out->descriptor = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY);
    if (out->descriptor < 0 || fstat(out->descriptor, &out->file) != 0) {
        return FAILURE("%s: %s", out->name, strerror(errno));
    }
    // What is wrong with a whole file is said before a model is loaded for it.
    return S_ISREG(out->file.st_mode) || S_ISDIR(out->file.st_mode) ? read_more(out) : EXIT_DONE;
}

void batch_input_close(batch_input *self) {
    if (self->descriptor >= 0) {
        close(self->descriptor);
    }
    free(self->text.data);
}

static void keep(batch_input *self, char byte) {
    if (self->first_line == 0) {
        self->first_line = self->line;
        self->text.size = 0;
    }
    self->too_long = self->text.size == self->limit;
    if (!self->too_long) {
        text_add_bytes(&self->text, &byte, 1);
    }
}

// Each of these takes one byte, and says whether that ends a record.

static bool take_in_line(batch_input *self, char byte) {
    if (byte != '\n') {
        keep(self, byte);
    }
    return byte == '\n' && self->first_line > 0;
}

// No string holds a line break, so a missing quote spoils as little as it can.
static bool take_in_item(batch_input *self, char byte) {
    const bool outside = self->depth == 0 && !self->quoted;
    if (outside && is_one_of(byte, self->first_line > 0 ? ",]\n" : ",]" SPACES)) {
        self->form = byte == ']' ? FORM_LINES : self->form;
        return self->first_line > 0;
    }
    keep(self, byte);
    if (self->quoted) {
        self->quoted = byte != '\n' && (self->escaped || byte != '"');
        self->escaped = self->quoted && !self->escaped && byte == '\\';
        return false;
    }
    self->quoted = byte == '"';
    self->depth += byte == '{' || byte == '[';
    return is_one_of(byte, "}]") && self->depth > 0 && --self->depth == 0;
}

// CRLF and CR count as LF.
static bool take(batch_input *self, char byte) {
    const bool skipped = byte == '\n' && self->after_return;
    self->after_return = byte == '\r';
    if (skipped) {
        return false;
    }
    byte = self->after_return ? '\n' : byte;
    bool ends = false;
    if (self->form == FORM_LINES) {
        ends = take_in_line(self, byte);
    } else if (self->form == FORM_ARRAY && !self->opened) {
        self->opened = byte == '[';
    } else {
        ends = take_in_item(self, byte);
    }
    self->line += byte == '\n';
    return ends;
}

// FNV-1a. Results that are already on disk hold it, so it can never change.
static uint64_t hash_of(const char *text, size_t size) {
    uint64_t hash = 0xCBF29CE484222325U;
    for (size_t i = 0; i < size; i++) {
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001B3U;
    }
    return hash;
}

static const char *describe_fault(batch_input *self) {
    if (self->too_long) {
        snprintf(self->fault, sizeof self->fault, "a %s is limited to %zu MiB", self->item,
                 self->limit >> 20);
    } else if (self->depth > 0) {
        snprintf(self->fault, sizeof self->fault, "the input ends before this %s is closed",
                 self->item);
    } else {
        return "the input ends before its array is closed";
    }
    return self->fault;
}

// False if the record is blank. Files that were joined have a BOM where each began.
static bool hand_over(batch_input *self, record *out, bool cut) {
    text_add_bytes(&self->text, "", 1);
    if (self->text.failed) {
        return false;
    }
    out->text = input_after_bom(self->text.data);
    out->size = self->text.size - 1 - (size_t)(out->text - self->text.data);
    out->line = self->first_line;
    out->end = self->offset + self->used;
    out->fault = self->too_long || cut ? describe_fault(self) : NULL;
    snprintf(out->stamp, sizeof out->stamp, "{\"line\": %zu, \"input_hash\": \"%016" PRIx64 "\"",
             out->line, hash_of(out->text, out->size));
    self->first_line = 0;
    self->too_long = false;
    return out->fault || strspn(out->text, SPACES) < out->size;
}

static bool hand_over_rest(batch_input *self, record *out) {
    const bool cut = self->form == FORM_ARRAY || self->depth > 0;
    if (cut && self->first_line == 0) {
        keep(self, ' ');
    }
    const bool found = self->first_line > 0 && hand_over(self, out, cut);
    self->form = FORM_LINES;
    self->depth = 0;
    return found;
}

static bool find_record(batch_input *self, record *out) {
    while (self->form != FORM_UNKNOWN && self->used < self->filled) {
        if (take(self, self->chunk[self->used++]) && hand_over(self, out, false)) {
            return true;
        }
    }
    return self->ended && hand_over_rest(self, out);
}

void batch_input_put_back(batch_input *self, const record *last) {
    self->put_back = *last;
}

input_event batch_input_next(batch_input *self, record *out, bool wait) {
    if (self->put_back.text) {
        *out = self->put_back;
        self->put_back.text = NULL;
        return INPUT_RECORD;
    }
    while (!find_record(self, out)) {
        if (self->text.failed) {
            note("out of memory");
            return INPUT_FAILED;
        }
        if (self->ended) {
            return INPUT_END;
        }
        struct pollfd ready = {.fd = self->descriptor, .events = POLLIN};
        if (interrupted() || poll(&ready, 1, wait ? WAIT_MS : 0) <= 0) {
            return INPUT_PENDING;
        }
        if (read_more(self) != EXIT_DONE) {
            return INPUT_FAILED;
        }
    }
    return INPUT_RECORD;
}

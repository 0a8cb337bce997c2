// Cuts a mapped file into JSON values.
#include "train/records.h"

#include <errno.h>
#include <limits.h>

#include "base/file.h"
#include "base/foreign.h"
#include "base/sizes.h"
#include "tokenizer/lines.h"

enum { FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES };

typedef struct record_reader {
    line_reader lines;
    record_visitor visit;
    void *user;
    tl_error *error;
} record_reader;

// `*out` is NULL for malformed text.
static tl_status load(json_t **out, fragment text, size_t flags, json_error_t *cause,
                      tl_error *error) {
    errno = 0;
    *out = json_loadb(text.data, text.size, flags, cause);
    return !*out && errno == ENOMEM ? FAIL_MEMORY(error) : TL_OK;
}

static tl_status hand_over(const record_reader *self, json_t *record) {
    const tl_status status = self->visit(self->user, record, self->lines.number);
    json_decref(record);
    return status;
}

// Files that were joined have a BOM where each began.
static tl_status read_lines(record_reader *self) {
    for (fragment text; lines_next(&self->lines, &text);) {
        line_reader inner = lines_of(text.data, text.size);
        if (!lines_next(&inner, &text)) {
            continue;
        }
        json_error_t cause;
        json_t *record = NULL;
        TRY(load(&record, text, FLAGS, &cause, self->error));
        if (!record) {
            return FAIL(self->error, TL_ERR_FORMAT,
                        "column %d: %s; each line must be one JSON object", cause.column,
                        cause.text);
        }
        TRY(hand_over(self, record));
    }
    return TL_OK;
}

static void advance(line_reader *self, size_t size) {
    for (; size > 0; size--) {
        self->number += *self->next++ == '\n';
    }
}

// Passes over white space, and over `mark` if that comes next.
static bool skip_to(line_reader *self, char mark) {
    while (self->next < self->end && (is_blank(*self->next) || *self->next == '\n')) {
        advance(self, 1);
    }
    const bool found = self->next < self->end && *self->next == mark;
    advance(self, found);
    return found;
}

static tl_status read_array(record_reader *self) {
    line_reader *at = &self->lines;
    while (!skip_to(at, ']')) {
        json_error_t cause;
        const size_t size = MIN((size_t)(at->end - at->next), INT_MAX);
        json_t *record = NULL;
        TRY(load(&record, (fragment){.data = at->next, .size = size},
                 FLAGS | JSON_DISABLE_EOF_CHECK, &cause, self->error));
        if (!record) {
            at->number += (size_t)MAX(cause.line - 1, 0);
            return FAIL(self->error, TL_ERR_FORMAT, "%s", cause.text);
        }
        TRY(hand_over(self, record));
        advance(at, (size_t)cause.position);
        if (!skip_to(at, ',') && (at->next == at->end || *at->next != ']')) {
            return FAIL(self->error, TL_ERR_FORMAT, "expected a comma, or the end of the array");
        }
    }
    if (skip_to(at, '[') || at->next < at->end) {
        return FAIL(self->error, TL_ERR_FORMAT, "there is more after the end of the array");
    }
    return TL_OK;
}

static tl_status read_mapped(record_reader *self, mapped_file file, const char *path) {
    const char *foreign = file.size > 0 ? foreign_content(file.data, file.size) : NULL;
    if (foreign) {
        return FAIL(self->error, TL_ERR_FORMAT, "%s: it is %s", path, foreign);
    }
    self->lines = lines_of(file.data, file.size);
    line_reader ahead = {self->lines.next, self->lines.end, 1};
    const bool is_array = skip_to(&ahead, '[');
    self->lines = is_array ? ahead : self->lines;
    const tl_status status = is_array ? read_array(self) : read_lines(self);
    if (status != TL_OK) {
        error_prefix(self->error, "%s: line %zu", path, self->lines.number);
    }
    return status;
}

tl_status records_read(const char *path, record_visitor visit, void *user, tl_error *error) {
    mapped_file file;
    TRY(file_map(&file, path, error));
    record_reader reader = {.visit = visit, .user = user, .error = error};
    const tl_status status = read_mapped(&reader, file, path);
    file_unmap(&file);
    return status;
}

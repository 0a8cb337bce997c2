// Walks the lines of a text file as people save it.
#ifndef TOKENIZER_LINES_H
#define TOKENIZER_LINES_H

#include <string.h>

#include "base/bom.h"
#include "tokenizer/fragment.h"

typedef struct line_reader {
    const char *next;
    const char *end;
    size_t number;  // of the latest line, from 1
} line_reader;

static inline line_reader lines_of(const void *data, size_t size) {
    const char *text = data;
    const size_t mark = bom_size(text, size);
    return (line_reader){.next = text + mark, .end = text + size};
}

static inline bool is_blank(char letter) {
    return letter == ' ' || letter == '\t' || letter == '\r';
}

// Gives the next line that is not blank, without the blanks around it. False at the end.
static inline bool lines_next(line_reader *self, fragment *line) {
    while (self->next < self->end) {
        const char *start = self->next;
        const char *newline = memchr(start, '\n', (size_t)(self->end - start));
        const char *end = newline ? newline : self->end;
        self->next = newline ? newline + 1 : self->end;
        self->number++;
        while (end > start && is_blank(end[-1])) {
            end--;
        }
        while (start < end && is_blank(*start)) {
            start++;
        }
        if (start < end) {
            *line = (fragment){.data = start, .size = (size_t)(end - start)};
            return true;
        }
    }
    return false;
}

#endif

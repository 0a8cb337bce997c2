// The memory of a grammar, and its messages.
#include "guide/grammar/parts.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/sizes.h"

enum { MAX_PARTS = 2000000 };

size_t grammar_line(const grammar *self, size_t at) {
    size_t line = 1;
    char previous = 0;
    for (const char *byte = self->source; byte != END_OF(self->source, at); previous = *byte++) {
        line += *byte == '\r' || (*byte == '\n' && previous != '\r');
    }
    return line;
}

bool grammar_fail(grammar *self, tl_status status, size_t at, const char *format, ...) {
    if (self->status != TL_OK) {
        return false;
    }
    size_t column = 1;
    for (size_t i = at; i > 0 && self->source[i - 1] != '\n' && self->source[i - 1] != '\r'; i--) {
        column += (self->source[i - 1] & 0xC0) != 0x80;
    }
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    self->status = FAIL(self->error, status, "%s:%zu:%zu: %s", self->name, grammar_line(self, at),
                        column, cause);
    return false;
}

bool grammar_fail_memory(grammar *self) {
    self->status = self->status == TL_OK ? FAIL_MEMORY(self->error) : self->status;
    return false;
}

bool grammar_push(grammar *self, number_list *list, uint32_t number) {
    if (!RESERVE(list->items, list->capacity, list->count + 1)) {
        return grammar_fail_memory(self);
    }
    list->items[list->count++] = number;
    return true;
}

uint32_t grammar_add(grammar *self, const part *wanted, const uint32_t *children) {
    part made = *wanted;
    made.children = children ? (uint32_t)self->links.count : made.children;
    for (size_t i = 0; children && i < made.count; i++) {
        grammar_push(self, &self->links, children[i]);
    }
    if (self->count == MAX_PARTS) {
        grammar_fail(self, TL_ERR_LIMIT, made.at, "the grammar has more than 2,000,000 parts");
    } else if (!RESERVE(self->parts, self->capacity, self->count + 1)) {
        grammar_fail_memory(self);
    }
    if (self->status != TL_OK) {
        return 0;
    }
    self->parts[self->count] = made;
    return (uint32_t)self->count++;
}

size_t grammar_group_end(const grammar *self, size_t start) {
    const uint32_t *members = self->grouped.items;
    size_t end = start + 1;
    while (end < self->grouped.count &&
           self->parts[members[end]].group == self->parts[members[start]].group) {
        end++;
    }
    return end;
}

void grammar_free(grammar *self) {
    free(self->parts);
    free(self->links.items);
    buffer_free(&self->texts);
    free(self->grouped.items);
}

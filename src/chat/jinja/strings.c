// Building, searching and cutting strings.
#include "chat/jinja/strings.h"

#include <stdarg.h>
#include <stdio.h>
#include <utf8proc.h>

#include "base/sizes.h"
#include "chat/jinja/collections.h"
#include "tokenizer/characters.h"

value string_over(const char *bytes, size_t size) {
    uint8_t bits = 0;
    for (size_t i = 0; i < size; i++) {
        bits |= (uint8_t)bytes[i];
    }
    return (value){.kind = IS_STRING, .bytes = bytes, .size = size, .wide = bits >= 0x80};
}

value string_of(const char *text) {
    return string_over(text, strlen(text));
}

void string_append(machine *m, value *self, value tail) {
    machine_spend(m, 1);
    if (self->size == 0) {
        *self = tail;
    } else if (tail.size > 0) {
        window_join(m, self, tail);
        self->wide |= tail.wide;
    }
    self->markup = false;
}

void string_append_text(machine *m, value *self, const char *lasting_text) {
    string_append(m, self, string_of(lasting_text));
}

void string_append_copy(machine *m, value *self, const char *bytes, size_t size, bool untrusted) {
    if (self->size == 0) {  // it would borrow the bytes
        bytes = memcpy(machine_allocate(m, size, 1), bytes, size);
    }
    value tail = string_over(bytes, size);
    tail.untrusted = untrusted;
    string_append(m, self, tail);
}

void string_append_code(machine *m, value *self, int32_t code, bool untrusted) {
    if (!utf8proc_codepoint_valid(code)) {
        REFUSE(m, "U+%04X is not a character", (unsigned)code);
    }
    uint8_t bytes[4];
    const size_t size = (size_t)utf8proc_encode_char(code, bytes);
    string_append_copy(m, self, (const char *)bytes, size, untrusted);
}

void string_printf(machine *m, value *self, bool untrusted, const char *format, ...) {
    char text[64];
    va_list parts;
    va_start(parts, format);
    vsnprintf(text, sizeof text, format, parts);
    va_end(parts);
    machine_spend(m, 4);
    string_append_copy(m, self, text, strlen(text), untrusted);
}

value string_repeat(machine *m, value self, int64_t times) {
    value result = string_of("");
    if (self.size > 0 && times > (int64_t)(LONGEST_STRING / self.size)) {
        REFUSE(m, "a repeated string is longer than %d MiB", LONGEST_STRING >> 20);
    }
    const size_t size = times > 0 ? self.size * (size_t)times : 0;
    while (result.size < size) {
        const size_t more = MIN(result.size, size - result.size);
        string_append(m, &result, more > 0 ? string_part(result, 0, more) : self);
    }
    return result;
}

static bool continues_character(char byte) {
    return ((uint8_t)byte & 0xC0) == 0x80;
}

int32_t string_next(value self, size_t *at) {
    int32_t code = (uint8_t)self.bytes[*at];
    *at += code < 0x80 ? 1 : character_first(self.bytes + *at, self.size - *at, &code);
    return code;
}

int32_t string_previous(value self, size_t *at) {
    int32_t code = 0;
    *at -= character_last(self.bytes, *at, &code);
    return code;
}

size_t string_length(machine *m, value self) {
    size_t length = self.size;
    if (self.wide) {
        machine_spend(m, self.size / BYTES_PER_STEP);
        for (size_t i = 0; i < self.size; i++) {
            length -= continues_character(self.bytes[i]);
        }
    }
    return length;
}

size_t string_offset(machine *m, value self, int64_t index) {
    if (index > (int64_t)self.size || index < -(int64_t)self.size) {
        return NOWHERE;
    }
    if (!self.wide) {
        return (size_t)index + (index < 0 ? self.size : 0);
    }
    machine_spend(m, (uint64_t)(index < 0 ? -index : index) / 2);
    size_t at = index < 0 ? self.size : 0;
    for (; index > 0 && at < self.size; index--) {
        string_next(self, &at);
    }
    for (; index < 0 && at > 0; index++) {
        string_previous(self, &at);
    }
    return index == 0 ? at : NOWHERE;
}

size_t string_find(machine *m, value self, value needle, size_t from) {
    const char *found = memmem(self.bytes + from, self.size - from, needle.bytes, needle.size);
    const size_t end = found ? (size_t)(found - self.bytes) + needle.size : self.size;
    machine_spend(m, 1 + (end - from) / BYTES_PER_STEP);
    return found ? end - needle.size : NOWHERE;
}

size_t string_find_last(machine *m, value self, value needle) {
    for (size_t end = self.size + 1; end-- > needle.size;) {
        const char *start = self.bytes + end - needle.size;
        size_t same = 0;
        while (same < needle.size && start[same] == needle.bytes[same]) {
            same++;
        }
        machine_spend(m, (end % BYTES_PER_STEP == 0) + same / BYTES_PER_STEP);
        if (same == needle.size) {
            return end - needle.size;
        }
    }
    return NOWHERE;
}

bool python_is_space(int32_t code) {
    return (code >= 0x1C && code <= 0x1F) || character_is_space(code);
}

bool python_is_printable(int32_t code) {
    const char group = utf8proc_category_string(code)[0];
    return code == ' ' || (group != 'C' && group != 'Z');
}

static bool is_stripped(machine *m, value character, value characters) {
    if (is_given(characters)) {
        return string_find(m, characters, character, 0) != NOWHERE;
    }
    size_t at = 0;
    machine_spend(m, 1);
    return python_is_space(string_next(character, &at));
}

value string_strip(machine *m, value self, value characters, int sides) {
    if (is_given(characters)) {
        expect_string(m, characters);
    }
    size_t start = 0;
    size_t end = self.size;
    for (size_t at = start; (sides & SIDE_LEFT) && at < end; start = at) {
        string_next(self, &at);
        if (!is_stripped(m, string_part(self, start, at), characters)) {
            break;
        }
    }
    for (size_t at = end; (sides & SIDE_RIGHT) && at > start; end = at) {
        string_previous(self, &at);
        if (!is_stripped(m, string_part(self, at, end), characters)) {
            break;
        }
    }
    return string_part(self, start, end);
}

value string_pad(machine *m, value self, int64_t width, value fill, int sides) {
    const int64_t missing = MAX(width, 0) - (int64_t)string_length(m, self);
    const int64_t left = sides == SIDE_BOTH ? missing / 2 : sides == SIDE_LEFT ? missing : 0;
    value result = string_repeat(m, fill, left);
    string_append(m, &result, self);
    string_append(m, &result, string_repeat(m, fill, missing - left));
    return result;
}

value string_replace(machine *m, value self, value old, value replacement, int64_t limit) {
    value result = string_of("");
    size_t copied = 0;
    for (size_t from = 0; limit != 0; limit -= limit > 0) {
        const size_t found = string_find(m, self, old, from);
        if (found == NOWHERE) {
            break;
        }
        string_append(m, &result, string_part(self, copied, found));
        string_append(m, &result, replacement);
        copied = found + old.size;
        from = copied;
        if (from == self.size) {
            break;
        }
        if (old.size == 0) {
            string_next(self, &from);
        }
    }
    string_append(m, &result, string_part(self, copied, self.size));
    return result;
}

value string_join(machine *m, value separator, value items) {
    value result = string_of("");
    for (size_t i = 0; i < items.size; i++) {
        if (i > 0) {
            string_append(m, &result, separator);
        }
        string_append(m, &result, expect_string(m, list_at(items, i)));
    }
    return result;
}

static bool ends_line(int32_t code) {
    return (code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 ||
           code == 0x2028 || code == 0x2029;
}

value string_lines(machine *m, value self, bool keep_ends) {
    value lines = list_empty(IS_LIST);
    size_t start = 0;
    machine_spend(m, self.size / 4);
    for (size_t at = 0; at < self.size;) {
        const size_t end = at;
        const int32_t code = string_next(self, &at);
        if (ends_line(code)) {
            at += code == '\r' && at < self.size && self.bytes[at] == '\n';
            list_push(m, &lines, string_part(self, start, keep_ends ? at : end));
            start = at;
        }
    }
    if (start < self.size) {
        list_push(m, &lines, string_part(self, start, self.size));
    }
    return lines;
}

value string_escape(machine *m, value self) {
    static const char SPECIAL[5] = {'&', '<', '>', '"', '\''};
    static const char *const ENTITIES[] = {"&amp;", "&lt;", "&gt;", "&#34;", "&#39;"};
    if (self.markup) {
        return self;
    }
    value result = string_of("");
    size_t copied = 0;
    machine_spend(m, self.size / 2);
    for (size_t at = 0; at < self.size; at++) {
        const char *special = memchr(SPECIAL, self.bytes[at], sizeof SPECIAL);
        if (special) {
            value entity = string_of(ENTITIES[special - SPECIAL]);
            entity.untrusted = string_untrusted(self, at);
            string_append(m, &result, string_part(self, copied, at));
            string_append(m, &result, entity);
            copied = at + 1;
        }
    }
    string_append(m, &result, string_part(self, copied, self.size));
    result.markup = true;
    return result;
}

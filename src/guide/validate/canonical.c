// A value's canonical form: its type, its size, then its parts, with members sorted by key.
#include "guide/validate/canonical.h"

#include <stdlib.h>
#include <string.h>

#include "guide/validate/member.h"

static bool put_value(buffer *out, json_t *value);

static bool put_word(buffer *out, uint64_t word) {
    return buffer_append(out, &word, sizeof word);
}

static bool put_head(buffer *out, json_type type, size_t size) {
    return put_word(out, (uint64_t)size << 8 | type);
}

static bool put_text(buffer *out, json_type type, const char *text, size_t size) {
    return put_head(out, type, size) && buffer_append(out, text, size);
}

static int compare_keys(const void *left, const void *right) {
    const json_member *a = left;
    const json_member *b = right;
    if (a->size != b->size) {
        return a->size < b->size ? -1 : 1;
    }
    return memcmp(a->key, b->key, a->size);
}

static bool put_object(buffer *out, json_t *object) {
    const size_t count = json_object_size(object);
    json_member *members = calloc(count + 1, sizeof *members);
    if (!members) {
        return false;
    }
    for (json_member member = member_first(object); member.value; member_next(&member)) {
        members[member.position] = member;
    }
    qsort(members, count, sizeof *members, compare_keys);
    bool done = put_head(out, JSON_OBJECT, count);
    for (size_t i = 0; done && i < count; i++) {
        done = put_text(out, JSON_STRING, members[i].key, members[i].size) &&
               put_value(out, members[i].value);
    }
    free(members);
    return done;
}

static bool put_value(buffer *out, json_t *value) {
    const decimal *number = exact_number(value);
    if (number) {
        return put_text(out, JSON_INTEGER, number->digits, number->count) &&
               put_word(out, (uint64_t)number->exponent << 1 | number->negative);
    }
    if (json_is_string(value)) {
        return put_text(out, JSON_STRING, json_string_value(value), json_string_length(value));
    }
    if (json_is_object(value)) {
        return put_object(out, value);
    }
    bool done = put_head(out, json_typeof(value), json_array_size(value));
    for (size_t i = 0; done && i < json_array_size(value); i++) {
        done = put_value(out, json_array_get(value, i));
    }
    return done;
}

bool canonical_key(buffer *out, const json_t *list, json_t *value) {
    buffer_truncate(out, 0);
    return put_word(out, (uintptr_t)list) && put_value(out, value);
}
